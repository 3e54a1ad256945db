import pytest

from tests.support.servers import run_s3_server


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with run_s3_server(tmp_path_factory.mktemp("s3")) as settings:
        yield settings
