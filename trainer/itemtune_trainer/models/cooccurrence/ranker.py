"""Ranking by co-occurrence counts."""

from abc import abstractmethod
from functools import cache, cached_property
from typing import Any, NamedTuple, Self, override

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from itemtune_trainer.data.arrays import require_rows, to_arrow
from itemtune_trainer.data.corpus import Corpus
from itemtune_trainer.data.corpus_statistics import get_corpus_statistics
from itemtune_trainer.data.event_sequence import EventSequence
from itemtune_trainer.data.sessions import build_corpus
from itemtune_trainer.models.cooccurrence.counting import NeighbourCounter
from itemtune_trainer.models.cooccurrence.rules import RULES, Rule
from itemtune_trainer.ranking.neighbour_table import NeighbourTable, RowFilter
from itemtune_trainer.ranking.queries import QueryBatch
from itemtune_trainer.ranking.query_vectors import WeightedQueries
from itemtune_trainer.ranking.ranker import Ranker, Scoring, TopK

MIN_TABLE_DEPTH = 256
"""The number of neighbours kept for each item, unless `k + 1` is larger."""
_COUNT_SMOOTHING = 5


def compute_row_factors(rule: Rule, counts: NDArray[Any]) -> NDArray[np.float64]:
    """Return a factor for query items with `counts`, without which frequent ones would dominate."""
    return np.ones(len(counts)) if rule.weighting == "cosine" else 1 / (counts + _COUNT_SMOOTHING)


class NeighbourRanker(Ranker):
    """Scores an item by the weighted sum of its scores as a neighbour of the query's items.

    A scoring is the name of a rule, and a decay. Ties go to the more frequent item, and then to the
    one that occurs first in training. Popular items, with score 0, fill a short list.
    """

    applies_exclusions = True

    @abstractmethod
    def _get_table(self, rule: Rule, depth: int, rows: NDArray[np.uint32]) -> NeighbourTable:
        """Return a table that has the neighbours of at least `rows`."""

    @abstractmethod
    def _get_fill_rows(self, rule: Rule) -> NDArray[np.uint32]: ...

    @override
    def find_top_items(
        self, queries: QueryBatch, scoring: Scoring, k: int, candidates: NDArray[np.uint32] | None
    ) -> TopK:
        rule, decay = RULES[str(scoring[0])], float(scoring[1])
        rows = self.find_rows(queries.items)
        weights = queries.compute_weights(decay, compute_row_factors(rule, self.counts[rows]))

        is_allowed = np.full(len(self.items), candidates is None)
        if candidates is not None:
            is_allowed[self.find_rows(candidates)] = True
        excluded_rows = self.find_rows(queries.excluded_items)
        top_k = self._get_table(rule, max(k + 1, MIN_TABLE_DEPTH), rows).find_top_rows(
            WeightedQueries(queries.offsets, rows, weights),
            RowFilter(is_allowed, queries.excluded_offsets, excluded_rows),
            self._get_fill_rows(rule),
            k,
        )
        return top_k.map_rows(self.items)

    @override
    def to_columns(self, scoring: Scoring, min_depth: int) -> dict[str, pa.Array]:
        rule, rows = RULES[str(scoring[0])], np.arange(len(self.items), dtype=np.uint32)
        table = self._get_table(rule, max(min_depth + 1, MIN_TABLE_DEPTH), rows)
        return table.to_columns("") | {"fill_rows": to_arrow(self._get_fill_rows(rule))}


class _CachedTable(NamedTuple):
    rule: Rule
    depth: int
    has_row: NDArray[np.bool_]
    table: NeighbourTable


class CountingRanker(NeighbourRanker):
    """Counts in `corpus` under any rule, and only for the items that are queried."""

    def __init__(self, corpus: Corpus) -> None:
        statistics = get_corpus_statistics(corpus)
        super().__init__(statistics.items, statistics.counts)
        self._events = EventSequence.from_corpus(corpus, self.items)
        self._counter = NeighbourCounter(self._events)
        self._cached: _CachedTable | None = None

    @override
    def _get_table(self, rule: Rule, depth: int, rows: NDArray[np.uint32]) -> NeighbourTable:
        cached = self._cached
        if not cached or (cached.rule, cached.depth) != (rule, depth):
            cached = None
        if not cached or not cached.has_row[rows].all():
            has_row = np.zeros(len(self.items), bool)
            has_row[rows] = True
            table = self._counter.build_table(rule, depth, np.flatnonzero(has_row))
            cached = self._cached = _CachedTable(rule, depth, has_row, table)
        return cached.table

    @override
    def _get_fill_rows(self, rule: Rule) -> NDArray[np.uint32]:
        if rule.fill == "recent":
            return self._recent_rows
        return np.arange(len(self.items), dtype=np.uint32)

    @cached_property
    def _recent_rows(self) -> NDArray[np.uint32]:
        return self._events.sort_by_recent_count()


class SavedNeighbourRanker(NeighbourRanker):
    """Serves the table of the one rule that it was saved with."""

    def __init__(
        self, counts: NDArray[np.int64], table: NeighbourTable, fill_rows: NDArray[np.uint32]
    ) -> None:
        super().__init__(np.arange(len(counts), dtype=np.uint32), counts)
        self._table, self._fill_rows = table, fill_rows

    @classmethod
    def from_columns(cls, counts: NDArray[np.int64], columns: pa.Table) -> Self:
        """Invert `to_columns`."""
        fill_rows = np.arange(len(counts), dtype=np.uint32)
        if "fill_rows" in columns.column_names:  # 0.1.0 always filled by popularity
            fill_rows = require_rows(np.array(columns["fill_rows"]), len(counts))
        return cls(counts, NeighbourTable.from_columns(columns, ""), fill_rows)

    @override
    def _get_table(self, rule: Rule, depth: int, rows: NDArray[np.uint32]) -> NeighbourTable:
        return self._table

    @override
    def _get_fill_rows(self, rule: Rule) -> NDArray[np.uint32]:
        return self._fill_rows


@cache
def warm_up_counting() -> None:
    """Compile the counting kernels, or load them from the cache."""
    ranker = CountingRanker(build_corpus([["a", "b"]]))
    ranker.get_top_k(QueryBatch.from_items(ranker.items), ("item_knn", 1), 1)
