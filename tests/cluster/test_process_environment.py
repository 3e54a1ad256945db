"""The scheduler and the workers get the user's home directory, working directory and CPUs."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest
from sqlalchemy import make_url

from tests.support.servers import PostgresServer, isolate_network, run_s3_server
from tests.support.service_process import ServiceProcess


@pytest.fixture
def user_home(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    (home := tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(home))
    for name in [name for name in os.environ if name.startswith(("AWS_", "PG"))]:
        monkeypatch.delenv(name)
    return home


@pytest.fixture(scope="module")
def constrained_service(tmp_path_factory: pytest.TempPathFactory) -> Iterator[ServiceProcess]:
    """Yield a service with a relative database URL and an affinity mask of one CPU."""
    directory = tmp_path_factory.mktemp("working_directory")
    (directory / "duckdb.py").write_text("raise ImportError('imported from the working directory')")
    service_process = ServiceProcess(
        directory / "home", database_url="sqlite:///relative.db", cores=""
    )
    allowed_cpus = os.sched_getaffinity(0)
    with ExitStack() as stack:
        with pytest.MonkeyPatch.context() as monkeypatch:
            monkeypatch.chdir(directory)
            monkeypatch.setenv("PYTHONSAFEPATH", "1")  # as for the console script
            os.sched_setaffinity(0, {min(allowed_cpus)})
            try:
                stack.enter_context(service_process)
            finally:
                os.sched_setaffinity(0, allowed_cpus)
        yield service_process


def test_credentials_in_the_users_home_reach_the_scheduler_and_the_workers(
    user_home: Path, tmp_path: Path, sessions_file: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    (tmp_path / "s3").mkdir()
    with (
        isolate_network("10.0.0.1"),
        PostgresServer() as postgres,
        run_s3_server(tmp_path / "s3") as s3,
    ):
        url = make_url(postgres.create_database())._replace(password=None)
        (user_home / ".pgpass").touch(mode=0o600)
        (user_home / ".pgpass").write_text(f"*:*:*:{postgres.user}:{postgres.password}\n")
        (user_home / ".aws").mkdir()
        (user_home / ".aws" / "credentials").write_text(
            f"[default]\naws_access_key_id = {s3.pop('s3_access_key')}\n"
            f"aws_secret_access_key = {s3.pop('s3_secret_key')}\n"
        )
        settings = s3 | {"database_url": url, "s3_instance_credentials": True, "cores": 1}
        with ServiceProcess(tmp_path / "home", **settings) as service_process:
            assert service_process.client.upload(sessions_file)["state"] == "ready"


def test_a_relative_path_in_a_setting_resolves_identically_in_the_scheduler(
    constrained_service: ServiceProcess, sessions_file: Path
) -> None:
    assert constrained_service.client.upload(sessions_file)["state"] == "ready"


def test_the_default_core_count_respects_the_affinity_mask(
    constrained_service: ServiceProcess,
) -> None:
    assert constrained_service.client.call("GET", "/status")["cores"] == 1
