from dataclasses import replace

import pytest

from itemtune_service.database.lease import HeldLease, LeaseLostError
from itemtune_workers.messages import Success, WorkerLost
from itemtune_workers.tasks.dispatch import execute_job

WORKER_LOST = WorkerLost("The task's worker was lost.")


def test_a_trial_too_large_for_any_worker_fails_immediately_and_in_isolation(harness):
    harness.restart_scheduler(memory=2**62)
    id = harness.start_study(space={"dim": [8, 2048], "epochs": 1})
    small_bytes, large_bytes = sorted(task.memory_bytes for task in harness.cluster.running_tasks)
    harness.restart_scheduler(memory=(small_bytes + large_bytes) / 2)
    harness.run_until_idle()
    trials = {trial["params"]["dim"]: trial for trial in harness.list_trials(id)}
    assert trials[8]["state"] == "completed"
    assert "the largest worker has" in trials[2048]["error"]


def test_a_lost_trial_is_retried_a_bounded_number_of_times(harness):
    harness.restart_scheduler(cores=1)
    id = harness.start_study(points=2)
    for _ in range(3 + 2):
        harness.finish_task(outcome=WORKER_LOST)
    harness.run_until_idle()
    assert harness.list_attempt_states(id, 0) == ["lost"] * 3
    assert "3 times" in harness.list_trials(id)[0]["error"]
    assert harness.list_attempt_states(id, 1) == ["lost", "lost", "completed"]
    assert harness.get_study(id)["state"] == "completed"


@pytest.mark.parametrize(("worker_failure_count", "has_failed"), [(2, False), (3, True)])
def test_a_split_and_an_import_are_retried_as_a_trial_is(harness, worker_failure_count, has_failed):
    def simulate_worker_failures():
        harness.run_round()
        for _ in range(worker_failure_count):
            harness.finish_task(outcome=WORKER_LOST)
        harness.run_until_idle()

    study_id = harness.create_study(points=1)
    simulate_worker_failures()
    content = f"a b c\nb c {worker_failure_count}\n".encode()
    dataset_id = harness.owner.post("/datasets", files={"file": content}).json()["id"]
    simulate_worker_failures()
    for path in (f"/studies/{study_id}", f"/datasets/{dataset_id}"):
        assert ("3 times" in (harness.owner.get(path).json()["error"] or "")) == has_failed


@pytest.mark.parametrize("method", ["grid", "random"])
def test_restarts_use_no_retries_and_repeat_no_point(harness, method):
    id = harness.start_study(points=6, search={"method": method})
    harness.finish_task()
    for _ in range(5):
        harness.restart_scheduler()
        harness.run_round()
    harness.run_until_idle()
    assert harness.list_attempt_states(id, 1) == ["interrupted"] * 5 + ["completed"]
    windows = [trial["params"]["window"] for trial in harness.list_trials(id)]
    assert sorted(windows) == [1, 2, 3, 4, 5, 6]


def test_results_of_two_family_versions_are_never_mixed(harness):
    id = harness.start_study()
    harness.finish_task()
    harness.restart_scheduler()
    harness.run_round()
    result = execute_job(harness.cluster.running_tasks[0].job).result
    harness.finish_task(outcome=Success(replace(result, family_version=-1)))
    assert "version -1 of the kernel" in harness.get_study(id)["error"]
    assert [trial["state"] for trial in harness.list_trials(id)].count("completed") == 1


def test_an_internal_error_ends_one_study_or_import_and_no_other(harness):
    ids = harness.create_study(), harness.create_study()
    harness.run_round()
    harness.finish_task(outcome=Success(None))
    harness.run_until_idle()
    assert [harness.get_study(id)["state"] for id in ids] == ["failed", "completed"]

    dataset_id = harness.owner.post("/datasets", files={"file": b"a b\n"}).json()["id"]
    harness.run_round()
    harness.finish_task(outcome=Success(None))
    assert "internal error" in harness.owner.get(f"/datasets/{dataset_id}").json()["error"]


def test_one_scheduler_holds_the_lease_and_a_stale_one_writes_nothing(harness):
    id, database = harness.start_study(), harness.service.database
    with database.begin_write() as db:
        db.leases.update_row(expires_at=2**40)
    assert HeldLease.try_acquire(database, "other") is None
    with database.begin_write() as db:
        db.leases.update_row(expires_at=0)
    with HeldLease.try_acquire(database, "other"), pytest.raises(LeaseLostError):
        harness.finish_task()
    assert {trial["state"] for trial in harness.list_trials(id)} == {"running"}
