"""The ways to hold events out of training. None depends on the items of the events."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.data.arrays import concatenate_ranges
from itemtune_trainer.data.corpus import Corpus, Shard
from itemtune_trainer.data.pairs import Pairs
from itemtune_trainer.errors import InputError
from itemtune_trainer.evaluation.periods import HELD_OUT_FRACTION, find_period_starts
from itemtune_trainer.evaluation.protocol import Protocol


@dataclass(frozen=True, eq=False)
class Holdout:
    """The training sessions, and the pairs that validation and test are sampled from."""

    train: Corpus
    validation: Pairs
    test: Pairs | None = None
    """None if the test pairs are also sampled from `validation`."""
    period_starts: tuple[int, int] | None = None
    """The timestamps at which validation and test start, in a split by time."""


def hold_out_events(corpus: Corpus, protocol: Protocol, rng: np.random.Generator) -> Holdout:
    match protocol.split:
        case "last_item":
            return hold_out_last_items(corpus)
        case "time":
            return _hold_out_latest_events(corpus, *protocol.period_starts)
        case "sessions":
            return _hold_out_sessions(
                corpus, lambda sessions, count: rng.choice(sessions, count, replace=False)
            )
        case "last_sessions":
            return _hold_out_sessions(corpus, lambda sessions, count: sessions[-count:])


def hold_out_last_items(corpus: Corpus) -> Holdout:
    """Hold out the last event of each session of `corpus`."""
    shards = [
        replace(shard, ends=np.maximum(shard.ends - 1, shard.starts)) for shard in corpus.shards
    ]
    targets = (shard.ends[shard.lengths > 1] - 1 for shard in corpus.shards)
    train = replace(corpus, shards=tuple(shards))
    return Holdout(train, Pairs.from_target_positions(corpus, targets))


def _hold_out_sessions(
    corpus: Corpus, select_sessions: Callable[[NDArray[np.intp], int], NDArray[np.intp]]
) -> Holdout:
    """Hold out whole sessions. All their consecutive events become pairs.

    Args:
        corpus: The sessions.
        select_sessions: Returns a number of the provided indices, the validation sessions first.
    """
    lengths = np.concatenate([shard.lengths for shard in corpus.shards])
    eligible_sessions = np.flatnonzero(lengths > 1)
    if len(eligible_sessions) < 3:
        raise InputError(
            "a split by sessions needs three sessions of two or more events, and the data has "
            f"{len(eligible_sessions)}; add sessions, or check the column that identifies them"
        )
    session_count = max(1, round(HELD_OUT_FRACTION * len(eligible_sessions)))
    sample = select_sessions(eligible_sessions, 2 * session_count)
    session_indices = np.arange(len(lengths))
    validation, test = (
        Pairs.from_corpus(filter_sessions(corpus, np.isin(session_indices, indices)))
        for indices in np.split(sample, 2)
    )
    return Holdout(filter_sessions(corpus, ~np.isin(session_indices, sample)), validation, test)


def _hold_out_latest_events(
    corpus: Corpus, validation_start: int | None, test_start: int | None
) -> Holdout:
    """A pair belongs to the period of its target. Its query may be from an earlier period."""
    if not corpus.has_dates:
        raise InputError(
            "a split by time needs event dates, and this dataset has none; import it with a "
            'time column, or use the split "last_item", "sessions" or "last_sessions"'
        )
    dates = [
        shard.dates[concatenate_ranges(shard.starts + 1, shard.ends)] for shard in corpus.shards
    ]
    validation_start, test_start = find_period_starts(
        np.concatenate(dates), validation_start, test_start
    )
    train, before_test = (truncate_at_time(corpus, time) for time in (validation_start, test_start))
    return Holdout(
        train,
        _select_pairs_since(before_test, train, validation_start),
        _select_pairs_since(corpus, before_test, test_start),
        (validation_start, test_start),
    )


def truncate_at_time(corpus: Corpus, time: int) -> Corpus:
    """Return each session up to its first event at `time` or later."""
    shards = (
        replace(shard, ends=_find_first_positions(shard, shard.dates >= time))
        for shard in corpus.shards
    )
    return replace(corpus, shards=tuple(shards))


def list_removed_pairs(corpus: Corpus, truncated: Corpus) -> Pairs:
    """Return a pair for each event that `truncated` lacks, other than the first of a session."""
    return Pairs.from_target_positions(corpus, _iter_removed_positions(corpus, truncated))


def count_all_sessions(corpus: Corpus) -> int:
    """Return the number of sessions in `corpus`, including empty ones."""
    return sum(len(shard.starts) for shard in corpus.shards)


def filter_sessions(corpus: Corpus, is_kept: NDArray[np.bool_]) -> Corpus:
    """Return the sessions for which `is_kept` is true.

    The mask spans all shards, so a random sample does not depend on the sharding.
    """
    masks = np.split(is_kept, np.cumsum([len(shard.starts) for shard in corpus.shards])[:-1])
    shards = (
        replace(shard, starts=shard.starts[mask], ends=shard.ends[mask])
        for shard, mask in zip(corpus.shards, masks, strict=True)
    )
    return replace(corpus, shards=tuple(shards))


def _find_first_positions(shard: Shard, is_match: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Return the position of each session's first event with `is_match`, or else its end."""
    positions = np.append(np.flatnonzero(is_match), len(is_match))
    return positions[np.searchsorted(positions, shard.starts)].clip(max=shard.ends)


def _iter_removed_positions(corpus: Corpus, truncated: Corpus) -> Iterator[NDArray[np.int64]]:
    for shard, truncated_shard in zip(corpus.shards, truncated.shards, strict=True):
        yield concatenate_ranges(np.maximum(truncated_shard.ends, shard.starts + 1), shard.ends)


def _select_pairs_since(corpus: Corpus, truncated: Corpus, time: int) -> Pairs:
    # If a session's times are not sorted, an early event can follow a late one.
    removed = zip(corpus.shards, _iter_removed_positions(corpus, truncated), strict=True)
    return Pairs.from_target_positions(
        corpus, (positions[shard.dates[positions] >= time] for shard, positions in removed)
    )
