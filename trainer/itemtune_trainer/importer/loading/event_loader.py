"""Loads source tables into DuckDB as the view `events`, and counts the dropped rows by reason."""

import re
from collections.abc import Sequence
from contextlib import suppress

from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.detection.columns import (
    ColumnSelection,
    SelectionsByRole,
    SourceColumn,
)
from itemtune_trainer.importer.duckdb_connection import DuckDBConnection
from itemtune_trainer.importer.loading.event_query import (
    DROP_REASONS,
    NOT_A_NUMBER,
    build_event_query,
)
from itemtune_trainer.importer.loading.id_columns import restore_whole_numbers
from itemtune_trainer.importer.loading.null_markers import drop_null_markers
from itemtune_trainer.importer.options import ImportOptions
from itemtune_trainer.importer.profile import ImportMetadata
from itemtune_trainer.importer.readers.errors import FastPathError
from itemtune_trainer.importer.readers.source_table import SourceTable
from itemtune_trainer.importer.selection.row_sample import MAX_SAMPLED_TABLES
from itemtune_trainer.importer.timestamps.parsers import TimeParser, build_time_parsers
from itemtune_trainer.importer.timestamps.resolution import EventOrder, resolve_event_order
from itemtune_trainer.option_references import reference_option

_EMPTY_SELECTION = ColumnSelection((SourceColumn("", "NULL::VARCHAR"),), reason="")
_INTEGER_ID = re.compile(r"0|[1-9]\d{0,8}")


def load_events(
    connection: DuckDBConnection,
    tables: Sequence[SourceTable],
    table_selections: Sequence[SelectionsByRole],
    options: ImportOptions,
    metadata: ImportMetadata,
) -> EventOrder:
    """Create the table `loaded_rows` and its view `events`, and return how to sort the events.

    The view has the columns `row_index` (the file order), `session` and `item`, and where they
    are selected, the parsed times, `position`, `label` and `side`.

    Args:
        connection: The database in which the tables were opened.
        tables: The tables of the log, in their order.
        table_selections: The selected columns of each table.
        options: The import options.
        metadata: Receives the selected columns, the dropped rows and any notes.
    """
    _record_table_notes(tables, metadata)
    _record_selections(table_selections, metadata)
    # Only some tables may have a label or a position.
    empty_selections = dict.fromkeys(metadata.columns, _EMPTY_SELECTION)
    table_selections = [empty_selections | selections for selections in table_selections]

    # The last attempt has no fast path, so it never raises `FastPathError`.
    for parser, integer_roles in _plan_load_attempts(table_selections, options):
        with suppress(FastPathError):
            malformed_row_count = _load_tables(
                connection, tables, table_selections, parser, integer_roles, options
            )
            break

    for role in ("session", "item"):
        if role in metadata.columns and role not in integer_roles and options.missing is None:
            drop_null_markers(connection, role, metadata)
    metadata.record_dropped_rows("wrong number of cells", malformed_row_count)
    _record_drop_reasons(connection, metadata)
    if "unreadable time" in metadata.dropped and not options.skip_bad_rows:
        raise _build_unreadable_time_error(connection, metadata)
    if NOT_A_NUMBER in metadata.dropped and not options.skip_bad_rows:
        raise InputError(
            f"{reference_option('drop_rows')} compares a column with a number, but "
            f"{metadata.dropped[NOT_A_NUMBER]:,} of its values are not numbers like 1234.5. "
            f"Check the column, or drop those rows with {reference_option('skip_bad_rows')}."
        )

    connection.execute_sql("""
        CREATE VIEW events AS
        SELECT rowid::UINTEGER AS row_index, * FROM loaded_rows WHERE drop_reason IS NULL
    """)
    if not connection.has_rows("FROM events"):
        raise metadata.build_no_events_error()
    if parser.expressions:
        return resolve_event_order(connection, parser, options, metadata)
    if options.time != "none":
        metadata.add_note("No time column is used, so events keep the order of the file.")
    return EventOrder("row_index")


def _record_selections(
    table_selections: Sequence[SelectionsByRole], metadata: ImportMetadata
) -> None:
    for selections in table_selections:
        for role, selection in selections.items():
            metadata.columns.setdefault(role, selection.to_choice())
    for role, selection in table_selections[0].items():
        if selection.name.isdigit():
            metadata.add_note(
                f"The {role} column is the one with the label {selection.name}, not the one with "
                "that number."
            )
    if "session" not in metadata.columns and not table_selections[0]["item"].columns[0].is_list:
        metadata.add_note("No session column is used, so the events are one user's history.")


def _record_table_notes(tables: Sequence[SourceTable], metadata: ImportMetadata) -> None:
    if title_row_count := sum(table.title_row_count for table in tables):
        metadata.add_note(f"Rows above the table are read as a title: {title_row_count}.")
    for table in tables:
        for note in table.notes:
            metadata.add_note(note)


def _plan_load_attempts(
    table_selections: Sequence[SelectionsByRole], options: ImportOptions
) -> list[tuple[TimeParser, set[str]]]:
    """Return each attempt's time parser and integer roles, from the fastest to the most general."""
    if "time" in table_selections[0]:
        parsers = build_time_parsers(_sample_times(table_selections), options)
    else:
        parsers = [TimeParser(expressions={})]
    attempts = [(parser, set[str]()) for parser in parsers]
    if integer_roles := _find_integer_roles(table_selections):
        attempts.insert(0, (parsers[0], integer_roles))
    return attempts


def _sample_times(table_selections: Sequence[SelectionsByRole]) -> list[str]:
    times = []
    for selections in table_selections[:MAX_SAMPLED_TABLES]:
        if "time" in selections:
            column_samples = [column.sample for column in selections["time"].columns]
            for cells in zip(*column_samples, strict=True):
                times.append(" ".join(cell for cell in cells if cell))
    return times


def _find_integer_roles(table_selections: Sequence[SelectionsByRole]) -> set[str]:
    """Return the roles whose sampled ids are integers, which need a third of a string's memory."""
    integer_roles: set[str] = set()
    for role in ("session", "item"):
        if role not in table_selections[0] or len(table_selections[0][role].columns) > 1:
            continue
        columns = [column for selections in table_selections for column in selections[role].columns]
        ids = (value for column in columns for value in column.sample if value)
        if all(map(_INTEGER_ID.fullmatch, ids)):
            integer_roles.add(role)
    return integer_roles


def _load_tables(
    connection: DuckDBConnection,
    tables: Sequence[SourceTable],
    table_selections: Sequence[SelectionsByRole],
    parser: TimeParser,
    integer_roles: set[str],
    options: ImportOptions,
) -> int:
    """Create or replace `loaded_rows`, and return the number of skipped malformed rows."""
    connection.execute_sql(f"""
        DROP TABLE IF EXISTS loaded_rows;
        CREATE OR REPLACE TYPE drop_reason AS ENUM {DROP_REASONS}
    """)
    malformed_row_count = 0
    for table, selections in zip(tables, table_selections, strict=True):
        query = build_event_query(table, selections, parser, integer_roles, options)
        connection.execute_sql(f"CREATE TABLE IF NOT EXISTS loaded_rows AS {query} LIMIT 0")
        first_row_id = connection.fetch_value("SELECT count(*) FROM loaded_rows")
        malformed_row_count += table.execute_scan(connection, f"INSERT INTO loaded_rows {query}")
        row_filter = f"rowid >= {first_row_id} AND drop_reason IS NULL"
        for role in ("session", "item", "side"):
            if role in selections and role not in integer_roles:
                restore_whole_numbers(connection, "loaded_rows", role, row_filter)
    return malformed_row_count


def _record_drop_reasons(connection: DuckDBConnection, metadata: ImportMetadata) -> None:
    row_counts = connection.fetch_rows("""
        SELECT drop_reason, count(*) FROM loaded_rows WHERE drop_reason IS NOT NULL
        GROUP BY drop_reason ORDER BY drop_reason
    """)
    for reason, row_count in row_counts:
        metadata.record_dropped_rows(reason, row_count)


def _build_unreadable_time_error(
    connection: DuckDBConnection, metadata: ImportMetadata
) -> InputError:
    example = connection.fetch_value(
        "SELECT time_text FROM loaded_rows WHERE drop_reason = 'unreadable time' LIMIT 1"
    )
    return InputError(
        f"The time column {metadata.columns['time'].name!r} has {example[:60]!r}, which is not a "
        f"date or a number like the others (invalid values: {metadata.dropped['unreadable time']:,}"
        f"). Write times as 2024-03-25 09:00, check {reference_option('time')} and "
        f"{reference_option('date_order')}, or pass {reference_option('skip_bad_rows')}."
    )
