"""Query-independent features of an item: its frequency, recency and repeat rate."""

from typing import Self, override

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from itemtune_trainer.data.arrays import matrix_to_arrow, matrix_to_numpy
from itemtune_trainer.data.event_sequence import RECENT_FRACTION, EventSequence
from itemtune_trainer.models.cooccurrence.occurrences import find_first_occurrences
from itemtune_trainer.models.hybrid.sources.base import (
    Features,
    Source,
    SourceQueries,
    repeat_for_candidates,
    take_item_features,
)
from itemtune_trainer.ranking.matrices import Matrix
from itemtune_trainer.ranking.ranker import TopK

_CANDIDATE_COUNT = 16
_LOG_COUNT, _REPEAT_RATE, _LOG_RECENT_COUNT = range(3)
_PRIOR_EVENT_COUNT = 3
"""A rate is smoothed by this many events at the mean rate."""


class PopularitySource(Source):
    """Proposes the items with the highest recency-weighted counts.

    Args:
        statistics: A row of features for each item.
    """

    def __init__(self, statistics: Matrix) -> None:
        self._statistics = statistics
        order = np.argsort(-statistics[:, _LOG_RECENT_COUNT], kind="stable")
        self._recent_rows = order[:_CANDIDATE_COUNT].astype(np.uint32)

    @classmethod
    def from_events(cls, events: EventSequence) -> Self:
        counts = np.bincount(events.rows)

        def compute_log_rate(values: NDArray[np.floating] | NDArray[np.bool_]) -> Matrix:
            prior = _PRIOR_EVENT_COUNT * max(float(values.mean()), 1e-3)
            return np.asarray(
                np.log(events.count_rows(values) + prior) - np.log(counts + _PRIOR_EVENT_COUNT)
            )

        recency = np.exp(events.ages / -RECENT_FRACTION)
        min_ages, max_ages = np.ones(len(counts), np.float32), np.zeros(len(counts), np.float32)
        np.minimum.at(min_ages, events.rows, events.ages)
        np.maximum.at(max_ages, events.rows, events.ages)
        columns = [
            np.log(counts),
            compute_log_rate(~find_first_occurrences(events, events.sessions)),
            np.log1p(events.count_rows(recency)),
            np.log1p(events.count_rows(recency**5)),
            compute_log_rate(recency),
            compute_log_rate(np.diff(events.sessions, append=-1) != 0),  # it ends its session
            np.log(min_ages + 0.001),
            np.log(max_ages + 0.001),
        ]
        return cls(np.stack(columns, axis=1, dtype=np.float32))

    @classmethod
    def from_columns(cls, columns: pa.Table) -> Self:
        return cls(matrix_to_numpy(columns["statistics"]))

    @override
    def to_columns(self) -> dict[str, pa.Array]:
        return {"statistics": matrix_to_arrow(self._statistics)}

    @override
    def find_candidates(self, queries: SourceQueries) -> TopK:
        rows = np.tile(self._recent_rows, (len(queries.batch), 1))
        return TopK(rows, np.zeros(rows.shape, np.float32))

    @override
    def compute_features(
        self, queries: SourceQueries, proposed: TopK, candidates: NDArray[np.uint32]
    ) -> list[Features]:
        query_statistics = self._statistics[queries.batch.items]
        return [
            take_item_features(self._statistics, candidates),
            *(
                repeat_for_candidates(queries.average_over_items(values), candidates)
                for values in query_statistics.T[[_LOG_COUNT, _REPEAT_RATE]]
            ),
        ]
