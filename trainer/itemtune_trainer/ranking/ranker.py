"""The interface of every trained model. Trials, baselines, exports and serving all rank by it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from itemtune_trainer.data.arrays import iter_slices, matrix_to_arrow
from itemtune_trainer.data.index_cache import IndexCache
from itemtune_trainer.data.pairs import NO_ITEM, find_indices
from itemtune_trainer.errors import InputError
from itemtune_trainer.ranking.queries import QueryBatch

type Scoring = tuple[int | float | str, ...]
"""The values of the parameters that need no retraining, in the order of their declaration."""

MIN_SAVED_DEPTH = 100
"""The length of the lists that a ranker saves, unless it has a saved form of its own."""

MAX_BATCH_CELLS = 1 << 20
"""The number of list entries that a batch of queries may have, which bounds its memory."""


class TopK(NamedTuple):
    """A row for each query, best item first, padded with `NO_ITEM` and minus infinity."""

    items: NDArray[np.uint32]
    scores: NDArray[np.float32]

    @classmethod
    def create_empty(cls, query_count: int, k: int) -> TopK:
        shape = query_count, k
        return cls(np.full(shape, NO_ITEM, np.uint32), np.full(shape, -np.inf, np.float32))

    @classmethod
    def from_unsorted(cls, items: NDArray[np.uint32], scores: NDArray[np.float32], k: int) -> TopK:
        """Return the `k` best of each row of `items`. Ties go to the lower index."""
        scores = np.where(items == NO_ITEM, np.float32(-np.inf), scores)
        order = np.arange(len(items))[:, None], np.lexsort((items, -scores))[:, :k]
        top_k = cls.create_empty(len(items), k)
        width = min(k, items.shape[1])
        top_k.items[:, :width], top_k.scores[:, :width] = items[order], scores[order]
        return top_k

    def map_rows(self, items: NDArray[np.uint32]) -> TopK:
        """Return these lists of indices into `items` as lists of those items."""
        mapped = np.where(self.items == NO_ITEM, self.items, items.take(self.items, mode="clip"))
        return TopK(mapped, self.scores)

    def select_first(self, k: int, is_allowed: NDArray[np.bool_]) -> TopK:
        """Return the first `k` allowed entries of each row."""
        rows, columns = np.nonzero(is_allowed)
        positions = np.cumsum(is_allowed, axis=1, dtype=np.int32)[rows, columns] - 1
        is_kept = positions < k
        rows, columns, positions = rows[is_kept], columns[is_kept], positions[is_kept]
        selected = TopK.create_empty(len(self.items), k)
        selected.items[rows, positions] = self.items[rows, columns]
        selected.scores[rows, positions] = self.scores[rows, columns]
        return selected


class Ranker(ABC):
    """A trained model. Items are indices into the item table that it was trained or saved with.

    Callers use `get_top_k` and `rank_targets`, which pass over the unknown items of a query. A
    subclass needs only `find_top_items`. It may override `compute_ranks` for speed, and
    `to_columns` to be saved as something other than precomputed lists.

    Args:
        items: The items that the model knows, most frequent first.
        counts: The number of training events of each of `items`.
    """

    applies_exclusions = False
    """Whether `find_top_items` omits the excluded items itself, so that lists need no filter."""

    def __init__(self, items: NDArray[np.uint32], counts: NDArray[np.int64]) -> None:
        self.items = items
        self.counts = counts
        self._indexes = IndexCache()

    @abstractmethod
    def find_top_items(
        self, queries: QueryBatch, scoring: Scoring, k: int, candidates: NDArray[np.uint32] | None
    ) -> TopK:
        """Return the `k` best items of each query.

        Args:
            queries: A result of `QueryBatch.select_known`, so the model knows all of its items.
            scoring: How to score the items.
            k: The length of each list.
            candidates: The only items that may be listed, all of them known, or None for all.
        """

    def compute_ranks(
        self,
        queries: QueryBatch,
        targets: NDArray[np.uint32],
        scorings: Sequence[Scoring],
        max_rank: int,
    ) -> NDArray[np.uint16]:
        """Implement `rank_targets`, for `queries` as `find_top_items` receives them."""
        ranks = np.zeros((len(scorings), len(queries)), np.uint16)
        for row, scoring in enumerate(scorings):
            for batch, top_k in self._iter_lists(queries, scoring, max_rank, None):
                is_target = (top_k.items == targets[batch, None]) & (top_k.items != NO_ITEM)
                ranks[row, batch] = np.where(is_target.any(axis=1), is_target.argmax(axis=1) + 1, 0)
        return ranks

    def get_top_k(
        self,
        queries: QueryBatch,
        scoring: Scoring,
        k: int,
        candidates: NDArray[np.uint32] | None = None,
    ) -> TopK:
        """Return the `k` best items that each query allows, of `candidates` or of all.

        A query without a known item gets an empty list.
        """
        indices, known_queries = queries.select_known(self.is_known)
        if candidates is not None:
            candidates = np.unique(candidates[self.is_known(candidates)])
        top_k = TopK.create_empty(len(queries), k)
        for batch, lists in self._iter_lists(known_queries, scoring, k, candidates):
            top_k.items[indices[batch]], top_k.scores[indices[batch]] = lists
        return top_k

    def rank_targets(
        self,
        queries: QueryBatch,
        targets: NDArray[np.uint32],
        scorings: Sequence[Scoring],
        max_rank: int,
    ) -> NDArray[np.uint16]:
        """Return the rank of each query's target, with a row for each of `scorings`.

        A rank is from 1 to `max_rank`, or 0 for a miss. An unknown or excluded target is a miss,
        and so is a query without a known item.
        """
        indices, known_queries = queries.select_known(self.is_known)
        ranks = np.zeros((len(scorings), len(queries)), np.uint16)
        if len(indices):
            ranks[:, indices] = self.compute_ranks(
                known_queries, targets[indices], scorings, max_rank
            )
        return ranks

    def _iter_lists(
        self, queries: QueryBatch, scoring: Scoring, k: int, candidates: NDArray[np.uint32] | None
    ) -> Iterator[tuple[slice | NDArray[np.intp], TopK]]:
        """Yield the indices of each batch of `queries`, and its lists without excluded items."""
        extra_counts = queries.excluded_counts * (not self.applies_exclusions)
        for selection in _iter_batches(queries, k, extra_counts):
            batch, depth = queries[selection], k + int(extra_counts[selection].max())
            top_k = self.find_top_items(batch, scoring, depth, candidates)
            if depth > k:
                top_k = top_k.select_first(k, ~batch.find_excluded(top_k.items))
            yield selection, top_k

    def to_columns(self, scoring: Scoring, min_depth: int) -> dict[str, pa.Array]:
        """Return the columns to save, which have a row for each of `items`.

        By default these are the lists of all one-item queries, with more than `min_depth` entries,
        which `PrecomputedRanker` serves.
        """
        depth = min(max(min_depth, MIN_SAVED_DEPTH) + 1, len(self.items))
        items, scores = self.get_top_k(QueryBatch.from_items(self.items, "none"), scoring, depth)
        return {
            "followers": matrix_to_arrow(self.find_rows(items)),
            "scores": matrix_to_arrow(scores),
        }

    def is_known(self, items: NDArray[np.uint32]) -> NDArray[np.bool_]:
        mask: NDArray[np.bool_] = self.find_rows(items) != NO_ITEM
        return mask

    def find_rows(self, items: NDArray[np.uint32]) -> NDArray[np.uint32]:
        """Return the index in `self.items` of each of `items`, or `NO_ITEM`."""
        rows_by_item = self._indexes.get_or_build("rows_by_item", self._build_rows_by_item)
        return rows_by_item[np.minimum(items, len(rows_by_item) - 1)]

    def _build_rows_by_item(self) -> NDArray[np.uint32]:
        """Return each item index's row. The last entry is `NO_ITEM`, for all larger indices."""
        item_indices = np.arange(int(self.items.max(initial=0)) + 2, dtype=np.uint32)
        return find_indices(self.items, item_indices).astype(np.uint32)  # -1 wraps to `NO_ITEM`

    def get_input_vectors(self) -> NDArray[np.float32]:
        """Return an embedding with a row for each of `items`, if the model has one."""
        raise InputError(NO_VECTORS_MESSAGE)

    def get_index_vectors(self, scoring: Scoring, rows: slice) -> tuple[NDArray[np.float32], ...]:
        """Return the query and item vectors whose inner product is the score, if there are any."""
        raise InputError(NO_VECTORS_MESSAGE)


def _iter_batches(
    queries: QueryBatch, k: int, extra_counts: NDArray[np.int64]
) -> Iterator[slice | NDArray[np.intp]]:
    """Yield batches whose lists, of `k` plus `extra_counts` items, have similar lengths."""
    if len(queries) == 1:
        yield slice(0, 1)
        return
    size_classes = np.frexp(extra_counts // k)[1]
    for size_class in np.unique(size_classes):
        indices = np.flatnonzero(size_classes == size_class)
        indices = indices[np.argsort(queries.last_items[indices])]  # equal queries share work
        max_depth = k + int(extra_counts[indices].max())
        yield from (
            indices[part] for part in iter_slices(len(indices), MAX_BATCH_CELLS // max_depth)
        )


NO_VECTORS_MESSAGE = "This model has no vectors. Export its top-K table."
