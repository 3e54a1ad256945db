"""Extracts the records of a JSON file that is one object: a wrapper, or a map of sessions."""

import json
from pathlib import Path
from typing import Any

from itemtune_trainer.importer.detection.column_names import (
    ITEM_LIST_NAME,
    get_name_rank,
    normalize_name,
)
from itemtune_trainer.importer.detection.text_sample import TextSample
from itemtune_trainer.importer.files.staging import StagedFile
from itemtune_trainer.importer.options import PRIMARY_ROLES

MAX_DOCUMENT_BYTES = 128 << 20  # parsed in memory, at about eight times this size
_MAX_WRAPPER_DEPTH = 3


def unwrap_document(file: StagedFile, sample: TextSample) -> Path | None:
    """Write the records inside a file's only object as JSON Lines, and return the new path.

    The result is None if the file has other content, or if its object is itself one session.

    Args:
        file: The staged text file.
        sample: The first lines of `file`.
    """
    first_lines = [line for line in sample.lines if line.strip()][:2]
    is_one_object = (
        bool(first_lines)
        and first_lines[0].lstrip().startswith("{")
        and not (len(first_lines) == 2 and first_lines[0].rstrip().endswith("}"))
    )
    if not is_one_object or file.size_bytes > MAX_DOCUMENT_BYTES:
        return None
    try:
        records = _find_records(json.loads(file.path.read_bytes()), _MAX_WRAPPER_DEPTH)
    except ValueError, RecursionError:  # several objects, or an error that DuckDB will report
        return None
    if not records:
        return None
    output_path = file.path.with_suffix(".records")
    with output_path.open("w") as output_file:
        output_file.writelines(f"{json.dumps(record)}\n" for record in records)
    return output_path


def _find_records(document: dict[str, Any], max_depth: int) -> list[Any] | None:
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    if {"columns", "data"} <= set(lists):  # pandas' `split` orientation
        return _label_rows(lists["columns"], lists["data"])
    if len(lists) == len(document) > 1 and not _has_column_names(document):
        return [{"session": key, "items": items} for key, items in lists.items()]

    record_lists = [values for values in lists.values() if _are_records(values)]
    if len(record_lists) == 1:
        (records,) = record_lists
        session_fields = {
            key: value
            for key, value in document.items()
            if key not in lists and get_name_rank("session", key) is not None
        }
        return [session_fields | row if isinstance(row, dict) else row for row in records]
    if record_lists or not max_depth or any(map(_has_item_name, document)):
        return None
    children = [value for value in document.values() if isinstance(value, dict)]
    if len(children) == len(document) > 1 and all(map(_lists_item_ids, children)):
        return children
    matches = list(filter(None, (_find_records(child, max_depth - 1) for child in children)))
    return matches[0] if len(matches) == 1 else None


def _label_rows(names: list[Any], rows: list[Any]) -> list[Any]:
    return [
        dict(zip(map(str, names), row, strict=True)) if isinstance(row, list) else row
        for row in rows
    ]


def _has_column_names(document: dict[str, Any]) -> bool:
    """Return whether the keys name parallel lists or lists of records, rather than sessions."""
    return any(
        _has_item_name(key)
        or any(get_name_rank(role, key) is not None for role in PRIMARY_ROLES)
        or _has_record_fields(values)
        for key, values in document.items()
    )


def _are_records(values: list[Any]) -> bool:
    return _has_record_fields(values) or (bool(values) and isinstance(values[0], list))


def _has_record_fields(values: list[Any]) -> bool:
    """Return whether `values` are objects that name their session or list their items."""
    first_value = values[0] if values else None
    if not isinstance(first_value, dict):
        return False
    return _lists_item_ids(first_value) or any(
        get_name_rank("session", key) is not None for key in first_value
    )


def _lists_item_ids(record: dict[str, Any]) -> bool:
    return any(
        isinstance(value, list) and ITEM_LIST_NAME.fullmatch(normalize_name(key))
        for key, value in record.items()
    )


def _has_item_name(key: str) -> bool:
    return get_name_rank("item", key) is not None or bool(
        ITEM_LIST_NAME.fullmatch(normalize_name(key))
    )
