"""Building a corpus from Python iterables."""

from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import suppress
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa

from itemtune_trainer.data.corpus import Corpus, Shard
from itemtune_trainer.errors import InputError

_STRING_LIST_TYPE = pa.large_list(pa.large_string())
_BATCH_SIZE = 2048
"""A batch of sessions is read twice, and at this size it stays in the CPU cache."""


def build_corpus(sessions: Iterable[Iterable[str | int]]) -> Corpus:
    """Return a corpus whose items are indexed in the order of their first occurrence.

    Args:
        sessions: Ordered iterables of ids, which are read once. An integer id is converted to its
            decimal string.

    Raises:
        InputError: A session is not an ordered iterable, or an id is not a string or an integer.
    """
    id_lists = convert_sessions_to_arrow(sessions)
    encoded = id_lists.values.dictionary_encode()
    events, offsets = encoded.indices.to_numpy().view(np.uint32), id_lists.offsets.to_numpy()
    items = pa.table({"id": encoded.dictionary.cast(pa.string())})
    return Corpus(items, (Shard(events, offsets[:-1], offsets[1:]),))


def convert_sessions_to_arrow(sessions: Iterable[Iterable[str | int]]) -> pa.LargeListArray:
    """Validate `sessions`, and return them as lists of string ids."""
    # A generator may yield the same list repeatedly, so each of its sessions is copied.
    session_iterator = iter(sessions) if type(sessions) is list else _iter_session_lists(sessions)
    batches = iter(lambda: list(islice(session_iterator, _BATCH_SIZE)), [])
    parts = [_convert_batch(batch) for batch in batches]
    return pa.chunked_array(parts, _STRING_LIST_TYPE).combine_chunks()


def _iter_session_lists(sessions: Any) -> Iterator[list[Any]]:
    return (
        list(require_ordered(session, "each session"))
        for session in require_ordered(sessions, "sessions")
    )


def require_ordered(values: Any, name: str) -> Any:
    # A string would be iterated as characters, and a set has no order.
    if isinstance(values, (str, bytes, Set, Mapping)) or not isinstance(values, Iterable):
        raise InputError(
            f'{name} must be a list, not {values!r:.60}; pass ids as in [["a", "b"], ["b", "c"]]'
        )
    return values


def _convert_batch(sessions: list[Any]) -> pa.LargeListArray:
    if set(map(type, sessions)) != {list}:
        sessions = list(_iter_session_lists(sessions))
    with suppress(TypeError, ValueError):  # fast path: all ids are strings
        id_lists = pa.array(sessions, _STRING_LIST_TYPE)
        if not id_lists.values.null_count:
            return id_lists
    try:
        return pa.array([list(map(convert_id, session)) for session in sessions], _STRING_LIST_TYPE)
    except (UnicodeError, pa.ArrowInvalid) as error:
        raise InputError(f"ids must be valid Unicode: {error}") from None


def convert_id(item: object) -> str | bytes:
    if isinstance(item, str | bytes):
        return item
    if type(item) is int or (isinstance(item, Integral) and not isinstance(item, bool)):
        return str(item)
    raise InputError(f"ids must be text or whole numbers, not {item!r:.60}; drop or convert it")


def iter_id_lists(corpus: Corpus) -> Iterator[list[str]]:
    """Invert `build_corpus`, without the empty sessions."""
    ids = np.array(corpus.items["id"].to_pylist(), object)
    for shard in corpus.shards:
        for start, end in zip(shard.starts.tolist(), shard.ends.tolist(), strict=True):
            if start < end:
                yield ids[shard.events[start:end]].tolist()
