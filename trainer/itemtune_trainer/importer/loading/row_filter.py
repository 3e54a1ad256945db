"""Translates the conditions of `drop_rows` into SQL."""

from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.detection.columns import SourceColumn
from itemtune_trainer.importer.duckdb_connection import quote_string
from itemtune_trainer.importer.readers.missing_values import NULL_MARKERS_SQL
from itemtune_trainer.importer.readers.source_table import SourceTable
from itemtune_trainer.importer.row_conditions import ORDERING_OPERATORS, RowCondition
from itemtune_trainer.importer.selection.column_lookup import describe_columns, find_columns
from itemtune_trainer.option_references import reference_option


def find_condition_column(
    table: SourceTable, item_column: SourceColumn, condition: RowCondition
) -> SourceColumn:
    """Return the column that `condition` names, which must have a value for each item."""
    columns = find_columns(table, condition.column_name)
    if len(columns) != 1 or not columns[0].is_aligned_with(item_column):
        raise InputError(
            f"{reference_option('drop_rows')} names {condition.column_name!r}, which is not a "
            f"single column of the events in {table.name}. {describe_columns(table)}"
        )
    return columns[0]


def build_predicate(cell_sql: str, condition: RowCondition) -> str:
    """Return an expression that is true if the string `cell_sql` meets `condition`.

    An ordering is NULL at a cell that is neither a number nor missing. Letter case is ignored.
    """
    text = f"lower(trim(coalesce({cell_sql}, '')))"
    value = f"lower({quote_string(condition.value)})"
    if condition.operator in ORDERING_OPERATORS:
        return f"""CASE WHEN {text} = '' OR trim({cell_sql}) IN {NULL_MARKERS_SQL} THEN false
            ELSE try_cast({text} AS DOUBLE) {condition.operator} {condition.value} END"""
    if condition.operator in ("starts with", "contains"):
        return f"{condition.operator.replace(' ', '_')}({text}, {value})"
    # Text comparison keeps `007` and `7` apart, and long ids exact; `0.00` still equals `0`.
    if condition.has_numeric_value:
        text, value = (_strip_trailing_zeros(sql) for sql in (text, value))
    return f"{text} {condition.operator} {value}"


def _strip_trailing_zeros(sql: str) -> str:
    return rf"regexp_replace({sql}, '\.0*$|(\.\d*[1-9])0+$', '\1')"
