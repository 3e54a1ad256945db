"""Dispatches a staged file to the reader of its format."""

from dataclasses import replace

from itemtune_trainer.importer.detection.column_names import normalize_name
from itemtune_trainer.importer.detection.columns import SourceColumn
from itemtune_trainer.importer.detection.format_detection import is_json
from itemtune_trainer.importer.detection.text_sample import TextSample
from itemtune_trainer.importer.duckdb_connection import DuckDBConnection, quote_string
from itemtune_trainer.importer.files.staging import StagedFile
from itemtune_trainer.importer.options import ImportOptions
from itemtune_trainer.importer.readers.columnar import open_arrow, open_parquet
from itemtune_trainer.importer.readers.delimited import open_delimited_text
from itemtune_trainer.importer.readers.errors import translate_read_errors
from itemtune_trainer.importer.readers.excel import open_workbook
from itemtune_trainer.importer.readers.json_records import open_json
from itemtune_trainer.importer.readers.source_table import SourceTable


def open_tables(
    connection: DuckDBConnection, file: StagedFile, options: ImportOptions
) -> list[SourceTable]:
    """Return the tables of a file, with its partition columns. Only a workbook has several.

    Args:
        connection: The database that will scan the tables.
        file: A staged file of any type.
        options: The import options.
    """
    tables = _call_reader(connection, file, options)
    return [_add_partition_columns(table, file.partition_values) for table in tables]


def _call_reader(
    connection: DuckDBConnection, file: StagedFile, options: ImportOptions
) -> list[SourceTable]:
    match file.file_type:
        case "excel":
            return open_workbook(connection, file, options)
        case "parquet":
            with translate_read_errors(file.name, "Parquet"):
                return [open_parquet(connection, file)]
        case "arrow":
            with translate_read_errors(file.name, "Arrow"):
                return [open_arrow(connection, file)]
    sample = TextSample.from_file(file, options)
    if is_json(sample):
        with translate_read_errors(file.name, "JSON"):
            return [open_json(connection, file, sample)]
    return [open_delimited_text(connection, file, sample)]


def _add_partition_columns(table: SourceTable, partition_values: dict[str, str]) -> SourceTable:
    existing_names = {normalize_name(column.name) for column in table.columns}
    sample_size = max(len(column.sample) for column in table.columns)
    partition_columns = [
        SourceColumn(name, quote_string(value), sample=[value] * sample_size)
        for name, value in partition_values.items()
        if normalize_name(name) not in existing_names
    ]
    return replace(table, columns=[*table.columns, *partition_columns])
