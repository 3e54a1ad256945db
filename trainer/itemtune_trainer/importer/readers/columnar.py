"""Reads the formats that have typed columns: Parquet, Arrow IPC and data frames."""

from typing import Any

import duckdb
import pyarrow as pa

from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.detection.columns import SourceColumn
from itemtune_trainer.importer.duckdb_connection import (
    DuckDBConnection,
    quote_identifier,
    quote_string,
)
from itemtune_trainer.importer.files.staging import StagedFile
from itemtune_trainer.importer.files.validation import check_expansion
from itemtune_trainer.importer.readers.column_builders import attach_samples, flatten_column
from itemtune_trainer.importer.readers.source_table import SourceTable

_MIN_BYTES_PER_ROW = 8
_ARROW_FILE_SIGNATURE = b"ARROW1"


def open_parquet(connection: DuckDBConnection, file: StagedFile) -> SourceTable:
    """Return the Parquet `file` as a table that `connection` can scan."""
    quoted_path = quote_string(str(file.path))
    row_count = connection.fetch_value(f"SELECT num_rows FROM parquet_file_metadata({quoted_path})")
    check_expansion(file.name, file.size_bytes, _MIN_BYTES_PER_ROW * row_count)
    relation = f"read_parquet({quoted_path}, hive_partitioning = false)"
    return _build_typed_table(connection, file.name, "Parquet", relation)


def open_arrow(connection: DuckDBConnection, file: StagedFile) -> SourceTable:
    """Return `file`, an Arrow IPC file or stream, as a table that `connection` can scan."""
    mapped_file = pa.memory_map(str(file.path))
    if mapped_file.read_at(len(_ARROW_FILE_SIGNATURE), 0) == _ARROW_FILE_SIGNATURE:
        reader = pa.ipc.open_file(mapped_file)
        batches = map(reader.get_batch, range(reader.num_record_batches))
    else:
        reader = pa.ipc.open_stream(mapped_file)
        batches = reader
    validated_batches = []
    expanded_bytes = 0
    for batch in batches:
        expanded_bytes += batch.nbytes
        check_expansion(file.name, file.size_bytes, expanded_bytes)
        batch.validate(full=True)
        validated_batches.append(batch)
    view_name = connection.register_view(pa.Table.from_batches(validated_batches, reader.schema))
    return _build_typed_table(connection, file.name, "Arrow", view_name)


def open_frame(connection: DuckDBConnection, frame: Any) -> SourceTable:
    """Return `frame`, a pandas, Polars or Arrow object, as a table that `connection` can scan."""
    if isinstance(frame, pa.RecordBatchReader):  # a stream can be read only once
        frame = frame.read_all()
    pandas_index = getattr(frame, "index", None)
    if any(getattr(pandas_index, "names", ())):  # a named index level is data
        frame = frame.reset_index(allow_duplicates=True)
    try:
        return _build_typed_table(connection, "the frame", "frame", connection.register_view(frame))
    except duckdb.Error as error:
        raise InputError(
            f"The frame cannot be read; keep only its event columns. {error}"
        ) from None


def _build_typed_table(
    connection: DuckDBConnection, table_name: str, format_name: str, relation: str
) -> SourceTable:
    columns: list[SourceColumn] = []
    for column_name, data_type in connection.get_column_types(relation):
        columns += flatten_column(column_name, quote_identifier(column_name), data_type)
    columns = attach_samples(connection, relation, columns)
    return SourceTable(table_name, format_name, relation, columns)
