"""The cases that a hybrid holds out of its own training sessions, to fit its reranker.

They are held out as the protocol holds out its own, so that the reranker learns how far to trust
each source on what the model will be asked.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.data.arrays import concatenate_ranges
from itemtune_trainer.data.corpus import Corpus
from itemtune_trainer.evaluation.cases import Cases
from itemtune_trainer.evaluation.holdout import list_removed_pairs, truncate_at_time
from itemtune_trainer.evaluation.protocol import Protocol
from itemtune_trainer.models.hybrid.parameters import MAX_HELD_OUT_FRACTION


def hold_out_cases(
    corpus: Corpus, protocol: Protocol, max_count: int, rng: np.random.Generator
) -> tuple[Corpus, Cases]:
    """Return the remaining sessions, and up to `max_count` cases whose targets they lack."""
    pair_count = corpus.event_count - corpus.session_count
    count = min(max_count, int(MAX_HELD_OUT_FRACTION * pair_count))
    start_time = _find_start_time(corpus, count) if protocol.split == "time" else None
    if start_time is not None:
        remaining = truncate_at_time(corpus, start_time)
    else:
        lengths = np.concatenate([shard.lengths for shard in corpus.shards])
        order = np.arange(len(lengths))[::-1]
        if protocol.split in ("last_item", "sessions"):
            order = rng.permutation(order)
        is_by_event = protocol.split == "last_item"
        count_removed = _count_tail_removals if is_by_event else _count_session_removals
        removed_counts = np.empty_like(lengths)
        removed_counts[order] = count_removed(lengths[order], count)
        remaining = _truncate_sessions(corpus, removed_counts)

    pairs = list_removed_pairs(corpus, remaining)
    pairs = pairs[np.sort(rng.permutation(len(pairs))[:max_count])]
    cases = Cases.from_pairs(corpus, pairs, protocol)
    return remaining, cases[~cases.find_excluded_targets()]


def _find_start_time(corpus: Corpus, count: int) -> int | None:
    """Return when the latest `count` pairs start, or None if the dates are missing or too coarse."""
    if not corpus.has_dates or not count:
        return None
    dates = np.concatenate(
        [shard.dates[concatenate_ranges(shard.starts + 1, shard.ends)] for shard in corpus.shards]
    )
    start_time = int(np.partition(dates, -count)[-count])
    return start_time if np.mean(dates >= start_time) <= 2 * MAX_HELD_OUT_FRACTION else None


def _count_session_removals(lengths: NDArray[np.int64], pair_count: int) -> NDArray[np.int64]:
    """Return the events to remove from each session: all, from the first ones.

    The last of those may lose only its end, so that one long session cannot take all events.
    """
    pair_counts = (lengths - 1).clip(0)
    missing_counts = pair_count - (np.cumsum(pair_counts) - pair_counts)
    return np.where(missing_counts > pair_counts, lengths, missing_counts.clip(0))


def _count_tail_removals(lengths: NDArray[np.int64], pair_count: int) -> NDArray[np.int64]:
    """Return the events to remove from each session: one from each in turn, until enough."""
    pair_counts = (lengths - 1).clip(0)
    # `totals[n]` pairs are removed once each session has lost up to `n`.
    longer_counts = len(lengths) - np.cumsum(np.bincount(pair_counts))
    totals = np.append(0, np.cumsum(longer_counts))
    rounds = int(np.searchsorted(totals, pair_count, side="right")) - 1
    is_longer = pair_counts > rounds
    has_extra_removal = is_longer & (np.cumsum(is_longer) <= pair_count - totals[rounds])
    return np.asarray(pair_counts.clip(max=rounds) + has_extra_removal)


def _truncate_sessions(corpus: Corpus, removed_counts: NDArray[np.int64]) -> Corpus:
    parts = np.split(removed_counts, np.cumsum([len(shard.ends) for shard in corpus.shards])[:-1])
    shards = (
        replace(shard, ends=shard.ends - counts)
        for shard, counts in zip(corpus.shards, parts, strict=True)
    )
    return replace(corpus, shards=tuple(shards))
