"""Reads delimited text. Every cell is a string, and DuckDB's auto-detection is disabled."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.detection.format_detection import detect_column_separator
from itemtune_trainer.importer.detection.header_detection import find_table_start
from itemtune_trainer.importer.detection.text_sample import (
    TextRow,
    TextSample,
    get_most_common_width,
)
from itemtune_trainer.importer.duckdb_connection import DuckDBConnection, quote_string
from itemtune_trainer.importer.files.blocks import get_line_number
from itemtune_trainer.importer.files.staging import StagedFile
from itemtune_trainer.importer.options import ImportOptions
from itemtune_trainer.importer.readers.column_builders import (
    build_positional_names,
    build_text_columns,
)
from itemtune_trainer.importer.readers.source_table import SourceTable
from itemtune_trainer.importer.readers.text_scan import (
    MAX_ROW_BYTES,
    TextScan,
    build_long_row_error,
    convert_backslash_escapes,
    has_backslash_escapes,
    reject_stray_quotes,
)
from itemtune_trainer.option_references import reference_option

_MAX_RAGGED_SAMPLE_ROWS = 100


def open_delimited_text(
    connection: DuckDBConnection, file: StagedFile, sample: TextSample
) -> SourceTable:
    """Return a delimited text file as a table, without its title rows and header.

    Args:
        connection: The database that will scan the table.
        file: The staged text file.
        sample: The first lines of `file`, with the import options.
    """
    separator = detect_column_separator(sample)
    quote = escape = "" if sample.options.ignore_quotes else '"'
    scan = TextScan.from_file(file)
    if quote and has_backslash_escapes(scan, separator):
        escape = "\\"
        sample = replace(sample, lines=list(map(convert_backslash_escapes, sample.lines)))
    rows_by_line_number = sample.parse_rows(separator)
    if not rows_by_line_number:
        raise InputError(f"{file.name} has no events: it is empty.")
    line_numbers = list(rows_by_line_number)
    rows = list(rows_by_line_number.values())

    start = find_table_start(rows, file.name, sample.options)
    header = rows[start.row_index] if start.is_header else None
    body_rows = rows[start.body_index :]
    column_count = _count_columns(header, body_rows)
    if escape == '"' and scan.has_unpaired_quote:
        reject_stray_quotes(file, separator, column_count)
    _reject_ragged_file(file.name, body_rows, line_numbers[start.body_index :], column_count)

    preamble_line_count = line_numbers[start.body_index - 1] if start.body_index else 0
    scan_path = file.path
    removed_line_count = 0
    if preamble_line_count > 1 and any('"' in line for line in sample.lines[:preamble_line_count]):
        # DuckDB's `skip` miscounts lines that contain quotes.
        scan_path = _copy_without_first_lines(file.path, preamble_line_count)
        removed_line_count = preamble_line_count

    column_names = build_positional_names(column_count)
    column_types = ", ".join(f"{name}: 'VARCHAR'" for name in column_names)
    relation = f"""read_csv(
        {quote_string(str(scan_path))}, auto_detect = false, header = false,
        skip = {preamble_line_count - removed_line_count},
        delim = {quote_string(separator)}, max_line_size = {MAX_ROW_BYTES},
        quote = {quote_string(quote)}, escape = {quote_string(escape)},
        columns = {{{column_types}}}, compression = 'none', hive_partitioning = false,
        store_rejects = coalesce(getvariable('store_rejects'), false)
    )"""
    expressions = column_names
    if _has_space_after_separators(sample.lines[preamble_line_count:], separator):
        expressions = [f"trim({name})" for name in column_names]
    error_handler = _MalformedRowHandler(
        connection, file, sample.options, separator, column_count, scan_path, removed_line_count
    )
    return SourceTable(
        name=file.name,
        format_name=f"text separated by {separator!r}",
        relation=relation,
        columns=build_text_columns(header, body_rows, expressions),
        handle_csv_error=error_handler.handle_error,
        title_row_count=start.row_index,
    )


@dataclass(frozen=True)
class _MalformedRowHandler:
    """Reports or skips the rows that DuckDB cannot split into `column_count` cells."""

    connection: DuckDBConnection
    file: StagedFile
    options: ImportOptions
    separator: str
    column_count: int
    scan_path: Path
    """The file that DuckDB reads, which lacks the first `removed_line_count` lines of `file`."""
    removed_line_count: int

    def handle_error(self, statement: str, duckdb_message: str) -> int:
        """Retry `statement` with malformed rows skipped, and return the number of non-blank ones.

        DuckDB keeps every rejected row in memory, so the first scan does not store them.
        """
        long_row = re.search(r"(?s)Line: (\d+).*Maximum line size", duckdb_message)
        if long_row and not self.options.skip_bad_rows:  # a quoted cell with many lines
            raise build_long_row_error(self.file.name, int(long_row[1]))
        blank_characters = self.separator + '" \t\n'
        match = re.search(r"Line: (\d+)\nOriginal Line: \n*(.*)", duckdb_message)
        if match and match[2].strip(blank_characters) and not self.options.skip_bad_rows:
            row_number, line = match.groups()
            # DuckDB counts rows, which are fewer than lines if a cell contains a line break.
            line_number = _find_line_number(self.file.path, line) or int(row_number)
            raise self._build_error(line_number, line)

        self._execute_storing_rejects(statement)
        rejected_rows = f"""
            SELECT DISTINCT line_byte_position, csv_line FROM reject_errors
            WHERE trim(csv_line, {quote_string(blank_characters)}) <> ''
        """
        row_count: int = self.connection.fetch_value(f"SELECT count(*) FROM ({rejected_rows})")
        if row_count and not self.options.skip_bad_rows:
            ((byte_position, line),) = self.connection.fetch_rows(
                f"{rejected_rows} ORDER BY line_byte_position LIMIT 1"
            )
            leading_newline_count = len(line) - len(line.lstrip("\n"))
            line_number = get_line_number(self.scan_path, byte_position - 1)
            line_number += self.removed_line_count + leading_newline_count
            raise self._build_error(line_number, line.strip("\n"))
        return row_count

    def _execute_storing_rejects(self, statement: str) -> None:
        self.connection.execute_sql(
            "DROP TABLE IF EXISTS reject_errors; DROP TABLE IF EXISTS reject_scans"
        )
        try:
            self.connection.execute_sql(f"SET VARIABLE store_rejects = true; {statement}")
        finally:
            self.connection.execute_sql("RESET VARIABLE store_rejects")

    def _build_error(self, line_number: int, line: str) -> InputError:
        return InputError(
            f"{self.file.name}, line {line_number}: {line[:80]!r} does not have the table's "
            f"{self.column_count} cells. The file is truncated, or a value with "
            f"{self.separator!r} or a quotation mark is not quoted. Correct the line, or pass "
            f"{reference_option('skip_bad_rows')} (or {reference_option('ignore_quotes')})."
        )


def _count_columns(header: TextRow | None, body_rows: Sequence[TextRow]) -> int:
    """Return the width of the header, or of the body if the header's extra cells are empty."""
    if header is None:
        return get_most_common_width(body_rows)
    body_width = get_most_common_width(body_rows or [header])
    if body_width > len(header) or any(header[body_width:]):
        return len(header)
    return body_width


def _reject_ragged_file(
    file_name: str, rows: Sequence[TextRow], line_numbers: Sequence[int], column_count: int
) -> None:
    """Raise `InputError` if most rows are malformed, in which case skipping them is no remedy."""
    ragged_line_numbers = [
        line_number
        for line_number, row in zip(line_numbers, rows, strict=True)
        if len(row) < column_count or any(row[column_count:])
    ]
    if len(ragged_line_numbers) > max(_MAX_RAGGED_SAMPLE_ROWS, len(rows) / 2):
        raise InputError(
            f"{file_name}, line {ragged_line_numbers[0]}: this row and most others do not have "
            f"the table's {column_count} cells. Check the header and "
            f"{reference_option('separator')}. If each line is a session, pass "
            f"{reference_option('format', 'sessions')}."
        )


def _find_line_number(path: Path, expected_line: str) -> int | None:
    with path.open(encoding="utf-8", newline="\n") as text_file:
        for line_number, line in enumerate(text_file, start=1):
            if line.rstrip("\n") == expected_line:
                return line_number
    return None


def _copy_without_first_lines(path: Path, line_count: int) -> Path:
    output_path = path.with_suffix(".body")
    with path.open("rb") as input_file, output_path.open("wb") as output_file:
        output_file.writelines(islice(input_file, line_count, None))
    return output_path


def _has_space_after_separators(lines: Sequence[str], separator: str) -> bool:
    """Return whether a space follows every separator. Otherwise a space is part of its id."""
    unquoted_lines = [line for line in lines if '"' not in line]
    cells = [cell for line in unquoted_lines for cell in line.split(separator)[1:] if cell]
    return bool(cells) and all(cell.startswith(" ") for cell in cells)
