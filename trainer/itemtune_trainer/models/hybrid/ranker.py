"""The `Ranker` of a hybrid."""

from dataclasses import replace
from typing import Self, override

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from itemtune_trainer.data.arrays import iter_slices
from itemtune_trainer.data.pairs import NO_ITEM
from itemtune_trainer.models.hybrid.candidates import Retrieval, SourceSet
from itemtune_trainer.models.hybrid.reranker import Reranker
from itemtune_trainer.ranking.queries import QueryBatch
from itemtune_trainer.ranking.ranker import Ranker, Scoring, TopK

_MAX_BLOCK_CANDIDATES = 1 << 17
"""The provided candidates, of all queries together, whose features are in memory at once."""
_MAX_BLOCK_WIDTH = 4096


class HybridRanker(Ranker):
    """Reranks the candidates of `sources`. A scoring concerns only the embedding's own lists."""

    applies_exclusions = True

    def __init__(self, items: NDArray[np.uint32], sources: SourceSet, reranker: Reranker) -> None:
        super().__init__(items, sources.counts.event_counts)
        self._sources = sources
        self._reranker = reranker

    @classmethod
    def from_columns(cls, counts: NDArray[np.int64], columns: pa.Table, scoring: Scoring) -> Self:
        """Invert `to_columns`."""
        sources = SourceSet.from_columns(counts, columns, scoring)
        return cls(np.arange(len(counts), dtype=np.uint32), sources, Reranker.from_columns(columns))

    @override
    def to_columns(self, scoring: Scoring, min_depth: int) -> dict[str, pa.Array]:
        return self._sources.to_columns() | self._reranker.to_columns(len(self.items))

    @override
    def find_top_items(
        self, queries: QueryBatch, scoring: Scoring, k: int, candidates: NDArray[np.uint32] | None
    ) -> TopK:
        top_k = TopK.create_empty(len(queries), k)
        max_batch_size = _MAX_BLOCK_CANDIDATES // (1 if candidates is None else len(candidates) + 1)
        queries = queries.map_items(self.find_rows)
        for batch, retrieval in self._sources.iter_retrievals(queries, max_batch_size):
            if candidates is None:
                lists = self._rerank(retrieval, retrieval.merge_candidates(), k)
                self._fill_lists(lists, retrieval.queries.batch)
            else:
                rows = np.tile(self.find_rows(candidates), (len(retrieval.queries.batch), 1))
                rows[retrieval.queries.batch.find_excluded(rows)] = NO_ITEM
                lists = self._rerank(retrieval, rows, k)
            top_k.items[batch], top_k.scores[batch] = lists
        return top_k.map_rows(self.items)

    @override
    def get_input_vectors(self) -> NDArray[np.float32]:
        embedding = self._sources.embedding
        return embedding.ranker.get_input_vectors() if embedding else super().get_input_vectors()

    @override
    def get_index_vectors(self, scoring: Scoring, rows: slice) -> tuple[NDArray[np.float32], ...]:
        if embedding := self._sources.embedding:
            return embedding.ranker.get_index_vectors(scoring, rows)
        return super().get_index_vectors(scoring, rows)

    def _rerank(self, retrieval: Retrieval, rows: NDArray[np.uint32], k: int) -> TopK:
        scores = np.empty(rows.shape, np.float32)
        for block in iter_slices(rows.shape[1], _MAX_BLOCK_WIDTH):
            features = retrieval.compute_features(rows[:, block])
            scores[:, block] = self._reranker.compute_scores(features)
        return TopK.from_unsorted(rows, scores, k)

    def _fill_lists(self, lists: TopK, queries: QueryBatch) -> None:
        """Complete the short `lists` from the embedding, or else the counts, at lower scores."""
        indices = np.flatnonzero(lists.items[:, -1] == NO_ITEM)
        if not len(indices):
            return
        k, queries = lists.items.shape[1], queries[indices]
        items, scores = lists.items[indices], lists.scores[indices]
        fill = (self._sources.embedding or self._sources.counts).get_top_k(queries, k)
        listed_offsets = np.arange(len(indices) + 1) * k
        listed = replace(queries, excluded_offsets=listed_offsets, excluded_items=items.ravel())
        is_allowed = np.hstack([items != NO_ITEM, ~listed.find_excluded(fill.items)])

        lowest_scores = scores.min(axis=1, keepdims=True, initial=0, where=items != NO_ITEM)
        fill_scores = lowest_scores - np.arange(1, k + 1, dtype=np.float32)
        combined = TopK(np.hstack([items, fill.items]), np.hstack([scores, fill_scores]))
        lists.items[indices], lists.scores[indices] = combined.select_first(k, is_allowed)
