"""Lists the data files of a Delta Lake table's latest version, from its transaction log."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from itemtune_trainer.errors import InputError

DELTA_LOG = "_delta_log"

_COMMIT_NAME = re.compile(r"(\d{20})\.json")
_CHECKPOINT_NAME = re.compile(r"(\d{20})\.checkpoint(?:\.\d{10}\.(\d{10}))?\.parquet")


class DeltaFile(NamedTuple):
    """A data file, with the metadata of the action that added it."""

    path: Path
    modification_time: int
    partition_columns: list[str]


def list_delta_files(table_root: Path) -> list[DeltaFile]:
    """Return the files that were added and not removed. Removed files stay on disk until VACUUM.

    Args:
        table_root: The directory that contains `DELTA_LOG`.
    """
    add_actions: dict[str, dict[str, Any]] = {}
    try:
        for action in _read_actions(table_root):
            if action.get("sidecar"):
                raise build_table_error(table_root, "uses checkpoint sidecar files")
            if metadata := action.get("metaData"):
                configuration = dict(metadata.get("configuration") or {})
                if configuration.get("delta.columnMapping.mode", "none") != "none":
                    raise build_table_error(table_root, "uses column mapping")
            if remove_action := action.get("remove"):
                add_actions.pop(unquote(remove_action["path"]), None)
            if add_action := action.get("add"):
                add_actions[unquote(add_action["path"])] = add_action
        return [_build_delta_file(table_root, name, action) for name, action in add_actions.items()]
    except InputError:
        raise
    except ValueError, LookupError, TypeError, AttributeError:
        raise build_table_error(table_root, f"has a malformed file in {DELTA_LOG}") from None


def build_table_error(table_root: Path, reason: str) -> InputError:
    """Return the error for the table in `table_root`. `reason` completes "The table ..."."""
    return InputError(
        f"The table {table_root.absolute().name} {reason}, so its data files cannot be read "
        "directly. Export the table's current rows as Parquet, and import that."
    )


def _build_delta_file(table_root: Path, name: str, add_action: dict[str, Any]) -> DeltaFile:
    if add_action.get("deletionVector"):
        raise build_table_error(table_root, "uses deletion vectors")
    # The log is user input, and must not select a file outside the table's directory.
    if Path(name).is_absolute() or ".." in Path(name).parts or not (table_root / name).is_file():
        raise build_table_error(table_root, f"lists {name!r:.200}, which is not in its directory")
    partition_columns = list(dict(add_action.get("partitionValues") or {}))
    modification_time = int(add_action.get("modificationTime") or 0)
    return DeltaFile(table_root / name, modification_time, partition_columns)


def _read_actions(table_root: Path) -> Iterator[dict[str, Any]]:
    """Yield the actions of the latest complete checkpoint, then those of each later commit."""
    import pyarrow.parquet as pq  # slow to import, and most uploads do not need it

    commits: dict[int, Path] = {}
    checkpoints: dict[tuple[int, int], list[Path]] = {}
    for path in sorted((table_root / DELTA_LOG).iterdir()):
        if match := _COMMIT_NAME.fullmatch(path.name):
            commits[int(match[1])] = path
        elif match := _CHECKPOINT_NAME.fullmatch(path.name):
            version, part_count = int(match[1]), int(match[2] or 1)
            checkpoints.setdefault((version, part_count), []).append(path)
    complete_checkpoints = {
        version: parts
        for (version, part_count), parts in checkpoints.items()
        if len(parts) == part_count
    }
    checkpoint_version = max(complete_checkpoints, default=-1)
    for path in complete_checkpoints.get(checkpoint_version, []):
        with path.open("rb") as file:
            # A checkpoint's remove actions are tombstones, already applied to its add actions.
            for batch in pq.ParquetFile(file).iter_batches(columns=["add", "metaData", "sidecar"]):
                yield from batch.to_pylist()
    for version in range(checkpoint_version + 1, max(commits, default=0) + 1):
        if version not in commits:
            raise build_table_error(table_root, f"lacks version {version} in {DELTA_LOG}")
        lines = commits[version].read_bytes().splitlines()
        actions = [json.loads(line) for line in lines if line.strip()]
        # A commit's actions are unordered, and one path can be both removed and added.
        yield from sorted(actions, key=lambda action: "add" in action)
