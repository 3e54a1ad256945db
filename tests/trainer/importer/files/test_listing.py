import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.trainer.importer.delta_tables import write_commit, write_data_file, write_updated_table


@pytest.mark.parametrize("subdirectory", ["table", "table/day=1", "."])
def test_a_delta_table_is_read_at_its_latest_version(importer, subdirectory):
    write_updated_table(importer.directory / "table")
    assert importer.read_sessions(importer.directory / subdirectory) == [["a", "b", "c"]]


def test_a_delta_checkpoint_replaces_the_commits_before_it(importer):
    table = importer.directory
    actions = [write_data_file(table, f"{item}.parquet", [item]) for item in "ab"]
    write_data_file(table, "removed.parquet", ["removed"])
    write_commit(table, 11, {"remove": {"path": "a.parquet"}})
    pq.write_table(pa.Table.from_pylist(actions), table / f"_delta_log/{10:020}.checkpoint.parquet")
    assert importer.read_sessions(table) == [["b"]]


@pytest.mark.parametrize(
    ("version", "action", "expected_text"),
    [
        (4, {}, "lacks version 3"),
        (3, {"add": {}, "remove": {"size": 1}}, "malformed"),
        (3, {"add": {"path": "missing.parquet"}}, "missing.parquet"),
        (3, {"add": {"path": "../table/day=1/c.parquet"}}, "not in its directory"),
        (3, {"add": {"path": "day=1/c.parquet", "deletionVector": {"offset": 1}}}, "deletion"),
        (3, {"add": {"path": "day=1/c.parquet", "partitionValues": {"shop": "1"}}}, "partition"),
        (3, {"metaData": {"configuration": {"delta.columnMapping.mode": "name"}}}, "mapping"),
    ],
)
def test_an_unsupported_or_corrupt_delta_table_is_rejected(
    importer, version, action, expected_text
):
    write_commit(table := write_updated_table(importer.directory / "table"), version, action)
    assert expected_text in importer.capture_error_message(table)


@pytest.mark.parametrize("marker", [".hoodie/hoodie.properties", "metadata/v1.metadata.json"])
def test_other_table_formats_with_deleted_rows_are_rejected(importer, marker):
    importer.write_file("{}", marker)
    write_data_file(importer.directory, "data/a.parquet", ["a"])
    assert "Hudi or Iceberg" in importer.capture_error_message(importer.directory)


def test_a_broken_link_is_rejected(importer):
    importer.write_file("a b c\n", "day=1/part.txt")
    (importer.directory / "day=2").symlink_to("unmounted")
    assert "day=2 cannot be read" in importer.capture_error_message(importer.directory)
