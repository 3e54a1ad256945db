"""Queries as users write them: an id, or the ids of a session."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.data.arrays import compute_offsets
from itemtune_trainer.data.id_index import IdIndex
from itemtune_trainer.data.pairs import NO_ITEM
from itemtune_trainer.data.sessions import require_ordered
from itemtune_trainer.errors import InputError
from itemtune_trainer.protocol_choices import Exclusion, QueryKind
from itemtune_trainer.ranking.queries import QueryBatch

type ItemId = str | int
type Query = ItemId | Iterable[ItemId | Iterable[ItemId]]
"""One id, or ids oldest first. An inner list is a basket, whose items have no order."""


@dataclass(frozen=True)
class QueryEncoder:
    """Converts ids to the queries that a model's protocol evaluates."""

    id_index: IdIndex
    items: NDArray[np.uint32]
    """The item of each row of `id_index`."""
    kind: QueryKind
    exclude: Exclusion
    is_unordered: bool
    """Whether a plain list of ids is one basket."""

    def encode_ids(self, ids: Iterable[ItemId], name: str) -> NDArray[np.uint32]:
        """Return the items of the known `ids`, which are the argument `name`."""
        if not is_collection(ids):
            raise InputError(f"{name} must be a list of ids, not {ids!r:.60}.")
        rows = self.id_index.find_rows(list(ids))
        return np.asarray(self.items[rows[rows != NO_ITEM]])

    def encode_queries(
        self, queries: Sequence[Query], exclusions: Sequence[NDArray[np.uint32]]
    ) -> QueryBatch:
        """Return `queries`, each of which also excludes the items of one of `exclusions`."""
        sessions = [events or [(NO_ITEM, 0)] for events in self._encode_sessions(queries)]
        items, times = np.array([event for events in sessions for event in events]).T
        offsets = compute_offsets(np.array([len(events) for events in sessions]))
        # A protocol that excludes the session from one-item queries has evaluated lists of ids,
        # and ranked by the last alone. Under any other, all provided ids are the query.
        kind = self.kind if self.exclude == "session" else "session"
        batch = QueryBatch.from_sessions(
            items.astype(np.uint32), times, offsets[:-1], offsets[1:], kind, self.exclude
        )
        if not any(map(len, exclusions)):
            return batch
        own_exclusions = np.split(batch.excluded_items, batch.excluded_offsets[1:-1])
        excluded = [np.append(*lists) for lists in zip(own_exclusions, exclusions, strict=True)]
        return replace(
            batch,
            excluded_offsets=compute_offsets(np.array([len(items) for items in excluded])),
            excluded_items=np.concatenate(excluded),
        )

    def _encode_sessions(self, queries: Sequence[Query]) -> list[list[tuple[int, int]]]:
        """Return the item and the time of each query's events. Unknown ids are passed over."""
        sessions = list(map(self._list_events, queries))
        ids = [id for events in sessions for id, _ in events]
        rows = iter(self.id_index.find_rows(ids).tolist())
        return [
            [(self.items.item(row), time) for _, time in events if (row := next(rows)) != NO_ITEM]
            for events in sessions
        ]

    def _list_events(self, query: Any) -> list[tuple[object, int]]:
        """Return the id and the time of each event."""
        steps = list(require_ordered(query, "a query")) if is_collection(query) else [query]
        if self.is_unordered and not any(map(is_collection, steps)):
            steps = [steps]
        return [
            (id, time)
            for time, step in enumerate(steps)
            for id in (require_ordered(step, "a basket") if is_collection(step) else [step])
        ]


def is_collection(value: object) -> bool:
    return not isinstance(value, str | bytes | int) and isinstance(value, Iterable)


def split_exclusions(exclude: Any, query_count: int) -> list[Iterable[ItemId]]:
    """Return the lists of a batch's `exclude`: one for all queries, or one for each."""
    if not is_collection(exclude):
        return [() if exclude is None else exclude]
    entries = list(exclude)
    if not any(map(is_collection, entries)):
        return [entries]
    if len(entries) != query_count:
        raise InputError(
            f"exclude must be a list of ids, or a list for each of the {query_count:,} queries."
        )
    return entries
