"""Reads a Parquet table with little more memory than the table itself takes."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from itemtune_trainer.data.arrays import compute_offsets, lists_to_arrow, to_arrow, to_numpy

_BUFFER_BYTES = 1 << 16
_BATCH_VALUES = 1 << 16
"""Decoding takes several times the size of its result, so it is done in small batches."""


def open_parquet(file: BinaryIO) -> pq.ParquetFile:
    """Return a reader that buffers single pages, instead of whole row groups."""
    return pq.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False)


def read_table(file: BinaryIO) -> pa.Table:
    """Return a table of unchunked columns, whose lists of numbers NumPy can use without a copy."""
    parquet_file = open_parquet(file)
    schema, metadata = parquet_file.schema_arrow, parquet_file.metadata
    if len(schema) != metadata.num_columns or not metadata.num_rows:
        raise ValueError("the table has a nested column, or no rows")
    row_groups = list(map(metadata.row_group, range(metadata.num_row_groups)))
    columns = []
    for index, field in enumerate(schema):
        max_value_count = sum(row_group.column(index).num_values for row_group in row_groups)
        batch_size = max(_BATCH_VALUES * metadata.num_rows // max(max_value_count, 1), 1)
        batches = parquet_file.iter_batches(batch_size, columns=[field.name], use_threads=False)
        chunks = (batch[0] for batch in batches)
        if _holds_float_or_integer_lists(field.type):
            columns.append(
                _concatenate_lists(chunks, field.type, metadata.num_rows, max_value_count)
            )
        else:
            columns.append(pa.concat_arrays(list(chunks)))
    return pa.Table.from_arrays(columns, schema.names, metadata=schema.metadata)


def _holds_float_or_integer_lists(column_type: pa.DataType) -> bool:
    return isinstance(column_type, pa.FixedSizeListType | pa.LargeListType) and (
        pa.types.is_floating(column_type.value_type) or pa.types.is_integer(column_type.value_type)
    )


def _concatenate_lists(
    chunks: Iterator[pa.Array], column_type: pa.DataType, row_count: int, max_value_count: int
) -> pa.Array:
    """Copy each chunk into one buffer as it is decoded. Unused pages take no memory."""
    values = np.empty(max_value_count, column_type.value_type.to_pandas_dtype())
    lengths = np.empty(row_count, np.int32)  # a list of small arrays would fragment the heap
    row = value_count = 0
    for chunk in chunks:
        chunk_values = to_numpy(chunk.flatten())
        values[value_count : value_count + len(chunk_values)] = chunk_values
        lengths[row : row + len(chunk)] = to_numpy(chunk.value_lengths())
        row, value_count = row + len(chunk), value_count + len(chunk_values)
    if isinstance(column_type, pa.FixedSizeListType):
        return pa.FixedSizeListArray.from_arrays(to_arrow(values[:value_count]), type=column_type)
    return lists_to_arrow(compute_offsets(lengths[:row]), values[:value_count])
