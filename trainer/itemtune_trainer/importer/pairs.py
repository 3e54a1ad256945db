"""Reads user-provided validation or test pairs, with a query and its target in each row."""

import re
from pathlib import Path

from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.detection.column_names import normalize_name
from itemtune_trainer.importer.detection.format_detection import detect_column_separator, is_json
from itemtune_trainer.importer.detection.text_sample import TextSample, count_nonblank_cells
from itemtune_trainer.importer.duckdb_connection import DuckDBConnection
from itemtune_trainer.importer.files.staging import (
    StagedFile,
    create_temporary_directory,
    stage_file,
)
from itemtune_trainer.importer.loading.id_columns import load_id_columns
from itemtune_trainer.importer.options import ImportOptions
from itemtune_trainer.importer.readers.dispatch import open_tables

_QUERY_NAME = re.compile(
    "(query|item|product|track|source|from|prev|previous|current|input)(item)?(id)?"
)
_TARGET_NAME = re.compile("(target|next|to|label|output)(item|product|track)?(id)?")
_HEADERLESS_OPTIONS = ImportOptions(header="no")


def read_pairs(path: Path) -> list[tuple[str, str]]:
    """Return the (query, target) pairs of a file, in file order.

    Args:
        path: A two-column table in any supported format. The first column is the query, unless
            the column names indicate the reverse.
    """
    with create_temporary_directory() as temporary_directory:
        file = stage_file(Path(path), temporary_directory / "pairs", encoding=None)
        if file.file_type == "text":
            _validate_first_lines(file)
        with DuckDBConnection(temporary_directory, [file.path], threads=1) as connection:
            header_row_count = _load_pairs(connection, file)
            rows = connection.fetch_rows("FROM id_columns")

    for row_number, row in enumerate(rows, start=1 + header_row_count):
        if row.count(None) == 1:
            raise _build_invalid_pair_error(file.name, f"row {row_number}")
    pairs = [(query, target) for query, target in rows if query is not None]
    if not pairs:
        raise InputError(f"{file.name} has no pairs. Put a query and its target on each line.")
    return pairs


def _validate_first_lines(file: StagedFile) -> None:
    sample = TextSample.from_file(file, _HEADERLESS_OPTIONS)
    if is_json(sample):
        return
    for line_number, row in sample.parse_rows(detect_column_separator(sample)).items():
        if count_nonblank_cells(row) != 2:
            raise _build_invalid_pair_error(file.name, f"line {line_number}")


def _load_pairs(connection: DuckDBConnection, file: StagedFile) -> int:
    """Load the pairs into the table `id_columns`, and return the number of header rows."""
    table = open_tables(connection, file, _HEADERLESS_OPTIONS)[0]
    columns = [column for column in table.columns if any(column.sample)]
    if len(columns) != 2 or any(column.is_list for column in columns):
        raise _build_invalid_pair_error(file.name, "row 1")

    left_cell, right_cell = (column.sample[0] or "" for column in columns)
    if _is_header(left_cell, right_cell) or _is_header(right_cell, left_cell):
        header_row_count = 1
        left_name, right_name = left_cell, right_cell
    else:
        header_row_count = 0
        left_name, right_name = (column.name for column in columns)
    if _is_header(query_name=right_name, target_name=left_name):
        columns.reverse()

    columns_by_alias = {"query": columns[0], "target": columns[1]}
    load_id_columns(connection, table, columns_by_alias, _HEADERLESS_OPTIONS, header_row_count)
    return header_row_count


def _is_header(query_name: str, target_name: str) -> bool:
    query_match = _QUERY_NAME.fullmatch(normalize_name(query_name))
    target_match = _TARGET_NAME.fullmatch(normalize_name(target_name))
    return bool(query_match and target_match)


def _build_invalid_pair_error(file_name: str, location: str) -> InputError:
    return InputError(
        f"{file_name}, {location}: a pair is exactly two ids, the query and then its target."
    )
