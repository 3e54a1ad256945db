"""Pairs of a query and the item that followed it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.data.arrays import concatenate_ranges
from itemtune_trainer.data.corpus import Corpus, Shard

NO_ITEM = 2**32 - 1
"""The item index of an id that the dataset lacks, and the padding of a top-K list."""
NO_POSITION = -1


class ShardTargets(NamedTuple):
    shard: Shard
    indices: NDArray[np.intp]
    """The pairs whose target is in `shard`."""
    positions: NDArray[np.int64]
    sessions: NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Pairs:
    """Queries and their targets, as indices into the corpus's item table."""

    queries: NDArray[np.uint32]
    targets: NDArray[np.uint32]
    positions: NDArray[np.int64]
    """Each target's position by `Corpus.shard_offsets`, or `NO_POSITION` if it is not an event."""

    @classmethod
    def from_items(cls, queries: NDArray[np.uint32], targets: NDArray[np.uint32]) -> Self:
        return cls(queries, targets, np.full(len(queries), NO_POSITION, np.int64))

    @classmethod
    def from_target_positions(
        cls, corpus: Corpus, positions_by_shard: Iterable[NDArray[np.int64]]
    ) -> Self:
        """Return the events at these positions of each shard as targets, after their queries."""
        shards = zip(corpus.shards, positions_by_shard, corpus.shard_offsets, strict=False)
        return cls.from_parts(
            cls(shard.events[positions - 1], shard.events[positions], positions + offset)
            for shard, positions, offset in shards
        )

    @classmethod
    def from_corpus(cls, corpus: Corpus) -> Self:
        """Return all pairs of consecutive events in the sessions of `corpus`."""
        return cls.from_target_positions(
            corpus, (concatenate_ranges(shard.starts + 1, shard.ends) for shard in corpus.shards)
        )

    @classmethod
    def from_parts(cls, parts: Iterable[Pairs]) -> Self:
        """Return the concatenation of `parts`."""
        no_items = np.empty(0, np.uint32)
        parts = [cls.from_items(no_items, no_items), *parts]
        return cls(
            np.concatenate([part.queries for part in parts]),
            np.concatenate([part.targets for part in parts]),
            np.concatenate([part.positions for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.queries)

    def __getitem__(self, selection: slice | NDArray[Any]) -> Self:
        return type(self)(
            self.queries[selection], self.targets[selection], self.positions[selection]
        )

    @property
    def is_repeat(self) -> NDArray[np.bool_]:
        """Whether each target equals its query. Two unknown ids do not count as equal."""
        mask: NDArray[np.bool_] = (self.queries == self.targets) & (self.queries != NO_ITEM)
        return mask

    @property
    def keys(self) -> NDArray[np.uint64]:
        """One integer for each pair, which sorts by query and then by target."""
        return (self.queries.astype(np.uint64) << np.uint64(32)) | self.targets

    def iter_by_shard(self, corpus: Corpus) -> Iterator[ShardTargets]:
        """Locate the targets in each shard of `corpus`, whose sessions must be whole."""
        for shard, offset in zip(corpus.shards, corpus.shard_offsets, strict=False):
            positions = self.positions - offset
            indices = np.flatnonzero((positions >= 0) & (positions < len(shard.events)))
            sessions = np.searchsorted(shard.ends, positions[indices], side="right")
            yield ShardTargets(shard, indices, positions[indices], sessions)

    def locate_targets(self, corpus: Corpus) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return a number for each target's session, and the number of events before it there.

        A pair that is not from `corpus` is a session of its own.
        """
        lengths = np.ones(len(self), np.int64)
        for shard, indices, positions, sessions in self.iter_by_shard(corpus):
            lengths[indices] = positions - shard.starts[sessions]
        is_provided = self.positions == NO_POSITION
        return np.where(is_provided, ~np.arange(len(self)), self.positions - lengths), lengths

    def get_target_dates(self, corpus: Corpus) -> NDArray[np.int64]:
        """Return the dates of the targets that are from `corpus`, in no order."""
        return np.concatenate(
            [each.shard.dates[each.positions] for each in self.iter_by_shard(corpus)]
        )

    def count_occurrences(self, pairs: Pairs) -> NDArray[np.intp]:
        """Return how often each of `pairs` occurs in `self`."""
        keys, search_keys = np.sort(self.keys), pairs.keys
        return np.searchsorted(keys, search_keys, side="right") - np.searchsorted(keys, search_keys)


def find_indices(items: NDArray[np.uint32], values: NDArray[np.uint32]) -> NDArray[np.int32]:
    """Return the index of each of `values` in `items`, or -1. `items` must be unique."""
    sentinel = int(items.max(initial=0)) + 1
    indices_by_item = np.full(sentinel + 1, -1, np.int32)
    indices_by_item[items] = np.arange(len(items), dtype=np.int32)
    return indices_by_item[np.minimum(values, sentinel)]
