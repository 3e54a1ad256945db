from pathlib import Path

import pytest
from hypothesis import settings

from examples.make_sessions import generate_log_lines, generate_sessions
from tests.support.servers import PostgresServer
from tests.support.service_process import ServiceProcess

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

SHARED_DIRECTORY = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared_directory():
    """Return the directory of third-party data beside the checkout."""
    if not (SHARED_DIRECTORY / "data").is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return SHARED_DIRECTORY


@pytest.fixture(scope="session")
def sessions_file(tmp_path_factory):
    """Return a file of generated sessions with a planted structure."""
    path = tmp_path_factory.mktemp("data") / "sessions.txt"
    path.write_text("".join(" ".join(session) + "\n" for session in generate_sessions()))
    return path


@pytest.fixture(scope="session")
def log_file(tmp_path_factory):
    """Return a CSV log of generated sessions, over the ten weeks from 2024-01-01."""
    path = tmp_path_factory.mktemp("data") / "log.csv"
    path.write_text("\n".join(generate_log_lines(2000)) + "\n")
    return path


@pytest.fixture(scope="session")
def service_process(tmp_path_factory):
    """Yield one `itemtune serve`, with its Ray, for all tests that inject no faults."""
    with ServiceProcess(tmp_path_factory.mktemp("home")) as service_process:
        yield service_process


@pytest.fixture(scope="session")
def postgres():
    with PostgresServer() as server:
        yield server


@pytest.fixture(scope="session")
def client(service_process):
    return service_process.client


@pytest.fixture(scope="session")
def dataset(client, sessions_file):
    """Return the id of `sessions_file` in the shared service."""
    return client.upload(sessions_file)["id"]
