import duckdb
import pytest

from itemtune_trainer.importer.duckdb_connection import DuckDBConnection


def test_duckdb_opens_only_the_allowed_paths(importer, tmp_path):
    allowed_path = importer.write_file("allowed")
    forbidden_path = importer.write_file("forbidden")
    connection = DuckDBConnection(tmp_path, [allowed_path], threads=1)
    assert connection.fetch_value(f"SELECT content FROM read_text('{allowed_path}')") == "allowed"
    with pytest.raises(duckdb.PermissionException):
        connection.execute_sql(f"FROM read_text('{forbidden_path}')")
