"""Builds small Delta Lake tables."""

import json

import pyarrow as pa
import pyarrow.parquet as pq


def write_data_file(table, name, items, **fields):
    """Write one session's `items`, and return the action that adds the file."""
    (table / name).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table({"session": [1] * len(items), "item": items}), table / name)
    return {"add": {"path": name.replace(" ", "%20"), **fields}}


def write_commit(table, version, *actions):
    log_directory = table / "_delta_log"
    log_directory.mkdir(parents=True, exist_ok=True)
    lines = [json.dumps(action) + "\n" for action in actions]
    (log_directory / f"{version:020}.json").write_text("".join(lines))


def write_updated_table(table):
    """Write a table whose latest version is the one session `a b c`."""
    write_commit(table, 0, write_data_file(table, "day=1/old file.parquet", ["a", "removed"]))
    write_commit(
        table,
        1,
        write_data_file(table, "day=1/z.parquet", ["a", "b"], modificationTime=1),
        {"remove": {"path": "day=1/old%20file.parquet"}},
    )
    write_commit(table, 2, write_data_file(table, "day=1/c.parquet", ["c"], modificationTime=2))
    write_data_file(table, "day=1/uncommitted.parquet", ["uncommitted"])
    return table
