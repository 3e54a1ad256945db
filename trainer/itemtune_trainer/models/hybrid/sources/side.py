"""Side information, such as artists, which relates the items that are too rare to count."""

from dataclasses import replace
from typing import Self, override

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from itemtune_trainer.data.arrays import (
    compute_offsets,
    count_earlier_duplicates,
    require_rows,
    to_arrow,
)
from itemtune_trainer.data.event_sequence import EventSequence
from itemtune_trainer.models.cooccurrence.counting import NeighbourCounter
from itemtune_trainer.models.cooccurrence.ranker import compute_row_factors
from itemtune_trainer.models.hybrid.parameters import TABLE_DEPTH
from itemtune_trainer.models.hybrid.sources.base import (
    Features,
    Source,
    SourceQueries,
    take_item_features,
    to_log_scale,
)
from itemtune_trainer.models.hybrid.sources.counts import NEARBY_RULE
from itemtune_trainer.models.parameters import DEFAULT_DECAY
from itemtune_trainer.ranking.neighbour_table import NeighbourTable, RowFilter
from itemtune_trainer.ranking.query_vectors import WeightedQueries
from itemtune_trainer.ranking.ranker import TopK

_CANDIDATE_COUNT = 32


class SideSource(Source):
    """Proposes the most frequent items that have the side values of the query's items.

    A side value is identified by the row of its most frequent item, so its tables have the shape of
    the items' tables. An item without a value is a value of its own.

    Args:
        counts: The number of events of each item.
        values: The side value of each item.
        neighbours: The side values that occur near each.
    """

    def __init__(
        self, counts: NDArray[np.int64], values: NDArray[np.uint32], neighbours: NeighbourTable
    ) -> None:
        self._values = values
        self._neighbours = neighbours
        self._value_counts = np.bincount(values, counts, len(values))
        fractions = (counts / self._value_counts[values]).astype(np.float32)
        self._item_features = np.log(fractions)[:, None]
        self._members = _build_member_table(values, fractions)
        self._identity = NeighbourTable.create_identity(len(values))
        self._is_allowed = np.ones(len(values), bool)

    @classmethod
    def from_events(cls, events: EventSequence, side_indices: NDArray[np.int32]) -> Self:
        """Return the source for `side_indices`, which has -1 for an item without a value."""
        _, first_rows, inverse = np.unique(side_indices, return_index=True, return_inverse=True)
        rows = np.arange(len(side_indices))
        values = np.where(side_indices < 0, rows, first_rows[inverse]).astype(np.uint32)
        counter = NeighbourCounter(replace(events, rows=values[events.rows]))
        return cls(np.bincount(events.rows), values, counter.build_table(NEARBY_RULE, TABLE_DEPTH))

    @classmethod
    def from_columns(cls, counts: NDArray[np.int64], columns: pa.Table) -> Self:
        neighbours = NeighbourTable.from_columns(columns, "side_")
        return cls(counts, require_rows(np.array(columns["side_value"]), len(counts)), neighbours)

    @override
    def to_columns(self) -> dict[str, pa.Array]:
        return {"side_value": to_arrow(self._values)} | self._neighbours.to_columns("side_")

    @override
    def find_candidates(self, queries: SourceQueries) -> TopK:
        batch = queries.retrieval_batch
        weights = batch.compute_weights(DEFAULT_DECAY)
        return self._members.find_top_rows(
            WeightedQueries(batch.offsets, self._values[batch.items], weights),
            RowFilter(self._is_allowed, batch.excluded_offsets, batch.excluded_items),
            np.empty(0, np.uint32),
            _CANDIDATE_COUNT,
        )

    @override
    def compute_features(
        self, queries: SourceQueries, proposed: TopK, candidates: NDArray[np.uint32]
    ) -> list[Features]:
        weighted = queries.weighted._replace(rows=self._values[queries.weighted.rows])
        factors = compute_row_factors(NEARBY_RULE, self._value_counts[weighted.rows])
        normalized = weighted._replace(weights=weighted.weights * factors[:, None])
        candidate_values = self._values[candidates]
        return [
            to_log_scale(self._identity.sum_scores(weighted, candidate_values)),
            to_log_scale(self._neighbours.sum_scores(normalized, candidate_values)),
            take_item_features(self._item_features, candidates),
        ]


def _build_member_table(
    values: NDArray[np.uint32], fractions: NDArray[np.float32]
) -> NeighbourTable:
    """Return each side value's most frequent items, scored by their `fractions` of its events."""
    rows = np.flatnonzero(count_earlier_duplicates(values) < TABLE_DEPTH)
    rows = rows[np.argsort(values[rows], kind="stable")]
    offsets = compute_offsets(np.bincount(values[rows], minlength=len(values)))
    return NeighbourTable(offsets, rows.astype(np.uint32), fractions[rows])
