"""The `Ranker` of a model with input and output vectors."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Self, override

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from itemtune_trainer.data.arrays import matrix_to_arrow, matrix_to_numpy
from itemtune_trainer.ranking.embeddings import Embeddings
from itemtune_trainer.ranking.exact_ranking import Targets, find_top_rows, rank_target_rows
from itemtune_trainer.ranking.queries import QueryBatch
from itemtune_trainer.ranking.query_vectors import WeightedQueries
from itemtune_trainer.ranking.ranker import Ranker, Scoring, TopK
from itemtune_trainer.ranking.scoring import Scorer, build_index_vectors
from itemtune_trainer.ranking.shortlists import Shortlister, rank_rows

MAX_UNBATCHED_QUERIES = 16
"""Up to this many queries, a shortlist for each takes less time than one block scan."""


class EmbeddingRanker(Ranker):
    """Ranks by the weighted sum of the vectors of a query's items.

    A scoring is the name of a similarity in `scoring.py`, a popularity weight and a decay.
    """

    def __init__(self, embeddings: Embeddings) -> None:
        super().__init__(embeddings.items, embeddings.counts)
        self.embeddings = embeddings
        self._scorers: dict[str, Scorer] = {}

    @classmethod
    def from_columns(cls, counts: NDArray[np.int64], columns: pa.Table) -> Self:
        """Invert `to_columns`."""
        inputs, outputs = matrix_to_numpy(columns["input"]), matrix_to_numpy(columns["output"])
        if inputs.shape != outputs.shape or {inputs.dtype, outputs.dtype} != {np.dtype(np.float32)}:
            raise ValueError("the columns input and output must hold float32 vectors of one size")
        return cls(Embeddings(np.arange(len(counts), dtype=np.uint32), counts, inputs, outputs))

    @override
    def find_top_items(
        self, queries: QueryBatch, scoring: Scoring, k: int, candidates: NDArray[np.uint32] | None
    ) -> TopK:
        name, weight, decay = unpack_scoring(scoring)
        scorer, weighted_queries = self._get_scorer(name), self._weigh_queries(queries, decay)
        rows = None if candidates is None else self.find_rows(candidates)
        if len(queries) > (MAX_UNBATCHED_QUERIES if rows is None else 1):
            return find_top_rows(scorer, weighted_queries, weight, k, rows).map_rows(self.items)
        top_k = TopK.create_empty(len(queries), k)
        for index, vector in enumerate(weighted_queries.sum_vectors(scorer.get_query_vectors)):
            shortlist = rows
            if shortlist is None:
                shortlist = self._get_shortlister(name, weight).find_shortlist(vector, k)
            top_k.items[index], top_k.scores[index] = rank_rows(
                scorer, vector, weight, k, shortlist
            )
        return top_k.map_rows(self.items)

    @override
    def compute_ranks(
        self,
        queries: QueryBatch,
        targets: NDArray[np.uint32],
        scorings: Sequence[Scoring],
        max_rank: int,
    ) -> NDArray[np.uint16]:
        """Counts the items that score at least as high, so ties count against the model."""
        ranks = np.zeros((len(scorings), len(queries)), np.uint16)
        is_excluded = queries.find_excluded(targets[:, None])[:, 0]
        indices = np.flatnonzero(self.is_known(targets) & ~is_excluded)
        if not len(indices):
            return ranks
        queries = queries[indices]
        target_rows = Targets(
            self.find_rows(targets[indices]),
            queries.excluded_offsets,
            self.find_rows(queries.excluded_items),
        )
        # One pass over the catalogue serves all popularity weights.
        passes: dict[tuple[str, float], dict[int, float]] = defaultdict(dict)
        for row, (name, weight, decay) in enumerate(map(unpack_scoring, scorings)):
            passes[name, decay][row] = weight
        for (name, decay), weights_by_row in passes.items():
            ranks[np.ix_(list(weights_by_row), indices)] = rank_target_rows(
                self._get_scorer(name),
                self._weigh_queries(queries, decay),
                target_rows,
                list(weights_by_row.values()),
                max_rank,
            )
        return ranks

    @override
    def to_columns(self, scoring: Scoring, min_depth: int) -> dict[str, pa.Array]:
        matrices = {"input": self.embeddings.inputs, "output": self.embeddings.outputs}
        return {name: matrix_to_arrow(matrix) for name, matrix in matrices.items()}

    @override
    def get_input_vectors(self) -> NDArray[np.float32]:
        return np.ascontiguousarray(self.embeddings.inputs)

    @override
    def get_index_vectors(self, scoring: Scoring, rows: slice) -> tuple[NDArray[np.float32], ...]:
        name, weight, _ = unpack_scoring(scoring)
        return build_index_vectors(self.embeddings, name, weight, rows)

    def _get_scorer(self, name: str) -> Scorer:
        return self._scorers.setdefault(name, Scorer(self.embeddings, name))

    def _get_shortlister(self, name: str, weight: float) -> Shortlister:
        return self._indexes.get_or_build(
            (Shortlister, name, weight), lambda: Shortlister(self._get_scorer(name), weight)
        )

    def _weigh_queries(self, queries: QueryBatch, decay: float) -> WeightedQueries:
        rows = self.find_rows(queries.items)
        return WeightedQueries(queries.offsets, rows, queries.compute_weights(decay))


def create_tiny_ranker() -> EmbeddingRanker:
    items, vectors = np.arange(2, dtype=np.uint32), np.ones((2, 1), np.float32)
    return EmbeddingRanker(Embeddings(items, np.ones(2, np.int64), vectors, vectors))


@cache
def warm_up_ranking() -> None:
    """Compile the ranking kernels, or load them from the cache."""
    ranker, scoring = create_tiny_ranker(), ("cosine", 0, 1)
    items, queries = ranker.items, QueryBatch.from_items(ranker.items)
    ranker.rank_targets(queries, items[::-1], [scoring], 1)
    for candidates in (None, items):  # by shortlists, and by a block scan
        ranker.get_top_k(queries, scoring, 1, candidates)


def unpack_scoring(scoring: Scoring) -> tuple[str, float, float]:
    """Return the similarity's name, the popularity weight and the decay."""
    name, popularity_weight, decay = scoring
    return str(name), float(popularity_weight), float(decay)
