"""The interface of a source. All items are rows of the hybrid's catalogue."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from itemtune_trainer.ranking.queries import QueryBatch
from itemtune_trainer.ranking.query_vectors import WeightedQueries
from itemtune_trainer.ranking.ranker import TopK

type Features = NDArray[np.float32]
"""Values by query, feature and candidate."""


@dataclass(frozen=True, eq=False)
class SourceQueries:
    batch: QueryBatch
    decays: tuple[float, ...]
    """Each gives a set of weights, and so of features."""

    @cached_property
    def weighted(self) -> WeightedQueries:
        """The queries with a column of weights for each of `decays`."""
        weights = np.stack([self.batch.compute_weights(decay) for decay in self.decays], axis=1)
        return WeightedQueries(self.batch.offsets, self.batch.items, weights)

    @cached_property
    def retrieval_batch(self) -> QueryBatch:
        """The queries, each excluding only its own items, which `QuerySource` proposes.

        What a caller excludes thus changes neither the other candidates nor their scores.
        """
        batch = self.batch
        return replace(batch, excluded_offsets=batch.offsets, excluded_items=batch.items)

    def average_over_items(self, values: NDArray[np.float32]) -> NDArray[np.float64]:
        """Return each query's weighted mean of `values`, which has one for each of its items."""
        return np.add.reduceat(values * self.weighted.weights[:, 0], self.batch.offsets[:-1])


class Source(ABC):
    """Proposes candidates, and describes any candidate. No feature depends on another candidate."""

    @abstractmethod
    def find_candidates(self, queries: SourceQueries) -> TopK:
        """Return the rows that this source proposes for each query, best first."""

    @abstractmethod
    def compute_features(
        self, queries: SourceQueries, proposed: TopK, candidates: NDArray[np.uint32]
    ) -> list[Features]:
        """Return features of `candidates`, on scales that suit a linear model.

        Args:
            queries: The queries.
            proposed: The result of `find_candidates`.
            candidates: A matrix with the rows to describe for each query.
        """

    def to_columns(self) -> dict[str, pa.Array]:
        """Return the columns that the constructor's arguments are saved in."""
        return {}


def repeat_for_candidates(values: NDArray[np.floating], candidates: NDArray[np.uint32]) -> Features:
    """Return a feature of each query as one of each of its candidates."""
    return values.astype(np.float32)[:, None, None].repeat(candidates.shape[1], axis=2)


def take_item_features(values: NDArray[np.float32], candidates: NDArray[np.uint32]) -> Features:
    """Return the features of `candidates`, from `values`, which has a row for each item."""
    return values[candidates].transpose(0, 2, 1)


def to_log_scale(rates: Features) -> Features:
    """Return the logarithm of `rates`, shifted so that a rate of zero gives zero."""
    return np.log(rates * np.float32(10_000) + np.float32(1))  # far faster than `log1p`
