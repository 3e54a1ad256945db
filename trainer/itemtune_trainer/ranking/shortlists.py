"""Exact ranking for a single query: coarse scores select a few items, which are scored again.

A block scan recomputes the item vectors, and even reading them is most of a single query's time.
So they are cached as 8-bit integers, whose rounding error has a known bound.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.data.arrays import iter_slices
from itemtune_trainer.ranking.kernels.heaps import Heaps, create_heaps, push_if_better, sort_heaps
from itemtune_trainer.ranking.kernels.matmul import multiply_pairs
from itemtune_trainer.ranking.matrices import Matrix, sanitize_vectors
from itemtune_trainer.ranking.ranker import TopK
from itemtune_trainer.ranking.scoring import Scorer
from itemtune_trainer.simd.compiler import jit_inline, jit_kernel

_MAX_CODE = 127
_CODES_PER_VECTOR = 16
_STREAM_COUNT = 4
"""Reading distant rows side by side uses more of the memory bandwidth."""
_MAX_BATCH_FLOATS = 1 << 15
_RELATIVE_ERROR = 2.0**-22
"""The error of one float32 operation, with a margin."""


class _QuantizedItems(NamedTuple):
    """An item's vector is a common centre, plus its step times its codes, plus an error."""

    codes: NDArray[np.int8]
    steps: Matrix
    error_norms: Matrix
    """An upper bound on each error's norm, with a margin for float32 arithmetic."""
    biases: Matrix
    """Minus infinity for an invalid vector, and for the rows that pad the last stream."""


class _QuantizedQuery(NamedTuple):
    codes: NDArray[np.int16]
    step: float
    norm: float
    max_error: float
    """The most that its rounding changes a product with an item's codes."""


class Shortlister:
    """Caches the item vectors of `scorer`, and their biases for `popularity_weight`."""

    def __init__(self, scorer: Scorer, popularity_weight: float) -> None:
        item_count, width = len(scorer.embeddings.items), scorer.width
        row_count = item_count + -item_count % _STREAM_COUNT
        self._items = items = _QuantizedItems(
            np.zeros((row_count, width + -width % _CODES_PER_VECTOR), np.int8),
            *np.zeros((3, row_count), np.float32),
        )
        items.biases[item_count:] = -np.inf
        # Barely trained vectors share one large component. It adds the same to each score, and
        # would leave no bits for their differences.
        sample, _ = sanitize_vectors(scorer.get_item_vectors(slice(0, None, 1 + item_count // 256)))
        centre = np.sort(sample, axis=0)[len(sample) // 2]
        for rows in iter_slices(item_count, _MAX_BATCH_FLOATS // width):
            vectors, is_invalid = sanitize_vectors(scorer.get_item_vectors(rows))
            offsets = vectors - centre
            steps = items.steps[rows] = np.abs(offsets).max(axis=1).clip(1e-30) / _MAX_CODE
            rounded = items.codes[rows, :width] = np.rint(offsets / steps[:, None])
            magnitudes = _compute_norms(vectors) + _compute_norms(offsets)
            margins = (width + 8) * _RELATIVE_ERROR * magnitudes + 1e-37
            items.error_norms[rows] = _compute_norms(offsets - rounded * steps[:, None]) + margins
            [biases] = scorer.compute_biases(rows, [popularity_weight])
            items.biases[rows] = np.where(is_invalid, -np.inf, biases)
        max_bias = np.abs(items.biases).max(where=np.isfinite(items.biases), initial=0)
        self._bias_margin = 4 * _RELATIVE_ERROR * float(max_bias) + 1e-30

    def find_shortlist(self, vector: Matrix, k: int) -> NDArray[np.uint32]:
        """Return the valid rows whose highest possible score reaches the `k`th lowest possible."""
        vectors, [is_invalid] = sanitize_vectors(vector[None])
        if is_invalid:
            return np.empty(0, np.uint32)
        query = _quantize_query(vectors, self._items.codes.shape[1])
        # Only the first few pages of these are written, and so take memory.
        rows = np.empty(len(self._items.steps), np.uint32)
        upper_bounds = np.empty(len(rows))
        lower_bounds = create_heaps(1, k, np.float64)
        row_count = _select_rows(
            self._items, query, self._bias_margin, lower_bounds, rows, upper_bounds
        )
        return rows[:row_count].copy()


def rank_rows(
    scorer: Scorer, vector: Matrix, popularity_weight: float, k: int, rows: NDArray[np.uint32]
) -> TopK:
    """Return what a block scan of the distinct `rows` returns for `vector`, bit for bit."""
    vectors, [is_invalid_query] = sanitize_vectors(vector[None])
    heaps = create_heaps(1, k, np.float32)
    row_count = 0 if is_invalid_query else len(rows)
    for batch in iter_slices(row_count, _MAX_BATCH_FLOATS // scorer.width):
        item_vectors, is_invalid = sanitize_vectors(scorer.get_item_vectors(rows[batch]))
        products = multiply_pairs(vectors, np.zeros(len(item_vectors), np.intp), item_vectors)
        scores = products + scorer.compute_biases(rows[batch], [popularity_weight])[0]
        _push_rows(heaps, rows[batch][~is_invalid], scores[~is_invalid])
    return TopK(*sort_heaps(heaps))


def _quantize_query(vectors: Matrix, padded_width: int) -> _QuantizedQuery:
    """Round the only row of `vectors` so finely that a sum of products just fits 32 bits."""
    vector = vectors[0].astype(np.float64)
    max_code = min(2**15 - 1, (2**31 - 1) // (_MAX_CODE * padded_width))
    step = float(np.abs(vector).max()) / max_code or 1.0
    codes = np.zeros(padded_width, np.int16)
    codes[: len(vector)] = np.rint(vector / step)
    max_error = step / 2 * _MAX_CODE * len(vector)
    return _QuantizedQuery(codes, step, float(_compute_norms(vectors)[0]), max_error)


def _compute_norms(vectors: Matrix) -> NDArray[np.float64]:
    """Sum in float64, where the square of no float32 underflows."""
    norms: NDArray[np.float64] = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))
    return norms


@jit_kernel
def _push_rows(heaps: Heaps, rows: NDArray[np.uint32], scores: Matrix) -> None:
    for index, row in enumerate(rows):
        push_if_better(heaps, 0, row, scores[index])


@jit_kernel
def _select_rows(
    items: _QuantizedItems,
    query: _QuantizedQuery,
    bias_margin: float,
    lower_bounds: Heaps,
    rows: NDArray[np.uint32],
    upper_bounds: NDArray[np.float64],
) -> int:
    """Write the shortlist to the front of `rows`, and return its length."""
    threshold, row_count = -1e300, 0
    stream_length = len(items.codes) // _STREAM_COUNT
    for first_row in range(stream_length):
        products = _multiply_streams(items.codes, first_row, stream_length, query.codes)
        for stream in range(_STREAM_COUNT):
            row = first_row + stream * stream_length
            score = products[stream] * query.step * items.steps[row] + items.biases[row]
            error = query.norm * items.error_norms[row] + query.max_error * items.steps[row]
            if score + error >= threshold:
                rows[row_count], upper_bounds[row_count] = row, score + error
                row_count += 1
                push_if_better(lower_bounds, 0, row, score - error)
                threshold = max(threshold, lower_bounds.scores[0, 0] - bias_margin)
    kept_count = 0
    for index in range(row_count):
        rows[kept_count] = rows[index]
        kept_count += int(upper_bounds[index] >= threshold)
    return kept_count


@jit_inline
def _multiply_streams(
    codes: NDArray[np.int8], row: int, stride: int, query_codes: NDArray[np.int16]
) -> tuple[np.int32, ...]:
    """Return the products with a row of each stream. As int32, they use 16-bit multiply-adds."""
    codes0, codes1 = codes[row], codes[row + stride]
    codes2, codes3 = codes[row + 2 * stride], codes[row + 3 * stride]
    sum0 = sum1 = sum2 = sum3 = np.int32(0)
    for column in range(len(query_codes)):
        code = np.int32(query_codes[column])
        sum0 = np.int32(sum0 + np.int32(codes0[column]) * code)
        sum1 = np.int32(sum1 + np.int32(codes1[column]) * code)
        sum2 = np.int32(sum2 + np.int32(codes2[column]) * code)
        sum3 = np.int32(sum3 + np.int32(codes3[column]) * code)
    return sum0, sum1, sum2, sum3
