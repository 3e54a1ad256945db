"""Builds the query that converts one source table into event rows."""

from itemtune_trainer.importer.detection.column_names import CALENDAR_PARTS
from itemtune_trainer.importer.detection.columns import (
    ColumnSelection,
    SelectionsByRole,
    SourceColumn,
)
from itemtune_trainer.importer.detection.value_patterns import (
    COMPACT_DATE,
    SPREADSHEET_EPOCH_PREFIX,
    matches_majority,
)
from itemtune_trainer.importer.duckdb_connection import quote_list, quote_string
from itemtune_trainer.importer.loading.row_filter import build_predicate, find_condition_column
from itemtune_trainer.importer.options import ImportOptions, split_comma_list
from itemtune_trainer.importer.readers.errors import ABORT_FAST_PATH_SQL
from itemtune_trainer.importer.readers.missing_values import (
    NULL_MARKERS_SQL,
    nullify_missing_values,
)
from itemtune_trainer.importer.readers.source_table import SourceTable
from itemtune_trainer.importer.row_conditions import parse_row_conditions
from itemtune_trainer.importer.timestamps.parsers import TimeParser

NOT_A_NUMBER = "not a number"
DROP_REASONS = (
    "empty row",
    "repeated header",
    "no session id",
    "no item id",
    "other event type",
    "meets `drop_rows`",
    NOT_A_NUMBER,
    "no time",
    "unreadable time",
)
"""The values of the SQL enum `drop_reason`, in the order in which the profile lists them."""

_CONCATENATION_SEPARATORS = {"session": "chr(31)", "item": "' - '"}
_CALENDAR_PART_PREFIXES = {"month": "-", "day": "-", "minute": ":", "second": ":"}


def build_event_query(
    table: SourceTable,
    selections: SelectionsByRole,
    parser: TimeParser,
    integer_roles: set[str],
    options: ImportOptions,
) -> str:
    """Return a query for each event's ids, its parsed times and its `drop_reason`, if any.

    Args:
        table: The table to read.
        selections: The table's columns for each role.
        parser: Adds a column for each of its candidate time formats.
        integer_roles: The roles whose ids are stored as integers. The query aborts the fast path
            at an id that does not convert without loss.
        options: The import options.
    """
    derived_columns = [f"try_cast({role} AS UINTEGER) AS {role}_integer" for role in integer_roles]
    derived_columns += parser.intermediate_columns
    derived_columns += [f"{sql} AS {name}" for name, sql in parser.expressions.items()]
    query = _build_role_query(table, selections, options)
    for derived_column in derived_columns:
        query = f"SELECT *, {derived_column} FROM ({query})"

    output_columns = []
    for role in ("session", "item", "label", "side"):
        if role in integer_roles:
            output_columns.append(f"""CASE
                WHEN {role} IS NULL OR {role}_integer::VARCHAR = {role} THEN {role}_integer
                ELSE {ABORT_FAST_PATH_SQL}
            END AS {role}""")
        elif role == "session" or role in selections:
            output_columns.append(role)
    if "position" in selections:
        output_columns.append("try_cast(position AS DOUBLE) AS position")
    if len(parser.expressions) > 1 or (parser.expressions and not parser.is_fast_path):
        output_columns.append("time_text")  # for examples in error messages
    output_columns += parser.expressions.keys()
    output_columns.append(f"{_build_drop_reason(selections, parser, options)} AS drop_reason")
    return f"SELECT {', '.join(output_columns)} FROM ({query})"


def _build_role_query(
    table: SourceTable, selections: SelectionsByRole, options: ImportOptions
) -> str:
    """Return a query with a row for each event, and a string column for each role."""
    relation = table.relation
    source_columns = []
    role_columns = []
    if "session" not in selections and not selections["item"].columns[0].is_list:
        role_columns.append("0 AS session")  # one user's history
    elif "session" not in selections:  # each row is a session, with an id unique across tables
        relation = f"(SELECT *, row_number() OVER () AS session_row FROM {relation})"
        source_columns.append(f"'{id(table)}:' || session_row AS session")
        role_columns.append("session")
    for role, selection in selections.items():
        aliases = [f"{role}_{index}" for index in range(len(selection.columns))]
        for alias, column in zip(aliases, selection.columns, strict=True):
            source_columns.append(f"{_build_cell_sql(column)} AS {alias}")
        values = [nullify_missing_values(alias, options) for alias in aliases]
        role_columns.append(f"{_concatenate_values(role, selection, values)} AS {role}")
    predicates = []
    for index, condition in enumerate(parse_row_conditions(options.drop_rows)):
        column = find_condition_column(table, selections["item"].columns[0], condition)
        source_columns.append(f"{_build_cell_sql(column)} AS condition_{index}")
        predicates.append(build_predicate(f"condition_{index}", condition))
    role_columns.append(f"({' OR '.join(predicates) or 'false'}) AS meets_condition")

    query = f"SELECT {', '.join(source_columns)} FROM {relation}"
    query = f"SELECT {', '.join(role_columns)} FROM ({query})"
    if "time" in selections:
        trimmed_time = "CASE WHEN time < '!' OR ends_with(time, ' ') THEN trim(time) ELSE time END"
        query = f"SELECT *, {trimmed_time} AS time_text FROM ({query})"
    return query


def _build_cell_sql(column: SourceColumn) -> str:
    return f"unnest({column.sql})" if column.is_list else column.sql


def _concatenate_values(role: str, selection: ColumnSelection, values: list[str]) -> str:
    """Return one expression for `values`, the expressions of the columns of `selection`."""
    if len(values) == 1:
        return values[0]
    if role == "time":
        return _concatenate_time_parts(selection, values)
    return f" || {_CONCATENATION_SEPARATORS[role]} || ".join(values)


def _concatenate_time_parts(selection: ColumnSelection, values: list[str]) -> str:
    """Return an expression such as `2024-03-25 09:05`, from a date or its parts and a time."""
    parts = list(zip((column.calendar_part for column in selection.columns), values, strict=True))
    if all(name for name, _ in parts):
        parts.sort(key=lambda part: CALENDAR_PARTS.index(part[0]))
    terms = []
    for name, value in parts:
        if name:
            value = rf"regexp_replace(regexp_replace({value}, '\.0$', ''), '^\d$', '0\0')"
        terms += [quote_string(_CALENDAR_PART_PREFIXES.get(name or "", " ")), value]
    if parts[-1][0] == "hour":
        terms.append("':00'")
    # Spreadsheets pad a date with midnight, and a time of day with their epoch.
    padding = f" 00:00:00 ({SPREADSHEET_EPOCH_PREFIX})?| {SPREADSHEET_EPOCH_PREFIX}"
    sql = f"regexp_replace({' || '.join(terms[1:])}, '{padding}', ' ')"
    if matches_majority(COMPACT_DATE, selection.columns[0].sample):
        sql = rf"regexp_replace({sql}, '^(\d{{4}})(\d\d)(\d\d \d+:)', '\1-\2-\3')"
    return sql


def _build_drop_reason(
    selections: SelectionsByRole, parser: TimeParser, options: ImportOptions
) -> str:
    """Return an expression for the reason to drop a row, which is NULL for a valid event."""
    header_comparisons = [
        f"{role} = {quote_string(selections[role].name)}"
        for role in ("session", "item")
        if role in selections
    ]
    conditions = {
        "empty row": " AND ".join(f"{role} IS NULL" for role in selections),
        "repeated header": " AND ".join(header_comparisons),
    }
    if event_types := split_comma_list(options.event_types):
        kept_types = quote_list(event_type.lower() for event_type in event_types)
        conditions["other event type"] = f"coalesce(lower(trim(event)), '') NOT IN {kept_types}"
    conditions |= {
        "meets `drop_rows`": "meets_condition",
        "no session id": "session IS NULL",
        "no item id": "item IS NULL",
        NOT_A_NUMBER: "meets_condition IS NULL",
    }
    branches = [
        f"WHEN {condition} THEN '{reason}'::drop_reason" for reason, condition in conditions.items()
    ]
    if parser.expressions:
        unparsed_result = ABORT_FAST_PATH_SQL if parser.is_fast_path else "'unreadable time'"
        branches += [
            f"WHEN coalesce({', '.join(parser.expressions)}) IS NOT NULL THEN NULL",
            f"WHEN time_text IS NULL OR time_text IN {NULL_MARKERS_SQL}",
            "THEN 'no time'::drop_reason",
            "WHEN time_text LIKE '0000-00-00%' THEN 'no time'::drop_reason",  # MySQL's zero date
            f"ELSE {unparsed_result}::drop_reason",
        ]
    return f"CASE {' '.join(branches)} END"
