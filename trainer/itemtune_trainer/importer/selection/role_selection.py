"""Selects the column for each role in all tables of a log."""

from collections import defaultdict
from collections.abc import Sequence

from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.detection.column_names import normalize_name
from itemtune_trainer.importer.detection.columns import SelectionsByRole, SourceColumn
from itemtune_trainer.importer.duckdb_connection import DuckDBConnection
from itemtune_trainer.importer.options import OPTION_NAMES_BY_ROLE, PRIMARY_ROLES, ImportOptions
from itemtune_trainer.importer.readers.source_table import SourceTable
from itemtune_trainer.importer.selection.candidates import select_candidate
from itemtune_trainer.importer.selection.column_lookup import build_column_error, select_by_option
from itemtune_trainer.importer.selection.item_selection import detect_item, reject_text_lists
from itemtune_trainer.importer.selection.row_sample import RowSample
from itemtune_trainer.importer.selection.session_selection import detect_session
from itemtune_trainer.importer.selection.time_selection import OrderDetector, split_position
from itemtune_trainer.option_references import reference_option


def select_columns(
    connection: DuckDBConnection, tables: Sequence[SourceTable], options: ImportOptions
) -> list[SelectionsByRole]:
    """Return each table's selection for each role that `options` provides or that is detected.

    Without a `session`, each row of lists is a session, and rows of single items form one session.
    Without a `time`, events keep their file order.

    Args:
        connection: The database in which the tables were opened.
        tables: The tables of the log, which must agree on the primary roles.
        options: The import options.
    """
    headers = [tuple(column.name for column in table.columns) for table in tables]
    tables_by_header = defaultdict(list)
    for header, table in zip(headers, tables, strict=True):
        tables_by_header[header].append(table)
    samples = {
        header: RowSample(connection, similar_tables, options)
        for header, similar_tables in tables_by_header.items()
    }
    table_selections = [
        _select_table_columns(table, samples[header], options)
        for header, table in zip(headers, tables, strict=True)
    ]
    _check_agreement(tables, table_selections)
    return table_selections


def _select_table_columns(
    table: SourceTable, sample: RowSample, options: ImportOptions
) -> SelectionsByRole:
    selections: SelectionsByRole = {}
    for role, option_name in OPTION_NAMES_BY_ROLE.items():
        option_value = getattr(options, option_name)
        is_disabled = role in ("session", "time") and option_value == "none"
        if option_value and not is_disabled:
            selection = select_by_option(table, role, option_value)
            selections |= split_position(selection) if role == "time" else {role: selection}

    if "item" not in selections:
        selections["item"] = detect_item(table, sample, _list_candidates(table, selections))
    item_column = selections["item"].columns[0]
    reject_text_lists(table, item_column)
    if not options.session:
        candidates = _list_candidates(table, selections)
        if session := detect_session(table, sample, candidates, item_column, options):
            selections["session"] = session
    if not options.time:
        candidates = _list_candidates(table, selections)
        selections |= OrderDetector(table, sample, candidates, selections).detect_order()
    if options.event_types and "event" not in selections:
        event = select_candidate(table, "event", _list_candidates(table, selections))
        if event is None:
            cause = f"No column of {table.name} has a usual event name."
            raise build_column_error(table, "event", cause)
        selections["event"] = event
    if not options.label and (
        label := select_candidate(table, "label", _list_candidates(table, selections))
    ):
        selections["label"] = label
    if "session" in selections and selections["session"].columns == selections["item"].columns:
        raise build_column_error(table, "item", "The session and the item are the same column.")
    return selections


def _list_candidates(table: SourceTable, selections: SelectionsByRole) -> list[SourceColumn]:
    """Return the unselected columns that have a value for each item."""
    selected = {column for selection in selections.values() for column in selection.columns}
    item = selections.get("item")
    return [
        column
        for column in table.columns
        if column not in selected and (item is None or column.is_aligned_with(item.columns[0]))
    ]


def _check_agreement(
    tables: Sequence[SourceTable], table_selections: Sequence[SelectionsByRole]
) -> None:
    first_selections = table_selections[0]
    for table, selections in zip(tables, table_selections, strict=True):
        for role in PRIMARY_ROLES:
            expected_name = first_selections[role].name if role in first_selections else ""
            actual_name = selections[role].name if role in selections else ""
            if normalize_name(expected_name) != normalize_name(actual_name):
                raise InputError(
                    f"The {role} column is {expected_name or 'missing'} in {tables[0].name} but "
                    f"{actual_name or 'missing'} in {table.name}. Import files of one kind "
                    f"together, or choose the column with {reference_option(role)}."
                )
