"""Item counts and other statistics that all trials on a corpus share."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from itemtune_trainer.data.corpus import Corpus, Shard
from itemtune_trainer.errors import InputError
from itemtune_trainer.simd.compiler import jit_kernel

CHUNK_EVENT_COUNT = 1 << 15


@dataclass(frozen=True, eq=False)
class SessionChunk:
    """Consecutive sessions with about `CHUNK_EVENT_COUNT` events: the unit of training work."""

    sessions: Shard
    events_before: int
    event_count: int


class SideValues(NamedTuple):
    indices: NDArray[np.int32]
    """The index of each item's side value, or -1 if it has none."""
    counts: NDArray[np.int64]
    """The number of events of each side value."""


@dataclass(frozen=True, eq=False)
class CorpusStatistics:
    """The items that occur in a corpus, sorted by descending count and then by first occurrence."""

    item_table: pa.Table
    items: NDArray[np.uint32]
    counts: NDArray[np.int64]
    chunks: tuple[SessionChunk, ...]
    max_session_length: int

    @property
    def event_count(self) -> int:
        if not self.chunks:
            return 0
        return self.chunks[-1].events_before + self.chunks[-1].event_count

    @cached_property
    def side_values(self) -> SideValues:
        """The side values of `items`. Raises `InputError` if the corpus has none."""
        if "side" not in self.item_table.column_names:
            raise InputError(
                'Meta-Prod2vec needs side information: add it to the data, or use the model "sgns"'
            )
        values = self.item_table["side"].take(self.items).combine_chunks().dictionary_encode()
        indices = values.indices.fill_null(-1).to_numpy()
        return SideValues(indices, np.bincount(indices + 1, self.counts)[1:].astype(np.int64))


_statistics_cache: WeakKeyDictionary[Corpus, CorpusStatistics] = WeakKeyDictionary()


def get_corpus_statistics(corpus: Corpus) -> CorpusStatistics:
    """Return the statistics of `corpus`, which are cached for as long as it exists."""
    if corpus not in _statistics_cache:
        _statistics_cache[corpus] = _compute_statistics(corpus)
    return _statistics_cache[corpus]


def _compute_statistics(corpus: Corpus) -> CorpusStatistics:
    chunks = tuple(_iter_chunks(corpus))
    counts = np.zeros(corpus.items.num_rows, np.int64)
    seen_items = np.empty(len(counts) + 1, np.uint32)
    seen_count = max_session_length = 0
    for chunk in chunks:
        shard = chunk.sessions
        seen_count = _count_events(
            shard.events, shard.starts, shard.ends, counts, seen_items, seen_count
        )
        if seen_count < 0:
            raise InputError(
                "the corpus is damaged: a session offset or an item index is out of range"
            )
        max_session_length = max(max_session_length, int(shard.lengths.max()))
    seen_items = seen_items[:seen_count]
    items = seen_items[np.argsort(-counts[seen_items], kind="stable")]
    return CorpusStatistics(
        corpus.items,
        _get_readonly_view(items),
        _get_readonly_view(counts[items]),
        chunks,
        max_session_length,
    )


def _iter_chunks(corpus: Corpus) -> Iterator[SessionChunk]:
    events_before = 0
    for shard in corpus.shards:
        events = _get_readonly_view(shard.events)
        offsets = np.append(0, np.cumsum(shard.lengths))
        start = 0
        while offsets[start] < offsets[-1]:
            end = int(np.searchsorted(offsets, offsets[start] + CHUNK_EVENT_COUNT))
            end = min(end, len(offsets) - 1)
            starts = _get_readonly_view(shard.starts[start:end])
            ends = _get_readonly_view(shard.ends[start:end])
            event_count = int(offsets[end] - offsets[start])
            yield SessionChunk(Shard(events, starts, ends), events_before, event_count)
            events_before += event_count
            start = end


def _get_readonly_view[Number: np.generic](array: NDArray[Number]) -> NDArray[Number]:
    """Return a view that is safe to share, and has one Numba type whatever its source."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


@jit_kernel
def _count_events(
    events: NDArray[np.uint32],
    starts: NDArray[np.int64],
    ends: NDArray[np.int64],
    counts: NDArray[np.int64],
    seen_items: NDArray[np.uint32],
    seen_count: Any,
) -> Any:
    """Add the sessions' events to `counts`, and append new items to `seen_items`.

    Returns:
        The new `seen_count`, or -1 if an index is out of range. Later kernels check no index.
    """
    for session in range(len(starts)):
        if not 0 <= starts[session] <= ends[session] <= len(events):
            return -1
        for position in range(starts[session], ends[session]):
            item = events[position]
            if item >= len(counts):
                return -1
            seen_items[seen_count] = item
            seen_count += int(counts[item] == 0)  # avoids an unpredictable branch
            counts[item] += 1
    return seen_count
