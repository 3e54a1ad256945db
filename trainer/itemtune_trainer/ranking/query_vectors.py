"""The vector of a query: the weighted sum of the query vectors of its items."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.data.arrays import compute_offsets, concatenate_ranges, iter_slices
from itemtune_trainer.ranking.matrices import Matrix
from itemtune_trainer.simd.compiler import jit_kernel

_MAX_CHUNK_ITEMS = 1 << 13
"""The query items whose vectors are in memory at once."""


class WeightedQueries(NamedTuple):
    """Query `q` has the rows of a model from `offsets[q]` up to `offsets[q + 1]`."""

    offsets: NDArray[np.int64]
    rows: NDArray[np.uint32]
    weights: NDArray[np.float64]
    """A weight for each of `rows`. The sums also take a matrix, with a column for each set."""

    @property
    def query_count(self) -> int:
        return len(self.offsets) - 1

    def take_queries(self, selection: slice | NDArray[np.intp]) -> Self:
        starts, ends = self.offsets[:-1][selection], self.offsets[1:][selection]
        positions = concatenate_ranges(starts, ends)
        offsets = compute_offsets(ends - starts)
        return type(self)(offsets, self.rows[positions], self.weights[positions])

    def remove_duplicates(self) -> tuple[Self, NDArray[np.intp]]:
        """Return the distinct queries, and the index of each query among them.

        Only one-item queries are compared, since longer ones are rarely equal.
        """
        if len(self.rows) > self.query_count or self.query_count == 1:
            return self, np.arange(self.query_count)
        _, indices, inverse = np.unique(self.rows, return_index=True, return_inverse=True)
        return self.take_queries(indices), inverse

    def sum_vectors(self, get_vectors: Callable[[NDArray[np.uint32]], Matrix]) -> Matrix:
        """Return each query's weighted sum of `get_vectors(rows)`. No query affects another's."""
        max_length = int((self.offsets[1:] - self.offsets[:-1]).max())
        parts = []
        for selection in iter_slices(self.query_count, _MAX_CHUNK_ITEMS // max_length):
            offsets = self.offsets[selection.start : selection.stop + 1]
            positions = slice(offsets[0], offsets[-1])
            vectors = np.require(get_vectors(self.rows[positions]), np.float32, ["C", "W"])
            weights = self.weights[positions].reshape(len(vectors), -1)
            sums = np.zeros((len(offsets) - 1, weights.shape[1], vectors.shape[1]), np.float32)
            _add_weighted(offsets - offsets[0], vectors, weights, sums)
            parts.append(sums)
        return np.concatenate(parts).reshape(self.query_count, *self.weights.shape[1:], -1)


@jit_kernel
def _add_weighted(
    offsets: NDArray[np.int64], vectors: Matrix, weights: NDArray[np.float64], sums: Matrix
) -> None:
    for query in range(len(sums)):
        for position in range(offsets[query], offsets[query + 1]):
            vector = vectors[position]
            for index in range(weights.shape[1]):
                total, weight = sums[query, index], np.float32(weights[position, index])
                for column in range(len(total)):
                    total[column] += weight * vector[column]
