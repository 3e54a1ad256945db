"""Faults that need real processes, but no cluster."""

from contextlib import suppress

import psutil

from tests.support.api_harness import FAST_SPEC
from tests.support.service_process import (
    ServiceProcess,
    filter_alive,
    find_task_workers,
    kill_service,
    run_study,
    wait_until,
)

SLOW_SPACE = {"epochs": 10_000, "dim": 2048, "negatives": 100, "window": [8, 9]}


def test_cancelling_frees_the_cores_of_running_trials(service_process, client, dataset):
    spec = FAST_SPEC | {"dataset": dataset, "name": "slow", "space": SLOW_SPACE}
    study_id = client.create_study(spec)["id"]
    wait_until(lambda: len(find_task_workers(service_process.list_descendants(), "slow")) == 2)
    client.cancel(study_id)
    _, [trial], _ = run_study(client, dataset, **FAST_SPEC, space={"epochs": 1})
    assert trial["state"] == "completed"
    assert wait_until(lambda: not find_task_workers(service_process.list_descendants(), "slow"))


def test_the_default_search_keeps_its_results_and_checkpoints_after_sigkill(
    tmp_path, sessions_file
):
    spec = {"search": {"trials": 40}, "protocol": {"retrainings": 1}}
    with ServiceProcess(tmp_path, cores=1) as first_service:
        dataset = first_service.client.upload(sessions_file)["id"]
        study_id = first_service.client.create_study(spec | {"dataset": dataset})["id"]
        wait_until(lambda: first_service.client.study(study_id)["progress"]["completed"] >= 1)
        trials_before = list(first_service.client.trials(study_id, state="completed"))
        assert kill_service(first_service)

    with ServiceProcess(tmp_path, cores=1) as second_service:
        assert second_service.client.wait(study_id)["search"]["completed"] == 40
        trials_after = list(second_service.client.trials(study_id))
    assert trials_after[: len(trials_before)] == trials_before
    checkpoint_epochs = {trial["params"]["epochs"] for trial in trials_before}
    assert checkpoint_epochs & {trial["trunk_from"] for trial in trials_after[len(trials_before) :]}


def test_a_study_survives_a_hung_worker_and_a_killed_service(tmp_path, sessions_file):
    spec = FAST_SPEC | {"name": "recovery", "space": {"epochs": 100, "window": list(range(1, 13))}}
    with ServiceProcess(tmp_path, cores=1) as first_service:
        dataset = first_service.client.upload(sessions_file)["id"]
        study_id = first_service.client.create_study(spec | {"dataset": dataset})["id"]
        wait_until(lambda: first_service.client.study(study_id)["progress"]["completed"])
        assert kill_service(first_service)

    with ServiceProcess(tmp_path, cores=1, hung_after=15) as second_service:
        [suspended_worker] = wait_until(
            lambda: find_task_workers(second_service.list_descendants(), "recovery")
        )
        suspended_worker.suspend()
        try:
            wait_until(lambda: not filter_alive([suspended_worker]))
        finally:
            with suppress(psutil.NoSuchProcess):
                suspended_worker.kill()
        second_service.client.wait(study_id)
        trials = [
            second_service.client.call("GET", f"/studies/{study_id}/trials/{number}")
            for number in range(12)
        ]
    assert {trial["state"] for trial in trials} == {"completed"}
    errors = {attempt["error"] for trial in trials for attempt in trial["attempts"]}
    assert any("its worker was killed after a timeout" in error for error in errors if error)
