"""Commands that start their own service on a home directory, and interrupted imports."""

import signal
import subprocess

import pytest

from tests.api.cli.command_harness import get_connection_variables
from tests.support.api_harness import serve_api
from tests.support.service_process import (
    ITEMTUNE_COMMAND,
    build_environment,
    run_itemtune,
    wait_until,
)


@pytest.mark.parametrize("stale_token", [None, "0" * 64])
def test_a_missing_or_unknown_admin_token_suggests_a_reset(tmp_path, stale_token):
    assert run_itemtune("token", "--home", tmp_path).returncode == 0
    token_file = tmp_path / "admin.token"
    token_file.unlink()
    if stale_token:
        token_file.write_text(stale_token)
    process = run_itemtune("studies", "list", "--home", tmp_path)
    assert (process.returncode, token_file.exists()) == (4, bool(stale_token))
    assert f"itemtune token --reset --home {tmp_path}" in process.stderr
    run_itemtune("token", "--reset", "--home", tmp_path)
    assert run_itemtune("studies", "list", "--home", tmp_path).returncode == 0


def test_a_local_path_import_runs_and_lists_unfinished_work(sessions_file, tmp_path):
    with serve_api(home=tmp_path) as harness:
        dataset_id = harness.admin.post("/datasets", files={"file": b"a b c\nb c"}).json()["id"]
        study_id = harness.admin.post("/studies", json={"dataset": dataset_id}).json()["id"]
    process = subprocess.run(
        [*ITEMTUNE_COMMAND, "datasets", "import", sessions_file, "--home", tmp_path],
        env=build_environment(ITEMTUNE_IMPORT_PREFIXES=sessions_file.parent, ITEMTUNE_CORES=1),
        capture_output=True,
        text=True,
        timeout=180,
    )
    assert "6,000 sessions" in process.stdout, process.stderr
    assert f"itemtune datasets delete {dataset_id} --home {tmp_path}" in process.stderr
    assert f"itemtune studies pause {study_id} --home {tmp_path}" in process.stderr


@pytest.mark.parametrize("is_already_importing", [False, True])
def test_sigint_cancels_only_an_import_that_the_command_started(
    sessions_file, tmp_path, monkeypatch, is_already_importing
):
    with serve_api(home=tmp_path) as harness:  # It has no scheduler, so no import finishes.
        polled_ids = []
        get_dataset = harness.service.datasets.get_dataset

        def record_poll(dataset_id, caller):
            polled_ids.append(dataset_id)
            return get_dataset(dataset_id, caller)

        monkeypatch.setattr(harness.service.datasets, "get_dataset", record_poll)

        def start_tune():
            variables = build_environment(**get_connection_variables(harness))
            polled_ids.clear()
            process = subprocess.Popen([*ITEMTUNE_COMMAND, "tune", sessions_file], env=variables)
            wait_until(lambda: len(polled_ids) > 1)
            return process

        if is_already_importing:
            first_process = start_tune()
            first_process.kill()
            first_process.wait()
        process = start_tune()
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
        states = [dataset["state"] for dataset in harness.admin.get("/datasets").json()["items"]]
        assert states == (["importing"] if is_already_importing else [])
