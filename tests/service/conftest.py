"""Each test that takes `harness` or `database_url` runs on SQLite and on PostgreSQL."""

import pytest

from tests.support.api_harness import serve_api_with_data


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def create_database(request, tmp_path_factory):
    if request.param == "sqlite":
        return lambda: f"sqlite:///{tmp_path_factory.mktemp('database') / 'itemtune.db'}"
    return request.getfixturevalue("postgres").create_database


@pytest.fixture
def database_url(create_database):
    return create_database()


@pytest.fixture(scope="session")
def shared_harness(create_database, tmp_path_factory, sessions_file):
    home = tmp_path_factory.mktemp("home")
    with serve_api_with_data(sessions_file, home=home, database_url=create_database()) as harness:
        yield harness


@pytest.fixture
def harness(shared_harness):
    """A harness with one dataset, no study and a new scheduler."""
    for study in shared_harness.admin.get("/studies").json()["items"]:
        shared_harness.admin.delete(f"/studies/{study['id']}")
    shared_harness.restart_scheduler()
    return shared_harness
