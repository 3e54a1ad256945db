"""A bounded min-heap for each query, which holds its best rows so far."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from itemtune_trainer.simd.compiler import jit_inline, jit_kernel


class Heaps(NamedTuple):
    """A matrix row for each query. An empty slot has row -1 and a score of minus infinity."""

    rows: NDArray[np.int32]
    scores: NDArray[Any]


def create_heaps(query_count: int, size: int, score_type: DTypeLike) -> Heaps:
    """Return `query_count` empty heaps with `size` slots each."""
    shape = (query_count, size)
    return Heaps(np.full(shape, -1, np.int32), np.full(shape, -np.inf, score_type))


def sort_heaps(heaps: Heaps) -> tuple[NDArray[np.uint32], NDArray[Any]]:
    """Sort each heap in place, best first, and return the rows (`NO_ITEM` if empty) and scores."""
    _sort_heaps(heaps)
    return heaps.rows.view(np.uint32), heaps.scores


@jit_kernel
def _sort_heaps(heaps: Heaps) -> None:
    for query in range(len(heaps.rows)):
        rows, scores = heaps.rows[query], heaps.scores[query]
        for size in range(len(rows) - 1, 0, -1):
            row, score = rows[size], scores[size]
            rows[size], scores[size] = rows[0], scores[0]
            _replace_root(rows[:size], scores, row, score)


@jit_inline
def push_if_better(heaps: Heaps, query: int, row: int, score: float) -> None:
    """Replace the worst entry in the heap of `query` by `row`, if `score` is better."""
    rows, scores = heaps.rows[query], heaps.scores[query]
    if _is_worse(scores[0], rows[0], score, row):
        _replace_root(rows, scores, row, score)


@jit_inline
def _replace_root(rows: NDArray[np.int32], scores: NDArray[Any], row: int, score: float) -> None:
    parent, child = 0, 1
    while child < len(rows):
        sibling = min(child + 1, len(rows) - 1)
        # Adding the comparison avoids an unpredictable branch.
        child += int(_is_worse(scores[sibling], rows[sibling], scores[child], rows[child]))
        if not _is_worse(scores[child], rows[child], score, row):
            break
        rows[parent], scores[parent] = rows[child], scores[child]
        parent, child = child, 2 * child + 1
    rows[parent], scores[parent] = row, score


@jit_inline
def _is_worse(score: float, row: int, other_score: float, other_row: int) -> bool:
    """Compare two entries. Ties go to the lower row, which is the more frequent item."""
    return (score < other_score) | ((score == other_score) & (row > other_row))
