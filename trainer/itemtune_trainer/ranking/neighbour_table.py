"""A sparse matrix of scores between items, and its products with queries."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from itemtune_trainer.data.arrays import lists_to_arrow, lists_to_numpy, require_rows
from itemtune_trainer.ranking.kernels.heaps import Heaps, create_heaps, push_if_better, sort_heaps
from itemtune_trainer.ranking.query_vectors import WeightedQueries
from itemtune_trainer.ranking.ranker import TopK
from itemtune_trainer.simd.compiler import jit_kernel

_MIN_WEIGHT = 1e-200
"""Smaller weights are skipped, so no product underflows and no touched row's sum is zero."""


class RowFilter(NamedTuple):
    """The rows eligible for a top-K list: allowed, and not excluded by its query."""

    is_allowed: NDArray[np.bool_]
    excluded_offsets: NDArray[np.int64]
    excluded_rows: NDArray[np.uint32]


class NeighbourTable(NamedTuple):
    """Row `r` has the neighbours from `offsets[r]` up to `offsets[r + 1]`, in no order."""

    offsets: NDArray[np.int64]
    neighbours: NDArray[np.uint32]
    scores: NDArray[np.float32]
    """All of them are positive."""

    @classmethod
    def create_identity(cls, row_count: int) -> Self:
        """Return the table in which each row is its own only neighbour, with score 1."""
        rows = np.arange(row_count, dtype=np.uint32)
        return cls(np.arange(row_count + 1), rows, np.ones(row_count, np.float32))

    @classmethod
    def from_columns(cls, columns: pa.Table, prefix: str) -> Self:
        """Invert `to_columns`."""
        offsets, neighbours = lists_to_numpy(columns[f"{prefix}followers"])
        _, scores = lists_to_numpy(columns[f"{prefix}scores"])
        if len(scores) != len(neighbours) or scores.dtype != np.float32:
            raise ValueError(f"the columns {prefix}* disagree")
        if not scores.min(initial=1) > 0:  # 0.1.0 padded its lists
            is_kept = scores > 0
            offsets = np.append(0, np.cumsum(is_kept))[offsets]
            neighbours, scores = neighbours[is_kept], scores[is_kept]
        return cls(offsets, require_rows(neighbours, len(columns)), scores)

    def to_columns(self, prefix: str) -> dict[str, pa.Array]:
        return {
            f"{prefix}followers": lists_to_arrow(self.offsets, self.neighbours),
            f"{prefix}scores": lists_to_arrow(self.offsets, self.scores),
        }

    def find_top_rows(
        self, queries: WeightedQueries, row_filter: RowFilter, fill_rows: NDArray[np.uint32], k: int
    ) -> TopK:
        """Return the `k` rows with the highest weighted sum of scores, for each query.

        Ties go to the lower row. The first of `fill_rows` complete a short list, with score 0.
        """
        row_count = len(self.offsets) - 1
        heaps = create_heaps(queries.query_count, k, np.float64)
        sums, touched_rows = np.zeros(row_count), np.empty(row_count + 1, np.uint32)
        _find_top_rows(self, queries, row_filter, fill_rows, sums, touched_rows, heaps)
        rows, scores = sort_heaps(heaps)
        return TopK(rows, np.where(np.isfinite(scores), scores.clip(0), scores).astype(np.float32))

    def sum_scores(
        self, queries: WeightedQueries, candidate_rows: NDArray[np.uint32]
    ) -> NDArray[np.float32]:
        """Return the weighted sums of scores, by query, set of weights and candidate.

        Args:
            queries: The queries, whose `weights` have a column for each set.
            candidate_rows: A matrix with the rows to score for each query, at most 65,535.
        """
        query_count, candidate_count = candidate_rows.shape
        sums = np.zeros((query_count, queries.weights.shape[1], candidate_count), np.float32)
        _sum_scores(self, queries, candidate_rows, np.zeros(len(self.offsets), np.uint16), sums)
        return sums


@jit_kernel
def _find_top_rows(
    table: NeighbourTable,
    queries: WeightedQueries,
    row_filter: RowFilter,
    fill_rows: NDArray[np.uint32],
    sums: NDArray[np.float64],
    touched_rows: NDArray[np.uint32],
    heaps: Heaps,
) -> None:
    is_allowed, excluded_offsets, all_excluded_rows = row_filter
    for query in range(len(heaps.rows)):
        excluded_rows = all_excluded_rows[excluded_offsets[query] : excluded_offsets[query + 1]]
        for row in excluded_rows:
            sums[row] = 1  # a row with a sum is never added to `touched_rows`
        touched_count = 0
        for position in range(queries.offsets[query], queries.offsets[query + 1]):
            row, weight = queries.rows[position], queries.weights[position]
            for entry in range(
                table.offsets[row], table.offsets[row + 1] if weight > _MIN_WEIGHT else 0
            ):
                neighbour = table.neighbours[entry]
                touched_rows[touched_count] = neighbour
                touched_count += int(sums[neighbour] == 0)  # avoids an unpredictable branch
                sums[neighbour] += weight * table.scores[entry]

        listed_count = 0
        for row in touched_rows[:touched_count]:
            if is_allowed[row]:
                push_if_better(heaps, query, row, sums[row])
                listed_count += 1
        for row in fill_rows:
            if listed_count >= heaps.rows.shape[1]:
                break
            if is_allowed[row] and sums[row] == 0:
                listed_count += 1
                push_if_better(heaps, query, row, -listed_count)  # keeps their order

        for row in touched_rows[:touched_count]:
            sums[row] = 0
        for row in excluded_rows:
            sums[row] = 0


@jit_kernel
def _sum_scores(
    table: NeighbourTable,
    queries: WeightedQueries,
    candidate_rows: NDArray[np.uint32],
    slots: NDArray[np.uint16],
    sums: NDArray[np.float32],
) -> None:
    """`slots` has 1 plus the index of each row among the current candidates, or 0."""
    for query, candidates in enumerate(candidate_rows):
        query_sums = sums[query]
        for index, row in enumerate(candidates):
            slots[row] = index + 1
        for position in range(queries.offsets[query], queries.offsets[query + 1]):
            row, weights = queries.rows[position], queries.weights[position]
            for entry in range(table.offsets[row], table.offsets[row + 1]):
                slot = slots[table.neighbours[entry]]
                if slot > 0:
                    for column in range(len(weights)):
                        query_sums[column, slot - 1] += weights[column] * table.scores[entry]
        for index, row in enumerate(candidates):  # only the last of equal candidates has a slot
            for column in range(len(query_sums)):
                query_sums[column, index] = query_sums[column, slots[row] - 1]
        for row in candidates:
            slots[row] = 0
