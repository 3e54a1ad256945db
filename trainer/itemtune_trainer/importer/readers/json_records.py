"""Reads JSON and JSON Lines. Every leaf is a string, so no id is parsed as a number or a date."""

import json
import re
from typing import Any

from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.detection.text_sample import SAMPLE_ROW_COUNT, TextSample
from itemtune_trainer.importer.duckdb_connection import DuckDBConnection, quote_string
from itemtune_trainer.importer.files.staging import StagedFile
from itemtune_trainer.importer.readers.column_builders import attach_samples, flatten_column
from itemtune_trainer.importer.readers.errors import JSON_RECORDS_HINT
from itemtune_trainer.importer.readers.json_documents import unwrap_document
from itemtune_trainer.importer.readers.source_table import SourceTable

_MAX_FIELD_COUNT = 1000  # a larger object is a map, whose keys are data
_SCHEMA_SAMPLE_RECORD_COUNT = 20 * SAMPLE_ROW_COUNT


def open_json(connection: DuckDBConnection, file: StagedFile, sample: TextSample) -> SourceTable:
    """Return a JSON file as a table, with a column for each leaf field.

    Args:
        connection: The database that will scan the table.
        file: The staged text file.
        sample: The first lines of `file`.
    """
    if records_path := unwrap_document(file, sample):
        framing = "newline_delimited"
    else:
        records_path, framing = file.path, _detect_framing(sample)
    records = f"""read_json_objects(
        {quote_string(str(records_path))}, format = '{framing}',
        compression = 'uncompressed', hive_partitioning = false
    )"""
    schema_json = connection.fetch_value(f"""
        SELECT json_group_structure(json)
        FROM (SELECT json FROM {records} LIMIT {_SCHEMA_SAMPLE_RECORD_COUNT})
    """)
    schema = json.loads(schema_json) if schema_json else None
    if not isinstance(schema, dict | list):
        raise InputError(
            f"{file.name} has no events, or mixes kinds of records. Each JSON line must be an "
            "event, a session with its events, or a list of ids."
        )
    if isinstance(schema, dict) and _has_rows_as_keys(schema):
        raise InputError(f"{file.name} has a JSON key for each row or session. {JSON_RECORDS_HINT}")

    string_schema = quote_string(json.dumps(_build_string_schema(schema)))
    relation = f"(SELECT from_json(json, {string_schema}) AS record FROM {records})"
    ((_, record_type),) = connection.get_column_types(relation)
    columns = attach_samples(connection, relation, flatten_column("", "record", record_type))
    return SourceTable(file.name, "JSON", relation, columns)


def _detect_framing(sample: TextSample) -> str:
    """Return how the records are delimited, as the `format` argument of DuckDB's JSON reader."""
    text = "\n".join(sample.lines).lstrip()
    starts_with_nested_array = re.match(r"\[\s*[\[{]", text)
    has_array_per_line = re.search(r"\]\s*\n\s*\[", text)
    if starts_with_nested_array and not has_array_per_line:
        return "array"
    has_multiline_record = re.match(r".*[\[{,:][ \t]*\n", text)
    return "unstructured" if has_multiline_record else "newline_delimited"


def _has_rows_as_keys(schema: dict[str, Any]) -> bool:
    """Return whether the keys are row labels, as in pandas' `index` and `columns` orientations."""
    if len(schema) > _MAX_FIELD_COUNT:
        return True
    return all(
        isinstance(field, dict) and (len(field) > _MAX_FIELD_COUNT or "".join(field).isdigit())
        for field in schema.values()
    )


def _build_string_schema(schema: Any) -> Any:
    """Return `schema` with the same nesting, and VARCHAR as the type of every leaf."""
    if isinstance(schema, list):
        return [_build_string_schema(schema[0])]
    if not isinstance(schema, dict) or not 0 < len(schema) <= _MAX_FIELD_COUNT:
        return "VARCHAR"
    # DuckDB's field names must be non-empty, and unique regardless of case.
    unique_keys: dict[str, str] = {}
    for key in schema:
        if key:
            unique_keys.setdefault(key.casefold(), key)
    return {key: _build_string_schema(schema[key]) for key in unique_keys.values()}
