"""Builds the `SourceColumn`s of a table, from rows of text or from typed, nested columns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from duckdb.sqltypes import DuckDBPyType

from itemtune_trainer.importer.detection.columns import SourceColumn
from itemtune_trainer.importer.detection.text_sample import SAMPLE_ROW_COUNT, TextRow
from itemtune_trainer.importer.duckdb_connection import DuckDBConnection, quote_string

_RECBOLE_LIST_TYPES = (":token_seq", ":float_seq")  # declare lists, separated by spaces


def build_positional_names(column_count: int) -> list[str]:
    """Return the SQL names of the `column_count` columns of a delimited file or a sheet."""
    return [f"column_{index}" for index in range(column_count)]


def build_text_columns(
    header: TextRow | None, body_rows: Sequence[TextRow], expressions: Sequence[str]
) -> list[SourceColumn]:
    """Return the columns of a delimited file or a sheet.

    Args:
        header: The column names, or None. A column without a name is named by its number.
        body_rows: The first data rows, which become the columns' samples.
        expressions: The SQL expression of each column.
    """
    columns = []
    for index, expression in enumerate(expressions):
        name = header[index].strip() if header else ""
        sample = [row[index] if index < len(row) else "" for row in body_rows]
        column = SourceColumn(name or f"column {index + 1}", expression, sample=sample)
        if name.endswith(_RECBOLE_LIST_TYPES):
            first_elements = [cell.partition(" ")[0] for cell in sample]
            list_sql = f"string_split(trim({expression}), ' ')"
            column = SourceColumn(name, list_sql, is_list=True, sample=first_elements)
        columns.append(column)
    return columns


def flatten_column(
    name: str, sql: str, data_type: DuckDBPyType, *, is_in_list: bool = False
) -> Iterator[SourceColumn]:
    """Yield the leaf fields of a typed column, through structs and one level of lists.

    Args:
        name: The path of the column, which prefixes the names of its fields.
        sql: The SQL expression of the column.
        data_type: The type of that expression.
        is_in_list: Whether the column is already inside a list.
    """
    children: Any
    if data_type.id == "struct":
        children = data_type.children
        for field_name, field_type in children:
            field_path = f"{name}.{field_name}".removeprefix(".")
            field_sql = f"struct_extract({sql}, {quote_string(field_name)})"
            yield from flatten_column(field_path, field_sql, field_type, is_in_list=is_in_list)
    elif data_type.id in ("list", "array") and not is_in_list:
        children = data_type.children
        _, element_type = children[0]
        for leaf in flatten_column(f"{name}[]", "element", element_type, is_in_list=True):
            list_sql = f"list_transform({sql}, lambda element: {leaf.sql})"
            yield SourceColumn(leaf.name, list_sql, is_list=True)
    else:
        yield SourceColumn(name, _cast_to_string(sql, data_type))


def attach_samples(
    connection: DuckDBConnection, relation: str, columns: Iterable[SourceColumn]
) -> list[SourceColumn]:
    """Return `columns` with their first values. A list contributes its first element.

    Args:
        connection: The database to query.
        relation: The SQL relation to which the columns belong.
        columns: The columns, without samples.
    """
    columns = list(columns)
    expressions = [column.first_value_sql for column in columns]
    rows = connection.fetch_rows(
        f"SELECT {', '.join(expressions)} FROM {relation} LIMIT {SAMPLE_ROW_COUNT}"
    )
    return [
        replace(column, sample=[row[index] for row in rows]) for index, column in enumerate(columns)
    ]


def _cast_to_string(sql: str, data_type: DuckDBPyType) -> str:
    match data_type.id:
        case "timestamp with time zone":  # converted to UTC without a calendar lookup
            return f"make_timestamp(epoch_us({sql}))::VARCHAR"
        case "blob":  # older Parquet writers do not annotate strings
            return f"coalesce(try(decode({sql})), {sql}::VARCHAR)"
        case "float" | "double":
            return f"nullif({sql}::DOUBLE, 'nan')::VARCHAR"
        case _:
            return f"{sql}::VARCHAR"
