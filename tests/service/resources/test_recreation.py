"""A model or a dataset that is deleted and requested again, while its first task still runs."""

import pytest

from itemtune_workers.tasks.dispatch import execute_job


def list_stored_files(harness, directory):
    return set((harness.service.settings.home / "store" / directory).rglob("*"))


@pytest.mark.parametrize("published_before_deletion", [True, False])
def test_a_model_requested_again_has_its_own_files(harness, published_before_deletion):
    request = {"study": harness.complete_study(points=1)}
    files_before = list_stored_files(harness, "models")
    model_id = harness.owner.post("/models", json=request).json()["id"]
    harness.run_round()
    [first_task] = harness.cluster.running_tasks
    outcome = execute_job(first_task.job) if published_before_deletion else None

    harness.owner.delete(f"/models/{model_id}").raise_for_status()
    assert harness.owner.post("/models", json=request).json()["id"] == model_id
    if not published_before_deletion:
        harness.run_round()
        outcome = execute_job(first_task.job)
    harness.cluster.cancel_task(first_task)
    harness.scheduler.run_round([(first_task, outcome)])
    harness.run_until_idle()

    assert harness.owner.get(f"/models/{model_id}").json()["state"] == "ready"
    assert harness.owner.get(f"/models/{model_id}/files/model.parquet").status_code == 200
    harness.owner.delete(f"/models/{model_id}").raise_for_status()
    assert list_stored_files(harness, "models") == files_before


def test_a_late_deletion_of_files_spares_the_model_requested_since(harness, monkeypatch):
    request = {"study": harness.complete_study(points=1)}
    model_id = harness.owner.post("/models", json=request).json()["id"]
    harness.run_until_idle()
    store, delayed_keys = harness.service.settings.open_store(), []
    with monkeypatch.context() as patch:
        patch.setattr(type(store), "delete_entry", lambda _, key: delayed_keys.append(key))
        harness.owner.delete(f"/models/{model_id}").raise_for_status()
    harness.owner.post("/models", json=request).raise_for_status()
    harness.run_until_idle()
    assert delayed_keys
    for key in delayed_keys:
        store.delete_entry(key)
    assert harness.owner.get(f"/models/{model_id}/files/model.parquet").status_code == 200


def test_deleting_a_dataset_cancels_its_import_and_a_new_upload_succeeds(harness, sessions_file):
    content = sessions_file.read_bytes() + b"uploaded twice\n"
    files_before = list_stored_files(harness, "uploads")
    dataset_id = harness.owner.post("/datasets", files={"file": ("log.txt", content)}).json()["id"]
    harness.run_round()
    [first_task] = harness.cluster.running_tasks
    assert harness.owner.delete(f"/datasets/{dataset_id}").status_code == 204
    assert list_stored_files(harness, "uploads") <= files_before

    assert harness.upload_dataset(content) == dataset_id
    assert harness.cluster.cancelled_tasks == [first_task]
    assert (
        harness.get_study(harness.complete_study(dataset=dataset_id, points=1))["state"]
        == "completed"
    )
