"""Parses Hive-style partition directories, which are named `column=value`."""

from itertools import takewhile
from pathlib import PurePath
from urllib.parse import unquote

_HIVE_NULL_VALUE = "__HIVE_DEFAULT_PARTITION__"


def get_partition_names(path: PurePath) -> list[str]:
    """Return the names of the partition directories directly above `path`, outermost first."""
    parent_names = (parent.name for parent in path.parents)
    partition_names = list(takewhile(lambda name: "=" in unquote(name), parent_names))
    return partition_names[::-1]


def parse_partition_values(path: PurePath) -> dict[str, str]:
    """Return the value of each partition column of the file `path`, by column name."""
    values = {}
    for directory_name in reversed(get_partition_names(path)):
        column_name, _, value = unquote(directory_name).partition("=")
        values[column_name] = "" if value == _HIVE_NULL_VALUE else value
    return values


def get_table_root[P: PurePath](directory: P) -> P:
    """Return `directory`, or if it is a partition, the directory that contains all partitions."""
    child_path = directory / "child"
    return child_path.parents[len(get_partition_names(child_path))]
