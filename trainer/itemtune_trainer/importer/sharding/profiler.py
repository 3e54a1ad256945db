"""Indexes the items that remain after preparation, and computes the profile's statistics."""

from collections import Counter
from dataclasses import replace
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from itemtune_trainer.data.arrays import to_arrow, to_numpy
from itemtune_trainer.data.corpus import Shard
from itemtune_trainer.importer.profile import ImportMetadata, Lengths, Profile
from itemtune_trainer.importer.sharding.shards import get_repeat_mask
from itemtune_trainer.importer.time_units import convert_to_datetime

PREVIEW_SESSION_COUNT = 10
DISTRIBUTION_POINT_COUNT = 200


class Profiler:
    """Accumulates statistics in one pass over the shards, so a dataset need not fit in memory.

    It also replaces the reader's item codes with item indexes, in order of first appearance.
    """

    def __init__(self) -> None:
        self.event_count = 0
        self._event_count_by_code = np.zeros(0, np.int64)
        self._index_by_code = np.zeros(0, np.uint32)
        self._code_by_index = np.zeros(0, np.uint32)
        self._session_count_by_length: Counter[int] = Counter()
        self._repeat_count = 0
        self._tied_count = 0
        self._time_bounds: list[int] = []
        self._preview_sessions: list[NDArray[np.uint32]] = []

    def add_shard(self, shard: Shard) -> Shard:
        """Add `shard` to the statistics, and return it with item indexes instead of codes."""
        self._update_items(shard.events)
        shard = replace(shard, events=self._index_by_code[shard.events])

        self.event_count += len(shard.events)
        self._repeat_count += int(np.count_nonzero(get_repeat_mask(shard)))
        self._tied_count += int(np.count_nonzero(shard.find_tied_events()))
        lengths, session_counts = np.unique(shard.lengths, return_counts=True)
        for length, session_count in zip(lengths.tolist(), session_counts.tolist(), strict=True):
            self._session_count_by_length[length] += session_count
        if shard.times is not None:
            self._time_bounds += [int(shard.times.min()), int(shard.times.max())]
        missing_count = PREVIEW_SESSION_COUNT - len(self._preview_sessions)
        for start, end in zip(shard.starts[:missing_count], shard.ends, strict=False):
            self._preview_sessions.append(shard.events[start:end])
        return shard

    def select_items(self, reader_items: pa.Table) -> pa.Table:
        """Return the rows of `reader_items` that occur in the shards, ordered by item index."""
        return reader_items.take(to_arrow(self._code_by_index))

    def build_profile(self, items: pa.Table, metadata: ImportMetadata) -> Profile:
        """Return the profile of all added shards.

        Args:
            items: The result of `select_items`, with the column `side` if there is one.
            metadata: The decisions of the earlier stages, which the profile includes.
        """
        session_count = self._session_count_by_length.total()
        consecutive_pair_count = self.event_count - session_count
        has_side = "side" in items.column_names
        return Profile(
            **dict(metadata),
            sessions=session_count,
            events=self.event_count,
            items=len(items),
            side_values=pc.count_distinct(items["side"]).as_py() if has_side else 0,
            lengths=self._summarize_lengths(),
            repeat_share=self._repeat_count / max(consecutive_pair_count, 1),
            tied_share=self._tied_count / max(consecutive_pair_count, 1),
            count_distribution=self._sample_count_distribution(),
            period=self._get_period() if metadata.has_dates else None,
            preview=[
                items["id"].take(to_arrow(session)).to_pylist()
                for session in self._preview_sessions
            ],
        )

    def _update_items(self, item_codes: NDArray[np.uint32]) -> None:
        """Count the events of each item, and assign the next indexes to new items."""
        event_counts = np.bincount(item_codes, minlength=len(self._event_count_by_code))
        padding = (0, len(event_counts) - len(self._event_count_by_code))
        self._event_count_by_code = np.pad(self._event_count_by_code, padding)
        self._index_by_code = np.pad(self._index_by_code, padding)

        is_new_by_code = self._event_count_by_code == 0
        new_codes = to_numpy(pc.unique(to_arrow(item_codes[is_new_by_code[item_codes]])))
        self._index_by_code[new_codes] = len(self._code_by_index) + np.arange(len(new_codes))
        self._code_by_index = np.append(self._code_by_index, new_codes)
        self._event_count_by_code += event_counts

    def _summarize_lengths(self) -> Lengths:
        lengths, session_counts = zip(*self._session_count_by_length.items(), strict=True)
        minimum, median, p95, maximum = np.quantile(
            lengths, [0, 0.5, 0.95, 1], weights=session_counts, method="inverted_cdf"
        )
        mean = self.event_count / sum(session_counts)
        return Lengths(min=minimum, median=median, mean=mean, p95=p95, max=maximum)

    def _sample_count_distribution(self) -> list[tuple[int, int]]:
        """Return (rank, event count) points, spaced for both a linear and a logarithmic axis."""
        event_counts = np.sort(self._event_count_by_code[self._code_by_index])[::-1]
        linear_ranks = np.linspace(1, len(event_counts), DISTRIBUTION_POINT_COUNT // 2)
        geometric_ranks = np.geomspace(1, len(event_counts), DISTRIBUTION_POINT_COUNT // 2)
        ranks = {round(rank) for rank in (*linear_ranks, *geometric_ranks)}
        return [(rank, int(event_counts[rank - 1])) for rank in sorted(ranks)]

    def _get_period(self) -> tuple[datetime, datetime]:
        start = convert_to_datetime(min(self._time_bounds))
        end = convert_to_datetime(max(self._time_bounds))
        return start, end
