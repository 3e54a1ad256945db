"""The events of a corpus as flat arrays, for counting."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.data.arrays import concatenate_ranges
from itemtune_trainer.data.corpus import Corpus
from itemtune_trainer.data.pairs import NO_ITEM, find_indices

RECENT_FRACTION = 0.1


@dataclass(frozen=True, eq=False)
class EventSequence:
    """Each array has an element for each event, session by session."""

    row_count: int
    rows: NDArray[np.uint32]
    """The index of the event's item in a model's items."""
    sessions: NDArray[np.int32]
    baskets: NDArray[np.int32]
    """An index that the tied events of a session share."""
    ages: NDArray[np.float32]
    """The fraction of all events that are later: by date, or else by their order in the corpus."""

    @classmethod
    def from_corpus(cls, corpus: Corpus, items: NDArray[np.uint32]) -> Self:
        """Return the events of `corpus`, other than those whose item is not in `items`."""
        events, is_tied, dates = [], [], []
        for shard in corpus.shards:
            positions = concatenate_ranges(shard.starts, shard.ends)
            events.append(shard.events[positions])
            is_tied.append(shard.find_tied_events()[positions])
            if corpus.has_dates:
                dates.append(shard.dates[positions])
        rows = find_indices(items, np.concatenate(events)).view(np.uint32)
        lengths = np.concatenate([shard.lengths for shard in corpus.shards])
        sessions = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        baskets = np.cumsum(~np.concatenate(is_tied), dtype=np.int32)
        later_counts = np.arange(len(rows))[::-1]
        if dates:
            _, date_indices, counts = np.unique(
                np.concatenate(dates), return_inverse=True, return_counts=True
            )
            later_counts = (len(rows) - np.cumsum(counts))[date_indices]
        ages = (later_counts / len(rows)).astype(np.float32)
        is_known = rows != NO_ITEM
        return cls(
            len(items), rows[is_known], sessions[is_known], baskets[is_known], ages[is_known]
        )

    def count_rows(self, weights: NDArray[np.floating] | NDArray[np.bool_]) -> NDArray[np.float64]:
        """Return, for each row, the sum of `weights` over its events."""
        return np.bincount(self.rows, weights, self.row_count).astype(np.float64)

    def sort_by_recent_count(self) -> NDArray[np.uint32]:
        """Return all rows by their descending count in the latest `RECENT_FRACTION` of events."""
        counts = self.count_rows(self.ages < RECENT_FRACTION)
        return np.argsort(-counts, kind="stable").astype(np.uint32)
