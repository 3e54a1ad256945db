"""`inspect`, an upload and a path import read the same files in the same order."""

import pytest

from itemtune import Client, ServiceError
from itemtune_trainer.importer.options import ImportOptions
from itemtune_trainer.importer.pipeline import inspect_source
from tests.api.client.client_harness import call_client
from tests.support.api_harness import serve_api_with_data
from tests.trainer.importer.delta_tables import write_updated_table


@pytest.fixture(scope="module")
def harness(sessions_file, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    prefix = str(tmp_path_factory.getbasetemp())
    with serve_api_with_data(sessions_file, home=home, import_prefixes=prefix) as harness:
        yield harness


@pytest.fixture(params=[inspect_source, Client.upload, Client.import_path])
def read_sessions(request, harness):
    """Return a function that reads a path's first sessions through one of the entry points."""

    def read_preview(path, **options):
        if request.param is inspect_source:
            return inspect_source(path, ImportOptions(**options)).preview
        dataset = call_client(harness, request.param, str(path), **options)
        return dataset["profile"]["preview"]

    return read_preview


def write_log(path, item):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"session,item\n1,{item}\n")
    return path


@pytest.mark.parametrize(
    "names",
    [
        ["jan.csv", "feb.csv"],
        ["west/log.csv", "east/log.csv"],
        ["_old.csv", "new.csv"],
        [f"{number}.csv" for number in range(12, 0, -1)],
    ],
)
def test_several_files_are_read_in_argument_order(harness, tmp_path, names):
    files = [write_log(tmp_path / name, name) for name in names]
    files.append(write_log(tmp_path / "README.md", "documentation"))
    assert call_client(harness, Client.upload, files)["profile"]["preview"] == [names[:20]]
    assert inspect_source(files).preview == [names[:20]]


def test_a_delta_table_is_read_without_its_removed_files(read_sessions, tmp_path):
    assert read_sessions(write_updated_table(tmp_path)) == [["a", "b", "c"]]


def test_a_path_import_of_one_delta_partition_is_rejected(harness, tmp_path):
    with pytest.raises(ServiceError, match="part of a Delta Lake table"):
        call_client(harness, Client.import_path, str(write_updated_table(tmp_path) / "day=1"))


def test_linked_partitions_are_read_once(read_sessions, tmp_path):
    write_log(tmp_path / "log/shop=1/part.csv", "a")
    write_log(tmp_path / "archive/part.csv", "b")
    (tmp_path / "log/shop=2").symlink_to(tmp_path / "archive")
    (tmp_path / "log/top").symlink_to("shop=1")
    (tmp_path / "log/shop=1/parent").symlink_to("..")
    assert read_sessions(tmp_path / "log", session="shop") == [["a"], ["b"]]


@pytest.mark.parametrize("name", ["shop=1", "shop=1/part.csv"])
def test_partition_directories_in_the_input_path_are_columns(read_sessions, tmp_path, name):
    write_log(tmp_path / "shop=1/part.csv", "a")
    assert read_sessions(tmp_path / name, session="shop") == [["a"]]
