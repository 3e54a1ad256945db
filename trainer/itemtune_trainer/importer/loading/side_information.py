"""Reads side information from a separate file of items and their values."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.detection.column_names import normalize_name
from itemtune_trainer.importer.detection.column_ranking import get_column_rank
from itemtune_trainer.importer.detection.columns import SourceColumn
from itemtune_trainer.importer.detection.format_detection import detect_column_separator
from itemtune_trainer.importer.detection.header_detection import count_named_roles
from itemtune_trainer.importer.detection.text_sample import TextRow, TextSample
from itemtune_trainer.importer.duckdb_connection import DuckDBConnection
from itemtune_trainer.importer.files.staging import StagedFile
from itemtune_trainer.importer.loading.id_columns import load_id_columns
from itemtune_trainer.importer.options import ImportOptions
from itemtune_trainer.importer.profile import SIDE_FILE_REASON, Choice, ImportMetadata
from itemtune_trainer.importer.readers.dispatch import open_tables
from itemtune_trainer.importer.readers.source_table import SourceTable
from itemtune_trainer.importer.selection.candidates import select_candidate
from itemtune_trainer.importer.selection.column_lookup import build_column_error, select_by_option


def open_side_table(
    connection: DuckDBConnection, file: StagedFile, options: ImportOptions
) -> SourceTable:
    """Return the side file as a table.

    Args:
        connection: The database that will scan the table.
        file: The staged side file.
        options: The import options. Those that describe the log's format are ignored.
    """
    side_options = ImportOptions(
        skip_bad_rows=options.skip_bad_rows, ignore_quotes=options.ignore_quotes
    )
    if file.file_type == "text":
        has_header = _has_header(TextSample.from_file(file, side_options), options.side_column)
        side_options = side_options.model_copy(update={"header": "yes" if has_header else "no"})
    return open_tables(connection, replace(file, partition_values={}), side_options)[0]


def read_side_values(
    connection: DuckDBConnection,
    table: SourceTable,
    options: ImportOptions,
    metadata: ImportMetadata,
    items: pa.Table,
) -> pa.Table:
    """Return a table with the columns `id` and `side`, which has each item's first value.

    Args:
        connection: The database in which `table` was opened.
        table: The result of `open_side_table`.
        options: The import options.
        metadata: Receives the selected side column, the dropped rows and any notes.
        items: The log's items, whose ids identify the key column.
    """
    log_item_name = None
    if "item" in metadata.columns:
        log_item_name = normalize_name(metadata.columns["item"].name)
    key_candidates, value_column = _select_columns(table, options, log_item_name)
    keys_by_alias = {f"key_{index}": column for index, column in enumerate(key_candidates)}
    malformed_row_count = load_id_columns(
        connection, table, keys_by_alias | {"side": value_column}, options
    )
    metadata.record_dropped_rows("wrong number of cells in the side file", malformed_row_count)

    key_alias = _select_key_alias(connection, keys_by_alias, items, log_item_name)
    rows_by_item = f"FROM id_columns GROUP BY {key_alias}"
    if connection.has_rows(f"{rows_by_item} HAVING min(side) <> max(side)"):
        metadata.add_note(f"Some items have several values in {table.name}; each keeps its first.")
    reason = f"{SIDE_FILE_REASON} {table.name}, whose items are in {keys_by_alias[key_alias].name}"
    metadata.columns["side"] = Choice(name=value_column.name, why=reason)
    return connection.fetch_arrow_table(
        f"SELECT {key_alias} AS id, arg_min(side, rowid) AS side {rows_by_item}"
    )


def _has_header(sample: TextSample, side_column: str | None) -> bool:
    """Return whether the first row is a header. An undetected one only adds an unused item."""
    if side_column and not side_column.isdigit():
        return True
    rows = sample.parse_rows(detect_column_separator(sample)).values()
    rows_with_values = [row for row in rows if any(row[1:])]
    if not rows_with_values:
        return False
    first_row, *body_rows = rows_with_values
    names_a_role = count_named_roles(first_row, sample.options) > 0
    return names_a_role and not _resembles_data_row(first_row, body_rows)


def _resembles_data_row(first_row: TextRow, body_rows: Sequence[TextRow]) -> bool:
    """Return whether a cell of `first_row` recurs in its column, ignoring the values of digits.

    A value such as `Book` can recur, whereas a column name does not.
    """

    def mask_digits(row: TextRow) -> set[tuple[int, str]]:
        return {(index, re.sub(r"\d+", "0", cell)) for index, cell in enumerate(row) if cell}

    first_cells = mask_digits(first_row)
    return any(first_cells & mask_digits(row) for row in body_rows if row != first_row)


def _select_columns(
    table: SourceTable, options: ImportOptions, log_item_name: str | None
) -> tuple[list[SourceColumn], SourceColumn]:
    """Return the candidates for the key column, and the value column."""
    columns = [column for column in table.columns if any(column.sample) and not column.is_list]
    value_column = None
    if options.side_column:
        (value_column,) = select_by_option(table, "side", options.side_column).columns
    other_columns = [column for column in columns if column != value_column]
    if len(columns) < 2 or not other_columns or (value_column and value_column.is_list):
        raise InputError(f"The side file {table.name} needs two columns: an item and its value.")

    if value_column:
        key_candidates = other_columns[:1]
        for column in other_columns[1:]:
            has_key_name = normalize_name(column.name) in ("id", log_item_name)
            if has_key_name or get_column_rank("item", column) is not None:
                key_candidates.append(column)
        return key_candidates, value_column

    if len(columns) > 2:
        cause = f"The side file {table.name} has more than two columns."
        raise build_column_error(table, "side", cause)
    key_column, value_column = columns
    item_selection = select_candidate(table, "item", columns)
    if item_selection and item_selection.columns[0] is value_column:
        key_column, value_column = value_column, key_column
    return [key_column], value_column


def _select_key_alias(
    connection: DuckDBConnection,
    keys_by_alias: dict[str, SourceColumn],
    items: pa.Table,
    log_item_name: str | None,
) -> str:
    """Return the alias of the column that contains the log's item ids.

    Row numbers can also match many ids, so the name decides between similar match counts.
    """
    if len(keys_by_alias) == 1:
        return next(iter(keys_by_alias))
    item_ids = f"(SELECT id FROM {connection.register_view(items)})"
    match_counts: dict[str, int] = {
        alias: connection.fetch_value(
            f"SELECT count(DISTINCT {alias}) FROM id_columns WHERE {alias} IN {item_ids}"
        )
        for alias in keys_by_alias
    }
    for alias, column in keys_by_alias.items():
        if match_counts[alias] and normalize_name(column.name) == log_item_name:
            return alias

    def get_sort_key(alias: str) -> tuple[float, int]:
        rank = get_column_rank("item", keys_by_alias[alias])
        return math.inf if rank is None else rank, -match_counts[alias]

    min_match_count = max(match_counts.values()) / 2
    aliases = [alias for alias, count in match_counts.items() if count >= min_match_count]
    return min(aliases, key=get_sort_key)
