"""Conversions between NumPy and Arrow arrays, and indexing of concatenated lists."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def to_arrow(values: NDArray[Any]) -> pa.Array:
    """Return an Arrow array over the buffer of `values`.

    `pa.array` would do the same, but spends a third of a second on importing pandas.
    """
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def to_numpy(values: pa.Array) -> NDArray[Any]:
    """Return a NumPy view of `values`, which must have no nulls."""
    return np.from_dlpack(values)


def column_to_numpy(column: pa.ChunkedArray) -> NDArray[Any]:
    """Return the values of `column`, in its own memory if that is one writable buffer.

    Numba would compile each kernel again for a read-only view.
    """
    views = list(map(to_numpy, column.chunks))
    if len(views) == 1 and (buffer := column.chunk(0).buffers()[1]).is_mutable:
        [view] = views
        return np.frombuffer(buffer, view.dtype, len(view), column.chunk(0).offset * view.itemsize)
    return np.concatenate(views)


def matrix_to_arrow(matrix: NDArray[Any]) -> pa.Array:
    """Return a column with a fixed-size list for each row of `matrix`."""
    return pa.FixedSizeListArray.from_arrays(to_arrow(matrix.ravel()), matrix.shape[1])


def matrix_to_numpy(column: pa.ChunkedArray) -> NDArray[Any]:
    """Invert `matrix_to_arrow`. Like `column_to_numpy`, it may share the memory of `column`."""
    return _concatenate_lists(column).reshape(len(column), -1)


def concatenate_ranges(starts: NDArray[np.int64], ends: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the concatenation of `range(start, end)` for all `starts` and `ends`."""
    lengths = np.maximum(ends - starts, 0)
    positions = (starts - (lengths.cumsum() - lengths)).repeat(lengths)
    positions += np.arange(len(positions))
    return np.asarray(positions)


def compute_offsets(lengths: NDArray[np.integer]) -> NDArray[np.int64]:
    """Return the start of each list in their concatenation, followed by its total length."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=offsets[1:])
    return offsets


def get_list_indices(offsets: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return, for each element of concatenated lists, the index of its list."""
    return np.arange(len(offsets) - 1).repeat(offsets[1:] - offsets[:-1])


def iter_slices(length: int, size: int) -> Iterator[slice]:
    """Yield consecutive slices of `size` elements, or at least one, that cover `length`."""
    size = max(size, 1)
    return (slice(start, min(start + size, length)) for start in range(0, length, size))


def lists_to_arrow(offsets: NDArray[np.int64], values: NDArray[Any]) -> pa.Array:
    """Return a column whose row `r` is `values[offsets[r]:offsets[r + 1]]`."""
    return pa.LargeListArray.from_arrays(to_arrow(offsets), to_arrow(values))


def lists_to_numpy(column: pa.ChunkedArray) -> tuple[NDArray[np.int64], NDArray[Any]]:
    """Invert `lists_to_arrow`, for any type of list. The results may share its memory."""
    if column.num_chunks == 1 and pa.types.is_large_list(column.type):
        offsets = column_to_numpy(pa.chunked_array([column.chunk(0).offsets]))
        if offsets[0] == 0:
            return offsets, _concatenate_lists(column)
    lengths = np.concatenate([to_numpy(chunk.value_lengths()) for chunk in column.chunks])
    return compute_offsets(lengths), _concatenate_lists(column)


def _concatenate_lists(column: pa.ChunkedArray) -> NDArray[Any]:
    return column_to_numpy(pa.chunked_array([chunk.flatten() for chunk in column.chunks]))


def attachment_to_arrow(values: NDArray[Any], row_count: int) -> pa.Array:
    """Return a column for an array that belongs to no row: the first list has all of it."""
    offsets = np.append(0, np.full(row_count, values.size))
    return lists_to_arrow(offsets, values.ravel())


def attachment_to_numpy(column: pa.ChunkedArray) -> NDArray[Any]:
    """Invert `attachment_to_arrow`, except for the shape."""
    return _concatenate_lists(column)


def require_rows(rows: NDArray[Any], row_count: int) -> NDArray[np.uint32]:
    """Return `rows`, read from a file, if they are valid. Compiled code checks no index."""
    if rows.dtype != np.uint32 or rows.ndim != 1 or rows.max(initial=0) >= row_count:
        raise ValueError(f"the rows must be uint32 values below {row_count:,}")
    return rows


def count_earlier_duplicates(keys: NDArray[Any]) -> NDArray[np.intp]:
    """Return, for each of `keys`, the number of equal ones before it."""
    order = np.argsort(keys, kind="stable")
    sorted_keys, counts = keys[order], np.empty_like(order)
    counts[order] = np.arange(len(keys)) - np.searchsorted(sorted_keys, sorted_keys)
    return counts
