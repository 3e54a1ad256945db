"""Co-occurrence counts, which know the frequent pairs exactly."""

from typing import Self, override

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from itemtune_trainer.data.event_sequence import EventSequence
from itemtune_trainer.data.pairs import NO_ITEM
from itemtune_trainer.models.cooccurrence.counting import NeighbourCounter
from itemtune_trainer.models.cooccurrence.ranker import compute_row_factors
from itemtune_trainer.models.cooccurrence.rules import RULES, Rule
from itemtune_trainer.models.hybrid.parameters import TABLE_DEPTH, WINDOW
from itemtune_trainer.models.hybrid.sources.base import (
    Features,
    Source,
    SourceQueries,
    to_log_scale,
)
from itemtune_trainer.models.parameters import DEFAULT_DECAY
from itemtune_trainer.ranking.neighbour_table import NeighbourTable, RowFilter
from itemtune_trainer.ranking.queries import QueryBatch
from itemtune_trainer.ranking.query_vectors import WeightedQueries
from itemtune_trainer.ranking.ranker import TopK

_CANDIDATE_COUNT = 100
_HOP_COUNT = 32
"""The best candidates whose own neighbours are a feature. It reaches pairs that never co-occur."""

NEARBY_RULE = Rule(WINDOW, WINDOW, distance_exponent=0.5)
_SESSION_RULES = {
    "nearby": NEARBY_RULE,
    "session": Rule(WINDOW, WINDOW, 0, "session", "inverse_length"),
}
_ORDERED_RULES = _SESSION_RULES | {
    "next": RULES["next_item"],
    "after": RULES["sequential_rules"],
    "before": Rule(5, 0),
    "cosine": Rule(WINDOW, WINDOW, 0, "session", "cosine"),
}
_UNORDERED_RULES = _SESSION_RULES | {
    "basket": Rule(100, 100, 0, "basket", "inverse_length"),
    "basket_cosine": Rule(100, 100, 0, "basket", "cosine"),
}
_ALL_RULES = _ORDERED_RULES | _UNORDERED_RULES


class CountSource(Source):
    """Proposes the items that occur most often near the query's.

    Args:
        counts: The number of events of each item.
        tables: The table of each rule, by its name.
    """

    def __init__(self, counts: NDArray[np.int64], tables: dict[str, NeighbourTable]) -> None:
        self.event_counts = counts
        self._tables = tables
        self._rows = np.arange(len(counts), dtype=np.uint32)
        self._is_allowed = np.ones(len(counts), bool)

    @classmethod
    def from_events(cls, events: EventSequence, is_unordered: bool) -> Self:
        counter = NeighbourCounter(events)
        rules = _UNORDERED_RULES if is_unordered else _ORDERED_RULES
        tables = {name: counter.build_table(rule, TABLE_DEPTH) for name, rule in rules.items()}
        return cls(np.bincount(events.rows), tables)

    @classmethod
    def from_columns(cls, counts: NDArray[np.int64], columns: pa.Table) -> Self:
        names = [name for name in _ALL_RULES if f"{name}_scores" in columns.column_names]
        tables = {name: NeighbourTable.from_columns(columns, f"{name}_") for name in names}
        return cls(counts, tables)

    @override
    def to_columns(self) -> dict[str, pa.Array]:
        return {
            column_name: column
            for name, table in self._tables.items()
            for column_name, column in table.to_columns(f"{name}_").items()
        }

    @override
    def find_candidates(self, queries: SourceQueries) -> TopK:
        return self.get_top_k(queries.retrieval_batch, _CANDIDATE_COUNT)

    def get_top_k(self, queries: QueryBatch, k: int) -> TopK:
        factors = compute_row_factors(NEARBY_RULE, self.event_counts[queries.items])
        weights = queries.compute_weights(DEFAULT_DECAY) * factors
        return self._tables["nearby"].find_top_rows(
            WeightedQueries(queries.offsets, queries.items, weights),
            RowFilter(self._is_allowed, queries.excluded_offsets, queries.excluded_items),
            self._rows,
            k,
        )

    @override
    def compute_features(
        self, queries: SourceQueries, proposed: TopK, candidates: NDArray[np.uint32]
    ) -> list[Features]:
        hop_rows, hop_scores = (matrix[:, :_HOP_COUNT].ravel() for matrix in proposed)
        hops = WeightedQueries(
            np.arange(len(candidates) + 1) * _HOP_COUNT,
            np.where(hop_rows == NO_ITEM, 0, hop_rows),
            hop_scores.clip(0).astype(np.float64)[:, None],
        )
        inputs = [(name, queries.weighted) for name in self._tables] + [("session", hops)]
        return [
            to_log_scale(
                self._tables[name].sum_scores(
                    self._scale_weights(weighted, _ALL_RULES[name]), candidates
                )
            )
            for name, weighted in inputs
        ]

    def _scale_weights(self, queries: WeightedQueries, rule: Rule) -> WeightedQueries:
        factors = compute_row_factors(rule, self.event_counts[queries.rows])
        return queries._replace(weights=queries.weights * factors[:, None])
