"""Sessions of item indices, as NumPy arrays over Arrow buffers."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from itemtune_trainer.data.arrays import compute_offsets, concatenate_ranges, to_numpy


@dataclass(frozen=True, eq=False)
class Shard:
    """A sequence of sessions. Session `s` is `events[starts[s]:ends[s]]`, and may be empty.

    A split or a sample shares `events` and has its own `starts` and `ends`, so it copies no events.
    """

    events: NDArray[np.uint32]
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    times: NDArray[np.int64] | None = None
    """The time of each event, if the log has times. See `Corpus.has_dates`."""

    @classmethod
    def from_arrow(cls, sessions: pa.ListArray, times: pa.ListArray | None = None) -> Self:
        """Return a shard over the buffers of `sessions` and `times`, which have equal offsets."""
        offsets = to_numpy(sessions.offsets).astype(np.int64)
        return cls(
            events=to_numpy(sessions.values),
            starts=offsets[:-1],
            ends=offsets[1:],
            times=None if times is None else to_numpy(times.values),
        )

    @property
    def lengths(self) -> NDArray[np.int64]:
        return self.ends - self.starts

    @property
    def dates(self) -> NDArray[np.int64]:
        """The `times` of a corpus that has dates."""
        assert self.times is not None, "The caller checks `Corpus.has_dates`."
        return self.times

    def find_tied_events(self) -> NDArray[np.bool_]:
        """Return whether each of `events` has the same time as its predecessor in its session.

        The value is arbitrary for an event that is in none of the sessions.
        """
        is_tied = np.zeros(len(self.events), bool)
        if self.times is not None:
            np.equal(self.times[1:], self.times[:-1], out=is_tied[1:])
            is_tied[self.starts[self.lengths > 0]] = False
        return is_tied


@dataclass(frozen=True, eq=False)
class Corpus:
    """Shards of sessions, and the item table. An event is a row index of that table."""

    items: pa.Table
    """The string columns `id` and, if the data has them, the nullable `label` and `side`."""
    shards: tuple[Shard, ...]
    has_dates: bool = False
    """Whether times are microseconds since 1970 (UTC). Others only show which events are tied."""

    @property
    def shard_offsets(self) -> NDArray[np.int64]:
        """The position of each shard's `events` in their concatenation, and then its length."""
        return compute_offsets(np.array([len(shard.events) for shard in self.shards], np.int64))

    def find_period(self) -> tuple[int, int]:
        """Return the dates of the first and the last event, in a corpus that has dates."""
        bounds = []
        for shard in self.shards:
            if len(dates := shard.dates[concatenate_ranges(shard.starts, shard.ends)]):
                bounds += [int(dates.min()), int(dates.max())]
        return min(bounds), max(bounds)

    @property
    def session_count(self) -> int:
        return sum(int(np.count_nonzero(shard.lengths)) for shard in self.shards)

    @property
    def event_count(self) -> int:
        return sum(int(shard.lengths.sum()) for shard in self.shards)
