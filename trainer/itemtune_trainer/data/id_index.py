"""A hash index over an Arrow column of ids."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from itemtune_trainer.data.arrays import compute_offsets
from itemtune_trainer.data.pairs import NO_ITEM
from itemtune_trainer.data.sessions import convert_id
from itemtune_trainer.simd.compiler import jit_inline, jit_kernel

_FNV_OFFSET_BASIS, _FNV_PRIME = np.uint32(2166136261), np.uint32(16777619)


class _Strings(NamedTuple):
    """String `i` is `text[offsets[i]:offsets[i + 1]]`, in UTF-8."""

    offsets: NDArray[np.integer]
    text: NDArray[np.uint8]


class _HashTable(NamedTuple):
    """Each bucket is a linked list of rows, which ends with `NO_ITEM`."""

    first_rows: NDArray[np.uint32]
    next_rows: NDArray[np.uint32]


class IdIndex:
    """Finds the rows of ids, with 8 bytes for each id. A `dict` of `str` takes about 150."""

    def __init__(self, ids: pa.ChunkedArray) -> None:
        self._ids = _view_strings(ids.chunk(0) if ids.num_chunks == 1 else ids.combine_chunks())
        self._table = _HashTable(*np.full((2, len(ids) | 1), NO_ITEM, np.uint32))
        _insert_rows(self._table, self._ids)

    def find_rows(self, ids: Sequence[object]) -> NDArray[np.uint32]:
        """Return the row of each of `ids`, or `NO_ITEM`.

        Raises:
            InputError: An id is neither text nor an integer.
        """
        encoded_ids = _encode_ids(ids)
        offsets = compute_offsets(np.fromiter(map(len, encoded_ids), np.int64, len(ids)))
        keys = _Strings(offsets, np.frombuffer(b"".join(encoded_ids), np.uint8))
        rows = np.empty(len(ids), np.uint32)
        _find_rows(self._table, self._ids, keys, rows)
        return rows


def _view_strings(array: pa.Array) -> _Strings:
    offset_type: type[np.integer] = np.int32
    if array.type != pa.string():
        array, offset_type = array.cast(pa.large_string()), np.int64
    # Numba would compile the kernels again for writable buffers.
    offset_buffer, text_buffer = (memoryview(each).toreadonly() for each in array.buffers()[1:])
    offsets = np.frombuffer(offset_buffer, offset_type, array.offset + len(array) + 1)
    return _Strings(offsets[array.offset :], np.frombuffer(text_buffer, np.uint8))


def _encode_ids(ids: Sequence[Any]) -> list[bytes]:
    with suppress(TypeError, UnicodeError):  # fast path: all ids are valid strings
        return list(map(str.encode, ids))
    return [
        text.encode(errors="surrogatepass") if isinstance(text, str) else text
        for text in map(convert_id, ids)
    ]


@jit_kernel
def _insert_rows(table: _HashTable, ids: _Strings) -> None:
    for row in range(len(ids.offsets) - 1):
        bucket = _compute_hash(ids, row) % len(table.first_rows)
        table.next_rows[row], table.first_rows[bucket] = table.first_rows[bucket], row


@jit_kernel
def _find_rows(table: _HashTable, ids: _Strings, keys: _Strings, rows: NDArray[np.uint32]) -> None:
    for index in range(len(rows)):
        row = table.first_rows[_compute_hash(keys, index) % len(table.first_rows)]
        while row != NO_ITEM and not _are_equal(ids, row, keys, index):
            row = table.next_rows[row]
        rows[index] = row


@jit_inline
def _compute_hash(strings: _Strings, index: int) -> np.uint32:
    """Return the 32-bit FNV-1a hash of one string."""
    value = _FNV_OFFSET_BASIS
    for position in range(strings.offsets[index], strings.offsets[index + 1]):
        value = np.uint32((value ^ strings.text[position]) * _FNV_PRIME)
    return value


@jit_inline
def _are_equal(ids: _Strings, row: int, keys: _Strings, index: int) -> bool:
    id = ids.text[ids.offsets[row] : ids.offsets[row + 1]]
    key = keys.text[keys.offsets[index] : keys.offsets[index + 1]]
    length = 0
    while length < min(len(id), len(key)) and id[length] == key[length]:
        length += 1
    return length == len(id) == len(key)
