"""Events of a session that share a time, such as the lines of an invoice."""

import zlib
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.data.arrays import concatenate_ranges, count_earlier_duplicates
from itemtune_trainer.data.corpus import Corpus
from itemtune_trainer.protocol_choices import TieRule

MAX_ORDERED_TIED_FRACTION = 0.5
"""With more ties than this, a file's order is that of its export, and not of what users did."""


def detect_tie_rule(corpus: Corpus) -> TieRule:
    tied_count = sum(
        np.count_nonzero(shard.find_tied_events()[concatenate_ranges(shard.starts, shard.ends)])
        for shard in corpus.shards
        if shard.times is not None
    )
    pair_count = corpus.event_count - corpus.session_count
    return "unordered" if tied_count > MAX_ORDERED_TIED_FRACTION * pair_count else "file_order"


def apply_tie_rule(corpus: Corpus, rule: TieRule | None, seed: int) -> Corpus:
    """Return `corpus` with its tied events ordered by `rule`.

    Under `unordered`, that is by a hash of `seed`, the session's basket and the item, so that
    nothing of the order of the tied rows remains. With one hash for a whole session, its earlier
    baskets would reveal the order of its last. A session without times is one basket.
    """
    if rule != "unordered":
        return corpus
    # An item's index depends on the order of the rows, so the hash is of its id.
    ids = corpus.items["id"].to_pylist()
    item_keys = _mix_bits(np.array([zlib.crc32(id.encode()) for id in ids], np.uint64))
    first_basket_key = _mix_bits(np.array([seed % 2**64], np.uint64))
    shards = []
    for shard in corpus.shards:
        if shard.times is None:
            shard = replace(shard, times=np.zeros(len(shard.events), np.int64))
        positions = concatenate_ranges(shard.starts, shard.ends)
        baskets = np.cumsum(~shard.find_tied_events()[positions], dtype=np.uint64)
        items, events = shard.events[positions], shard.events.copy()
        keys = _mix_bits(np.add(first_basket_key, baskets)) ^ item_keys[items]
        # With equal hashes, the lines of one item would always be adjacent, as false repeats.
        hashes = _mix_bits(np.add(keys, count_earlier_duplicates(keys).astype(np.uint64)))
        events[positions] = items[np.argsort(baskets << 32 | hashes >> 32, kind="stable")]
        shards.append(replace(shard, events=events))
        first_basket_key += baskets.max(initial=0)
    return replace(corpus, shards=tuple(shards))


def _mix_bits(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Apply the finalizer of SplitMix64, a bijection in which every bit affects all others."""
    values = (values ^ values >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ values >> 27) * np.uint64(0x94D049BB133111EB)
    return np.asarray(values ^ values >> 31, np.uint64)
