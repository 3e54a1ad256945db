"""Queries to a ranker."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.data.arrays import (
    compute_offsets,
    concatenate_ranges,
    count_earlier_duplicates,
    get_list_indices,
)
from itemtune_trainer.protocol_choices import Exclusion, QueryKind

MAX_QUERY_LENGTH = 100
"""A query is the last items of its session. The bound keeps long sessions from quadratic cost."""


@dataclass(frozen=True, eq=False)
class QueryBatch:
    """Queries as lists of item indices, each with the items that must not be recommended for it.

    Query `q` is `items[offsets[q]:offsets[q + 1]]`, oldest item first, and is never empty. It
    excludes `excluded_items[excluded_offsets[q]:excluded_offsets[q + 1]]`.
    """

    offsets: NDArray[np.int64]
    items: NDArray[np.uint32]
    times: NDArray[np.int64]
    """A number for each of `items`. Consecutive items with the same number are tied."""
    excluded_offsets: NDArray[np.int64]
    excluded_items: NDArray[np.uint32]
    excludes_last_item: bool = False
    """Whether each query also excludes the last of its items that the ranker knows."""

    @classmethod
    def from_items(cls, items: NDArray[np.uint32], exclude: Exclusion = "query") -> Self:
        """Return a query of length one for each of `items`."""
        starts = np.arange(len(items))
        return cls.from_sessions(items, None, starts, starts + 1, "item", exclude)

    @classmethod
    def from_sessions(
        cls,
        events: NDArray[np.uint32],
        times: NDArray[np.int64] | None,
        starts: NDArray[np.int64],
        ends: NDArray[np.int64],
        kind: QueryKind,
        exclude: Exclusion,
    ) -> Self:
        """Return a query for each session so far, `events[start:end]`.

        Args:
            events: The items of all sessions.
            times: The time of each event, or None if no events are tied.
            starts: The position of each session's first event.
            ends: The position after each session's last event so far.
            kind: Whether the query is the last item, or the session.
            exclude: What the query excludes: its last item, the whole session, or nothing.
        """
        query_starts = np.maximum(starts, ends - (1 if kind == "item" else MAX_QUERY_LENGTH))
        positions = concatenate_ranges(query_starts, ends)
        excluded = np.zeros(len(starts) + 1, np.int64), events[:0].copy()
        if exclude == "session":
            excluded = _list_distinct_items(events, starts, ends)
        return cls(
            compute_offsets(ends - query_starts),
            events[positions],
            positions if times is None else times[positions],
            *excluded,
            excludes_last_item=exclude == "query",
        )

    @classmethod
    def from_parts(cls, parts: list[Self]) -> Self:
        """Return the concatenation of `parts`, which must agree in `excludes_last_item`."""
        return cls(
            compute_offsets(np.concatenate([part.lengths for part in parts])),
            np.concatenate([part.items for part in parts]),
            np.concatenate([part.times for part in parts]),
            compute_offsets(np.concatenate([part.excluded_counts for part in parts])),
            np.concatenate([part.excluded_items for part in parts]),
            parts[0].excludes_last_item,
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, selection: slice | NDArray[np.intp] | NDArray[np.bool_]) -> Self:
        if isinstance(selection, slice) and selection == slice(0, len(self)):
            return self
        positions = concatenate_ranges(self.offsets[:-1][selection], self.offsets[1:][selection])
        excluded_positions = concatenate_ranges(
            self.excluded_offsets[:-1][selection], self.excluded_offsets[1:][selection]
        )
        return type(self)(
            compute_offsets(self.lengths[selection]),
            self.items[positions],
            self.times[positions],
            compute_offsets(self.excluded_counts[selection]),
            self.excluded_items[excluded_positions],
            self.excludes_last_item,
        )

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        return self.offsets[1:] - self.offsets[:-1]

    @cached_property
    def excluded_counts(self) -> NDArray[np.int64]:
        return self.excluded_offsets[1:] - self.excluded_offsets[:-1]

    @cached_property
    def last_items(self) -> NDArray[np.uint32]:
        return self.items[self.offsets[1:] - 1]

    @cached_property
    def ages(self) -> NDArray[np.int64]:
        """For each of `items`, the number of later times in its query. Tied items share an age."""
        steps = np.zeros(len(self.times), np.int64)
        np.cumsum(self.times[1:] != self.times[:-1], out=steps[1:])
        return np.repeat(steps[self.offsets[1:] - 1], self.lengths) - steps

    def compute_weights(
        self, decay: float, factors: NDArray[np.float64] | float = 1.0
    ) -> NDArray[np.float64]:
        """Return `factors` × `decay` ^ age for each of `items`, scaled to sum to 1 in a query."""
        weights: NDArray[np.float64] = factors * float(decay) ** self.ages
        weights /= np.repeat(np.add.reduceat(weights, self.offsets[:-1]), self.lengths)
        return weights

    def map_items(self, convert: Callable[[NDArray[np.uint32]], NDArray[np.uint32]]) -> Self:
        """Return these queries with all of their items replaced by `convert(items)`."""
        return replace(self, items=convert(self.items), excluded_items=convert(self.excluded_items))

    def select_known(
        self, is_known: Callable[[NDArray[np.uint32]], NDArray[np.bool_]]
    ) -> tuple[NDArray[np.intp], QueryBatch]:
        """Return the indices of the queries with a known item, and those without unknown items.

        In the result, each list of exclusions is sorted, has no duplicates, and is complete.
        """
        is_kept = is_known(self.items)
        lengths = np.add.reduceat(is_kept, self.offsets[:-1], dtype=np.int64)
        indices = np.flatnonzero(lengths)
        offsets, items = compute_offsets(lengths[indices]), self.items[is_kept]

        owners = get_list_indices(self.excluded_offsets)
        is_relevant = is_known(self.excluded_items) & (lengths[owners] > 0)
        keys = _build_keys(owners[is_relevant], self.excluded_items[is_relevant])
        if self.excludes_last_item:
            keys = np.append(keys, _build_keys(indices, items[offsets[1:] - 1]))
        keys.sort()
        keys = np.append(keys[:1], keys[1:][keys[1:] != keys[:-1]])
        excluded_offsets = np.searchsorted(keys, np.append(indices, len(self)) << 32)
        known = QueryBatch(
            offsets, items, self.times[is_kept], excluded_offsets, keys.astype(np.uint32)
        )
        return indices, known

    def find_excluded(self, items: NDArray[np.uint32]) -> NDArray[np.bool_]:
        """Return which of `items`, a matrix with a row for each query, its query excludes."""
        keys = _build_keys(get_list_indices(self.excluded_offsets), self.excluded_items)
        keys = np.append(np.sort(keys), -1)  # a search past the end finds this sentinel
        search_keys = _build_keys(np.arange(len(self))[:, None], items)
        is_excluded: NDArray[np.bool_] = keys[keys[:-1].searchsorted(search_keys)] == search_keys
        if self.excludes_last_item:
            is_excluded |= items == self.last_items[:, None]
        return is_excluded


def _list_distinct_items(
    events: NDArray[np.uint32], starts: NDArray[np.int64], ends: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.uint32]]:
    """Return the offsets and the distinct items of each `events[start:end]`.

    Each session is searched for duplicates once, however many of its prefixes there are.
    """
    session_starts, sessions = np.unique(starts, return_inverse=True)
    session_ends = session_starts.copy()
    np.maximum.at(session_ends, sessions, ends)
    positions = concatenate_ranges(session_starts, session_ends)
    owners = np.arange(len(session_starts)).repeat(session_ends - session_starts)
    positions = positions[count_earlier_duplicates(_build_keys(owners, events[positions])) == 0]
    first, last = positions.searchsorted(starts), positions.searchsorted(ends)
    return compute_offsets(last - first), events[positions][concatenate_ranges(first, last)]


def _build_keys(query_indices: NDArray[np.int64], items: NDArray[np.uint32]) -> NDArray[np.int64]:
    """Return integers that sort by query and then by item."""
    return query_indices << 32 | items
