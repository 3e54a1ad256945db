"""Ranking by an embedding's coordinates along a few axes."""

from typing import override

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.data.arrays import iter_slices
from itemtune_trainer.ranking.embedding_ranker import MAX_UNBATCHED_QUERIES, EmbeddingRanker
from itemtune_trainer.ranking.kernels.matmul import build_panel, multiply_panel
from itemtune_trainer.ranking.matrices import Matrix
from itemtune_trainer.ranking.queries import QueryBatch
from itemtune_trainer.ranking.ranker import Scoring, TopK
from itemtune_trainer.ranking.scoring import RowSelection, Scorer

_BLOCK_ROWS = 1024


class ProjectedRanker(EmbeddingRanker):
    """Ranks by the vectors of `scorer` projected on `axes`, under any similarity's name."""

    def __init__(self, scorer: Scorer, axes: Matrix) -> None:
        super().__init__(scorer.embeddings)
        self._scorer = _ProjectedScorer(scorer, axes)

    @override
    def find_top_items(
        self, queries: QueryBatch, scoring: Scoring, k: int, candidates: NDArray[np.uint32] | None
    ) -> TopK:
        if len(queries) > MAX_UNBATCHED_QUERIES:  # only a block scan reads all of the vectors
            self._indexes.get_or_build("item_vectors", self._scorer.cache_item_vectors)
        return super().find_top_items(queries, scoring, k, candidates)

    @override
    def _get_scorer(self, name: str) -> Scorer:
        return self._scorer


class _ProjectedScorer(Scorer):
    def __init__(self, scorer: Scorer, axes: Matrix) -> None:
        super().__init__(scorer.embeddings, scorer.scoring)
        self._scorer, self._axis_count, self._panel = scorer, len(axes), build_panel(axes)
        self._item_vectors: Matrix | None = None

    @override
    def get_query_vectors(self, rows: RowSelection) -> Matrix:
        return self._project_vectors(self._scorer.get_query_vectors(rows))

    @override
    def get_item_vectors(self, rows: RowSelection) -> Matrix:
        if self._item_vectors is None:
            return self._project_vectors(self._scorer.get_item_vectors(rows))
        return self._item_vectors[rows]

    def cache_item_vectors(self) -> None:
        item_vectors = np.empty((len(self.embeddings.items), self._axis_count), np.float32)
        for rows in iter_slices(len(item_vectors), _BLOCK_ROWS):
            item_vectors[rows] = self.get_item_vectors(rows)
        self._item_vectors = item_vectors

    def _project_vectors(self, vectors: Matrix) -> Matrix:
        products = multiply_panel(np.require(vectors, np.float32, ["C", "W"]), self._panel)
        return products[:, : self._axis_count]
