"""Reads the sheets of an Excel workbook."""

import re
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace

import fastexcel
import pyarrow as pa

from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.detection.columns import SourceColumn
from itemtune_trainer.importer.detection.header_detection import (
    MIN_HEADER_ROLES,
    TableStart,
    count_roles_by_row,
    find_table_start,
)
from itemtune_trainer.importer.detection.text_sample import SAMPLE_ROW_COUNT, TextRow
from itemtune_trainer.importer.detection.value_patterns import DATE, NUMBER, matches_majority
from itemtune_trainer.importer.duckdb_connection import DuckDBConnection
from itemtune_trainer.importer.files.blocks import iter_blocks
from itemtune_trainer.importer.files.staging import StagedFile
from itemtune_trainer.importer.files.validation import build_corrupt_file_error, check_expansion
from itemtune_trainer.importer.options import ImportOptions
from itemtune_trainer.importer.readers.column_builders import (
    build_positional_names,
    build_text_columns,
)
from itemtune_trainer.importer.readers.source_table import SourceTable
from itemtune_trainer.option_references import reference_option

_BYTES_PER_CELL = 32
_ROW_NUMBER = re.compile(rb'c r="[A-Z]{1,3}(\d{1,9})"[^>/]*>')
_COLUMN_LETTERS = re.compile(rb'c r="([A-Z]{1,3})\d+"[^>/]*>')


def open_workbook(
    connection: DuckDBConnection, file: StagedFile, options: ImportOptions
) -> list[SourceTable]:
    """Return a table for each selected sheet.

    Args:
        connection: The database that will scan the tables.
        file: The staged workbook.
        options: The import options. Without `sheet`, only one sheet may contain events.
    """
    sheets = _load_sheets(file, options.sheet)
    samples = {name: sample for name, sheet in sheets.items() if (sample := _sample_rows(sheet))}
    if not samples:
        raise InputError(f"{file.name} has no events: its sheets are empty.")
    event_sheet_names = [
        name
        for name, sample in samples.items()
        if max(count_roles_by_row(list(sample.values()), options)) >= MIN_HEADER_ROLES
    ]
    event_sheet_names = event_sheet_names or list(samples)
    _check_sheet_selection(file.name, event_sheet_names, options.sheet)

    tables: dict[str, SourceTable] = {}
    columns: list[SourceColumn] = []  # those of the most recent table
    for sheet_name, sample in samples.items():
        row_indexes = list(sample)
        rows = list(sample.values())
        if sheet_name in event_sheet_names:
            start = find_table_start(rows, file.name, options)
            header = rows[start.row_index] if start.is_header else None
        elif _is_continuation(rows, columns):
            start = TableStart(0, is_header=False)
            header = [column.name for column in columns]
        else:
            continue
        body_offset = row_indexes[start.row_index]
        if start.is_header:
            body_offset += 1
        column_names = build_positional_names(sheets[sheet_name].num_columns)
        body = sheets[sheet_name].slice(body_offset).rename_columns(column_names)
        view_name = connection.register_view(pa.Table.from_batches([body]))
        columns = build_text_columns(header, rows[start.body_index :], column_names)
        tables[sheet_name] = SourceTable(
            file.name, "Excel", view_name, columns, title_row_count=start.row_index
        )
    _check_sheet_selection(file.name, list(tables), options.sheet)

    notes = []
    if skipped_names := [name for name in samples if name not in tables]:
        notes.append(f"Sheets without a header of events are skipped: {skipped_names}.")
    return [replace(table, notes=notes) for table in tables.values()]


def _load_sheets(file: StagedFile, requested_sheet: str | None) -> dict[str, pa.RecordBatch]:
    """Return `requested_sheet` if it exists, or else every sheet, with all cells as strings."""
    try:
        _check_expanded_size(file)
        workbook = fastexcel.read_excel(file.path.read_bytes())
        sheet_names = workbook.sheet_names
        if requested_sheet in sheet_names:
            sheet_names = [requested_sheet]
        return {
            name: workbook.load_sheet(name, header_row=None, dtypes="string").to_arrow()
            for name in sheet_names
        }
    except fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, RuntimeError:
        raise build_corrupt_file_error(file.name, "Excel") from None


def _check_sheet_selection(
    file_name: str, sheet_names: list[str], requested_sheet: str | None
) -> None:
    """Raise `InputError` if the requested sheet does not exist, or the selection is ambiguous."""
    if requested_sheet == "all" or requested_sheet in sheet_names:
        return
    if requested_sheet or len(sheet_names) > 1:
        raise InputError(
            f"{file_name} has the sheets {sheet_names}. Name one with "
            f"{reference_option('sheet')}, or pass {reference_option('sheet', 'all')}."
        )


def _is_continuation(rows: Sequence[TextRow], previous_columns: Sequence[SourceColumn]) -> bool:
    """Return whether `rows`, including the first, have the types of `previous_columns`."""
    if len(rows[0]) != len(previous_columns):
        return False
    typed_columns = []
    for index, column in enumerate(previous_columns):
        values = [row[index] for row in rows]
        for pattern in (NUMBER, DATE):
            if any(values) and matches_majority(pattern, column.sample):
                typed_columns.append((pattern, values))
    if not typed_columns:
        return True
    starts_with_data = any(pattern.fullmatch(values[0]) for pattern, values in typed_columns)
    has_same_types = all(matches_majority(pattern, values) for pattern, values in typed_columns)
    return starts_with_data and has_same_types


def _sample_rows(sheet: pa.RecordBatch) -> dict[int, TextRow]:
    """Return the non-empty rows among the first rows of `sheet`, by row index."""
    columns = [column[:SAMPLE_ROW_COUNT].to_pylist() for column in sheet.columns]
    rows = zip(*columns, strict=True)
    return {index: [cell or "" for cell in row] for index, row in enumerate(rows) if any(row)}


def _check_expanded_size(file: StagedFile) -> None:
    """Apply the expansion limit to the archive and to each sheet's used range.

    A sheet is loaded as a dense array, so one distant cell can cause a very large allocation.
    """
    if not zipfile.is_zipfile(file.path):
        return
    with zipfile.ZipFile(file.path) as archive:
        extracted_bytes = sum(member.file_size for member in archive.filelist)
        check_expansion(file.name, file.size_bytes, extracted_bytes)
        for member in archive.filelist:
            row_count = column_count = 0
            for block in iter_blocks(archive.open(member)):
                row_count = max([row_count, *map(int, set(_ROW_NUMBER.findall(block)))])
                for letters in set(_COLUMN_LETTERS.findall(block)):
                    column_count = max(column_count, _parse_column_letters(letters))
            check_expansion(file.name, file.size_bytes, row_count * column_count * _BYTES_PER_CELL)


def _parse_column_letters(letters: bytes) -> int:
    """Return the 1-based number of a column: 1 for `A`, and 27 for `AA`."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number
