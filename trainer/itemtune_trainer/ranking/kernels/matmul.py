"""Inner products of queries and items, computed in register tiles.

Every function computes a product as one chain of multiply-adds from the first column to the last,
so that equal vectors tie exactly.
"""

import math

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.ranking.matrices import Matrix
from itemtune_trainer.simd.compiler import jit_inline, jit_kernel
from itemtune_trainer.simd.memory import (
    allocate_aligned_zeros,
    assume_true,
    load_vector,
    store_vector,
)
from itemtune_trainer.simd.target import LANES, REGISTER_COUNT
from itemtune_trainer.simd.tiles import create_tile
from itemtune_trainer.simd.vector import (
    Vector,
    broadcast_scalar,
    create_empty_sum,
    fma,
    select_maximum,
)

_STRIP_VECTORS = REGISTER_COUNT // 8
"""With six queries, the sums fill three quarters of the registers."""
QUERY_GROUP_SIZE = 6
"""The number of queries that are multiplied together."""
STRIP_SIZE = LANES * _STRIP_VECTORS
"""The number of items that are multiplied together."""


def allocate_panel(item_count: int, width: int) -> Matrix:
    """Return a buffer for item vectors in access order: by strip, column, vector and lane."""
    strip_count = math.ceil(item_count / STRIP_SIZE)
    return allocate_aligned_zeros(strip_count, width, _STRIP_VECTORS, LANES)


def build_panel(items: Matrix) -> Matrix:
    """Return a new panel with the rows of `items`."""
    panel = allocate_panel(*items.shape)
    pack_panel(items, panel)
    return panel


def multiply_panel(vectors: Matrix, panel: Matrix) -> Matrix:
    """Return the product of each of `vectors` with each item of `panel`, including its padding."""
    products = np.empty((len(vectors) + QUERY_GROUP_SIZE, len(panel) * STRIP_SIZE), np.float32)
    _multiply_panel(vectors, np.arange(len(vectors)), panel, products)
    return products[: len(vectors)]


@jit_kernel
def pack_panel(items: Matrix, panel: Matrix) -> None:
    """Copy the rows of `items` into `panel`, repeating the last one to fill its strip."""
    for strip in range(len(panel)):
        for vector in range(_STRIP_VECTORS):
            first_item = strip * STRIP_SIZE + vector * LANES
            for column in range(items.shape[1]):
                for lane in range(LANES):
                    item = np.uintp(min(first_item + lane, len(items) - 1))
                    panel[strip, column, vector, lane] = items[item, column]


@jit_kernel
def multiply_group(
    queries: Matrix, group: NDArray[np.intp], panel: Matrix, products: Matrix
) -> None:
    """Write a row of `products` for each query index in `group`, with a column for each item.

    A partial group repeats its last query, so `products` must have `QUERY_GROUP_SIZE` rows.
    """
    assume_true(panel.shape[2] == _STRIP_VECTORS)
    assume_true(panel.shape[3] == LANES)
    for strip in range(len(panel)):
        sums = create_tile(create_empty_sum())
        for column in range(panel.shape[1]):
            for index in range(QUERY_GROUP_SIZE):
                factor = queries[np.uintp(group[min(index, len(group) - 1)]), column]
                for vector in range(_STRIP_VECTORS):
                    items = load_vector(panel, (strip, column, vector, 0))
                    cell = index * _STRIP_VECTORS + vector
                    sums[cell] = fma(items, factor, sums[cell])
        for index in range(QUERY_GROUP_SIZE):
            for vector in range(_STRIP_VECTORS):
                first_item = strip * STRIP_SIZE + vector * LANES
                store_vector(products, (index, first_item), sums[index * _STRIP_VECTORS + vector])


@jit_kernel
def _multiply_panel(
    vectors: Matrix, rows: NDArray[np.intp], panel: Matrix, products: Matrix
) -> None:
    for start in range(0, len(rows), QUERY_GROUP_SIZE):
        multiply_group(vectors, rows[start : start + QUERY_GROUP_SIZE], panel, products[start:])


def multiply_rows(vectors: Matrix, items: Matrix, rows: NDArray[np.uint32]) -> Matrix:
    """Return `vectors[q, v] · items[rows[q, r]]`, for each `q`, `v` and `r`."""
    panel = _allocate_small_panel(rows.shape[1], items.shape[1])
    shape = len(rows), vectors.shape[1] + QUERY_GROUP_SIZE, len(panel) * STRIP_SIZE
    products, buffer = np.empty(shape, np.float32), np.empty_like(items[rows[0]])
    _multiply_rows(vectors, np.arange(vectors.shape[1]), items, rows, buffer, panel, products)
    return products[:, : vectors.shape[1], : rows.shape[1]]


def _allocate_small_panel(item_count: int, width: int) -> Matrix:
    """Return a panel from the heap, as mapping a huge page would take longer than its one use."""
    strip_count = math.ceil(item_count / STRIP_SIZE)
    return np.empty((strip_count, width, _STRIP_VECTORS, LANES), np.float32)


@jit_kernel
def _multiply_rows(
    vectors: Matrix,
    vector_indices: NDArray[np.intp],
    items: Matrix,
    rows: NDArray[np.uint32],
    buffer: Matrix,
    panel: Matrix,
    products: Matrix,
) -> None:
    for query, query_rows in enumerate(rows):
        for index, row in enumerate(query_rows):
            source, destination = items[row], buffer[index]
            for column in range(len(source)):
                destination[column] = source[column]
        pack_panel(buffer, panel)
        _multiply_panel(vectors[query], vector_indices, panel, products[query])


def multiply_pairs(queries: Matrix, query_indices: NDArray[np.intp], items: Matrix) -> Matrix:
    """Return the product of `items[i]` and `queries[query_indices[i]]`, for each `i`."""
    products = np.empty((len(items), LANES), np.float32)
    _multiply_pairs(queries, query_indices, items, products)
    return products[:, 0]


@jit_kernel
def _multiply_pairs(
    queries: Matrix, query_indices: NDArray[np.intp], items: Matrix, products: Matrix
) -> None:
    for pair, query_index in enumerate(query_indices):
        total = broadcast_scalar(0.0)
        for column in range(items.shape[1]):
            total = fma(items[pair, column], queries[query_index, column], total)
        store_vector(products, (pair, 0), total)


@jit_inline
def find_lane_maxima(products: Matrix, size: int) -> Vector:
    """Return the maximum in each lane over the first `size` elements of `products`."""
    lane_maxima = load_vector(products, 0)
    for column in range(LANES, size, LANES):
        lane_maxima = select_maximum(lane_maxima, load_vector(products, column))
    return lane_maxima
