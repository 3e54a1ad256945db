"""The task that adds a top-K table to a trained model."""

import pytest

from itemtune_service.scheduler.execution import one_off_tasks
from itemtune_workers.messages import Failure


def start_top_k_task(harness, study_id):
    """Train a model on one core, and return its path and the task for its table."""
    model_id = harness.owner.post("/models", json={"study": study_id, "top_k": 3}).json()["id"]
    harness.run_round()
    training_task = harness.cluster.running_tasks[-1]
    assert training_task.cores == 1
    harness.finish_task(training_task)
    assert harness.owner.get(f"/models/{model_id}").json()["state"] == "training"
    return f"/models/{model_id}", harness.cluster.running_tasks[-1]


def list_model_entries(harness):
    return set((harness.service.settings.home / "store").glob("models/*"))


@pytest.mark.parametrize(
    ("node_cores", "trial_cores", "expected_cores"), [(8, 0, 8), (8, 3, 5), (4, 0, 4), (2, 3, 1)]
)
def test_a_table_takes_only_cores_that_are_free_on_one_node(
    harness, monkeypatch, node_cores, trial_cores, expected_cores
):
    monkeypatch.setattr(one_off_tasks, "MIN_TOP_K_SECONDS_PER_CORE", 1e-9)
    study_id = harness.complete_study(points=1)
    harness.restart_scheduler(cores=8)
    harness.cluster.max_node_cores = node_cores
    if trial_cores:
        harness.start_study(max_cores=trial_cores)
    previous_entries = list_model_entries(harness)

    model_path, task = start_top_k_task(harness, study_id)
    assert task.cores == task.job.threads == expected_cores
    harness.finish_task(task)
    for name in ("model.parquet", "top_k.csv"):
        assert harness.owner.get(f"{model_path}/files/{name}").status_code == 200
    assert len(list_model_entries(harness) - previous_entries) == 1


def test_a_small_table_takes_one_core_and_its_failure_leaves_no_files(harness):
    study_id = harness.complete_study(points=1)
    harness.cluster.max_node_cores = 2
    previous_entries = list_model_entries(harness)

    model_path, task = start_top_k_task(harness, study_id)
    assert task.cores == 1
    harness.finish_task(task, Failure("The disk is full."))
    assert harness.owner.get(model_path).json()["state"] == "failed"
    assert list_model_entries(harness) == previous_entries


def test_a_model_that_is_deleted_while_no_scheduler_runs_leaves_no_files(harness):
    study_id = harness.complete_study(points=1)
    previous_entries = list_model_entries(harness)
    harness.cluster.max_node_cores = 2

    model_path, _ = start_top_k_task(harness, study_id)
    harness.owner.delete(model_path).raise_for_status()
    assert list_model_entries(harness) == previous_entries
