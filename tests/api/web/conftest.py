import pytest

from tests.support.api_harness import serve_api_with_data


@pytest.fixture(scope="module")
def harness(tmp_path_factory, sessions_file):
    with serve_api_with_data(sessions_file, home=tmp_path_factory.mktemp("home")) as harness:
        yield harness
