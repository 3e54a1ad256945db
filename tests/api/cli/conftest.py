import pytest

from tests.support.api_harness import serve_api_with_data


@pytest.fixture(scope="module")
def harness(sessions_file, tmp_path_factory):
    """Yield an API harness that has users, a scheduler and one imported dataset."""
    with serve_api_with_data(sessions_file, home=tmp_path_factory.mktemp("home")) as harness:
        yield harness
