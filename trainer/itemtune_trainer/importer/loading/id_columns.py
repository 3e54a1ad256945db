"""Loads columns of ids, and restores whole numbers that were written as floats."""

from itemtune_trainer.importer.detection.columns import SourceColumn
from itemtune_trainer.importer.duckdb_connection import DuckDBConnection
from itemtune_trainer.importer.options import ImportOptions
from itemtune_trainer.importer.readers.missing_values import (
    NULL_MARKERS_SQL,
    nullify_missing_values,
)
from itemtune_trainer.importer.readers.source_table import SourceTable

_INTEGER = r"-?(0|[1-9]\d*)"
# NumPy and R write `1e+05`, and Java `1.0E7`. Without either mark, `1e5` may be a hash.
_EXPONENT_FORM = r"-?\d(([.,]\d+)?[eE]\+\d+|\.\d+E\d+)"
_MAX_EXACT_INTEGER = 2**53


def restore_whole_numbers(
    connection: DuckDBConnection, table_name: str, column_name: str, row_filter: str = "true"
) -> None:
    """Replace `17850.0` and `1.785e+04` with `17850`, if the column was written from floats.

    That is so if every id is a whole number, and either all have `.0` or one has an exponent.

    Args:
        connection: The database that contains the table.
        table_name: The table to update.
        column_name: A string column of ids.
        row_filter: An SQL condition for the rows to check and update.
    """
    is_id = f"{row_filter} AND {column_name} NOT IN {NULL_MARKERS_SQL}"

    def has_id(condition: str, relation: str = table_name) -> bool:
        return connection.has_rows(f"FROM {relation} WHERE {is_id} AND {condition}")

    def build_match(pattern: str) -> str:
        return f"regexp_full_match({column_name}, '{pattern}')"

    number = _cast_to_number(column_name)
    has_exponent = f"({build_match(_EXPONENT_FORM)} AND {number} % 1 = 0)"
    if has_id(f"NOT {build_match(rf'{_INTEGER}\.0')}"):
        is_text = f"NOT {build_match(rf'{_INTEGER}(\.0)?')} AND NOT {has_exponent}"
        first_rows = f"(SELECT rowid, * FROM {table_name} WHERE {row_filter} LIMIT 1000)"
        could_have_exponent = f"(contains({column_name}, '+') OR contains({column_name}, 'E'))"
        # The first two conditions only avoid matching the patterns against every row.
        if has_id(is_text, first_rows) or not has_id(could_have_exponent) or has_id(is_text):
            return
    connection.execute_sql(f"""
        UPDATE {table_name}
        SET {column_name} = CASE
            WHEN ends_with({column_name}, '.0') THEN {column_name}[:-3]
            WHEN {has_exponent} AND NOT {build_rounded_condition(column_name)}
                THEN {number}::BIGINT::VARCHAR
            ELSE {column_name}
        END
        WHERE {is_id}
    """)


def build_rounded_condition(sql: str) -> str:
    """Return the condition that the id `sql` is a number that has lost its last digits.

    Spreadsheets and `%g` keep six digits. A short form such as R's `1e+05` is exact.
    """
    exponent = rf"try_cast(regexp_extract({sql}, '\d+$') AS INT)"
    decimal_count = rf"length(regexp_extract({sql}, '[.,](\d+)', 1))"
    return f"""CASE WHEN regexp_full_match({sql}, '{_EXPONENT_FORM}') THEN
        abs({_cast_to_number(sql)}) > {_MAX_EXACT_INTEGER} OR (
            contains({sql}, '+') AND {decimal_count} < {exponent}
            AND ({decimal_count} = 5 OR ({exponent} >= 11 AND {decimal_count} <= 7))
        )
    ELSE false END"""


def _cast_to_number(sql: str) -> str:
    return f"try_cast(replace({sql}, ',', '.') AS DOUBLE)"


def load_id_columns(
    connection: DuckDBConnection,
    table: SourceTable,
    columns_by_alias: dict[str, SourceColumn],
    options: ImportOptions,
    skipped_row_count: int = 0,
) -> int:
    """Create the table `id_columns`, and return the number of skipped malformed rows.

    Args:
        connection: The database in which `table` was opened.
        table: The table to read.
        columns_by_alias: The columns to load, by their name in `id_columns`.
        options: The import options.
        skipped_row_count: The number of leading rows to omit.
    """
    select_list = ", ".join(
        f"{nullify_missing_values(column.sql, options)} AS {alias}"
        for alias, column in columns_by_alias.items()
    )
    query = f"SELECT {select_list} FROM {table.relation} OFFSET {skipped_row_count}"
    malformed_row_count = table.execute_scan(connection, f"CREATE TABLE id_columns AS {query}")
    for alias in columns_by_alias:
        restore_whole_numbers(connection, "id_columns", alias)
    return malformed_row_count
