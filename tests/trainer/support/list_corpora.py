"""Conversions between corpora and plain lists, for brute-force checks."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
from hypothesis import strategies as st

from itemtune_trainer.data.corpus import Corpus, Shard
from itemtune_trainer.data.pairs import NO_ITEM, Pairs

ITEM_COUNT = 12
item_indices = st.integers(0, ITEM_COUNT - 1)
session_lists = st.lists(st.lists(item_indices, max_size=9), min_size=1, max_size=25)
maybe_unknown_items = item_indices | st.just(NO_ITEM)
pair_lists = st.lists(st.tuples(maybe_unknown_items, maybe_unknown_items), max_size=30)
shard_counts = st.integers(1, 4)


def build_indexed_corpus(sessions, shard_count=1, times=None, item_count=ITEM_COUNT):
    """Return a corpus in which item `n` has the id `str(n)`."""
    shards = [
        Shard.from_arrow(
            pa.array(sessions[start:end], pa.list_(pa.uint32())),
            times and pa.array(times[start:end], pa.list_(pa.int64())),
        )
        for start, end in pairwise(np.linspace(0, len(sessions), shard_count + 1).astype(int))
    ]
    items = pa.table({"id": [str(item) for item in range(item_count)]})
    return Corpus(items, tuple(shards), has_dates=bool(times))


def list_sessions(corpus):
    """Return the sessions that are not empty."""
    return [session for session in _iter_sessions(corpus) if session]


def list_id_sessions(corpus):
    """Return all sessions, including empty ones, as lists of ids."""
    ids = corpus.items["id"].to_pylist()
    return [[ids[item] for item in session] for session in _iter_sessions(corpus)]


def _iter_sessions(corpus):
    for shard in corpus.shards:
        for start, end in zip(shard.starts, shard.ends, strict=True):
            yield shard.events[start:end].tolist()


def build_pairs(tuples):
    return Pairs.from_items(*np.array(tuples, np.uint32).reshape(-1, 2).T.copy())


def list_pairs(pairs):
    """Return the (query, target) tuples of `Pairs` or of `Cases`."""
    pairs = getattr(pairs, "pairs", pairs)
    return list(zip(pairs.queries.tolist(), pairs.targets.tolist(), strict=True))


def list_consecutive_pairs(sessions):
    return [pair for session in sessions for pair in pairwise(session)]
