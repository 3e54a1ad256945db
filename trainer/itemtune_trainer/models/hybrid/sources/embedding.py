"""The embedding, which generalises to the pairs that are too rare to count."""

from typing import Self, override

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from itemtune_trainer.data.arrays import attachment_to_arrow, attachment_to_numpy, iter_slices
from itemtune_trainer.models.hybrid.sources.base import Features, Source, SourceQueries
from itemtune_trainer.models.hybrid.sources.projection import ProjectedRanker
from itemtune_trainer.models.parameters import DEFAULT_DECAY
from itemtune_trainer.ranking.embedding_ranker import EmbeddingRanker, unpack_scoring
from itemtune_trainer.ranking.embeddings import Embeddings
from itemtune_trainer.ranking.kernels.matmul import multiply_rows
from itemtune_trainer.ranking.matrices import Matrix, compute_squared_norms
from itemtune_trainer.ranking.queries import QueryBatch
from itemtune_trainer.ranking.ranker import Scoring, TopK
from itemtune_trainer.ranking.scoring import Scorer

_CANDIDATE_COUNT = 64
_MAX_AXIS_COUNT = 96
"""Candidates are retrieved by this many principal components. Reading whole vectors would take
most of a query's time, and finds hardly more targets."""
_SAMPLE_SIZE = 8192
_BLOCK_ROWS = 1024


class EmbeddingSource(Source):
    """Proposes about the best items of `ranker` under `scoring`.

    Args:
        ranker: The embedding, whose items are its row indices.
        scoring: Its tuned scoring.
        axes: The principal axes of its item vectors, as rows.
    """

    def __init__(self, ranker: EmbeddingRanker, scoring: Scoring, axes: Matrix) -> None:
        self.ranker, self._scoring = ranker, scoring
        self._axes = axes
        name, popularity_weight, _ = unpack_scoring(scoring)
        self._retrieval_scoring = name, popularity_weight, DEFAULT_DECAY
        embeddings = ranker.embeddings
        self._retriever = ProjectedRanker(Scorer(embeddings, name), axes)
        squared_norms = [
            compute_squared_norms(embeddings.inputs[rows] + embeddings.outputs[rows])
            for rows in iter_slices(len(embeddings.items), _BLOCK_ROWS)
        ]
        self._inverse_norms = 1 / np.sqrt(np.concatenate(squared_norms).clip(1e-12))

    @classmethod
    def from_embeddings(cls, embeddings: Embeddings, scoring: Scoring) -> Self:
        rows = np.arange(len(embeddings.items), dtype=np.uint32)
        inputs, outputs = map(np.ascontiguousarray, (embeddings.inputs, embeddings.outputs))
        embeddings = Embeddings(rows, embeddings.counts, inputs, outputs)
        name, _, _ = unpack_scoring(scoring)
        sample = Scorer(embeddings, name).get_item_vectors(rows[:: 1 + len(rows) // _SAMPLE_SIZE])
        sample = sample - sample.mean(axis=0)
        _, eigenvectors = np.linalg.eigh(sample.T @ sample)
        axes = np.array(eigenvectors.T[-_MAX_AXIS_COUNT:], np.float32, order="C")
        return cls(EmbeddingRanker(embeddings), scoring, axes)

    @classmethod
    def from_columns(cls, counts: NDArray[np.int64], columns: pa.Table, scoring: Scoring) -> Self:
        ranker = EmbeddingRanker.from_columns(counts, columns)
        width = Scorer(ranker.embeddings, unpack_scoring(scoring)[0]).width
        return cls(ranker, scoring, attachment_to_numpy(columns["axes"]).reshape(-1, width))

    @override
    def to_columns(self) -> dict[str, pa.Array]:
        axes = attachment_to_arrow(self._axes, len(self.ranker.items))
        return self.ranker.to_columns(self._scoring, 0) | {"axes": axes}

    @override
    def find_candidates(self, queries: SourceQueries) -> TopK:
        batch = queries.retrieval_batch
        return self._retriever.get_top_k(batch, self._retrieval_scoring, _CANDIDATE_COUNT)

    def get_top_k(self, queries: QueryBatch, k: int) -> TopK:
        """Return the embedding's own, exact lists."""
        return self.ranker.get_top_k(queries, self._scoring, k)

    @override
    def compute_features(
        self, queries: SourceQueries, proposed: TopK, candidates: NDArray[np.uint32]
    ) -> list[Features]:
        """Return input·output both ways round, and the cosine of input + output."""
        inputs, outputs = self.ranker.embeddings.inputs, self.ranker.embeddings.outputs

        def get_vectors(rows: NDArray[np.uint32]) -> Matrix:
            vectors = inputs[rows], outputs[rows]
            return np.hstack([*vectors, np.add(*vectors) * self._inverse_norms[rows, None]])

        sums = queries.weighted.sum_vectors(get_vectors)
        query_count, set_count, _ = sums.shape
        parts = sums.reshape(query_count, set_count, 3, -1)
        query_inputs, query_outputs, query_units = parts.transpose(2, 0, 1, 3)
        forward = multiply_rows(np.hstack([query_inputs, query_units]), outputs, candidates)
        backward = multiply_rows(np.hstack([query_outputs, query_units]), inputs, candidates)
        cosines = (forward + backward)[:, set_count:] * self._inverse_norms[candidates][:, None]
        return [forward[:, :set_count], backward[:, :set_count], cosines]
