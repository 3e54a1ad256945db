"""Splitting a corpus into training sessions, validation pairs and test pairs."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from itemtune_trainer.data.arrays import count_earlier_duplicates
from itemtune_trainer.data.corpus import Corpus
from itemtune_trainer.data.pairs import NO_ITEM, Pairs
from itemtune_trainer.data.ties import apply_tie_rule, detect_tie_rule
from itemtune_trainer.errors import InputError
from itemtune_trainer.evaluation import holdout
from itemtune_trainer.evaluation.cases import Cases
from itemtune_trainer.evaluation.protocol import DATE_FIELDS, Protocol
from itemtune_trainer.importer.time_units import format_timestamp


@dataclass(frozen=True, eq=False)
class Split:
    protocol: Protocol
    """The protocol that the split follows, with its `ties` and any dates resolved."""
    corpus: Corpus
    """All events, with their ties in the order that the split gave them."""
    train: Corpus
    validation: Cases
    test: Cases
    repeat_share: float
    """The fraction of the sampled or provided pairs whose target equals the query's last item."""
    excluded_share: float
    """The fraction of those pairs that are left out, because their target is excluded."""
    held_out: Pairs
    """All pairs that the split removes from training, whether or not they were sampled."""


def make_split(corpus: Corpus, protocol: Protocol, seed: int) -> Split:
    """Split `corpus` as `protocol` specifies. The same `seed` always gives the same cases.

    Positions are sampled first and excluded targets are dropped afterwards, so that no test target
    affects the training sessions or the validation cases.

    Raises:
        InputError: Training, validation or test would be empty.
    """
    protocol = resolve_ties(protocol, corpus)
    corpus = apply_tie_rule(corpus, protocol.ties, seed)
    rng = np.random.default_rng(seed)
    partition = holdout.hold_out_events(corpus, protocol, rng)
    if partition.period_starts:
        dates = zip(DATE_FIELDS, map(format_timestamp, partition.period_starts), strict=True)
        protocol = protocol.model_copy(
            update={name: getattr(protocol, name) or text for name, text in dates}
        )
    validation, test = _sample_pairs(partition, protocol, rng)
    if not len(validation) or not len(test):
        raise InputError(
            f'the split "{protocol.split}" leaves {len(validation)} validation and {len(test)} '
            "test pairs, and both need at least one; add sessions of two or more events"
        )
    if not any((shard.lengths > 1).any() for shard in partition.train.shards):
        raise InputError(
            f'the split "{protocol.split}" leaves no training session with two events; add '
            'longer sessions, or use the split "sessions"'
        )
    sampled_pairs = Pairs.from_parts([validation, test])
    validation_cases = _build_cases(corpus, validation, protocol, "validation")
    test_cases = _build_cases(corpus, test, protocol, "test")
    return Split(
        protocol,
        corpus,
        partition.train,
        validation_cases,
        test_cases,
        repeat_share=float(sampled_pairs.is_repeat.mean()),
        excluded_share=1 - (len(validation_cases) + len(test_cases)) / len(sampled_pairs),
        held_out=Pairs.from_parts(filter(None, (partition.validation, partition.test))),
    )


def resolve_ties(protocol: Protocol, corpus: Corpus) -> Protocol:
    """Return `protocol` with a value for `ties`: its own, or the one that suits `corpus`."""
    if protocol.ties:
        return protocol
    ties = "file_order" if protocol.preset == "paper" else detect_tie_rule(corpus)
    return protocol.model_copy(update={"ties": ties})


def sample_sessions(corpus: Corpus, fraction: float, seed: int) -> Corpus:
    """Return a random `fraction` of the sessions, rounded up. No events are copied."""
    session_count = holdout.count_all_sessions(corpus)
    permutation = np.random.default_rng(seed).permutation(session_count)
    return holdout.filter_sessions(corpus, permutation < fraction * session_count)


def compute_cold_start_masks(train: Corpus, pairs: Pairs) -> dict[str, NDArray[np.bool_]]:
    """Return which `pairs` occur as consecutive events in `train` never, or under three times."""
    counts = np.zeros(len(pairs), np.int64)
    for shard in train.shards:
        counts += Pairs.from_corpus(replace(train, shards=(shard,))).count_occurrences(pairs)
    return {"count_0": counts == 0, "count_below_3": counts < 3}


def _sample_pairs(
    partition: holdout.Holdout, protocol: Protocol, rng: np.random.Generator
) -> tuple[Pairs, Pairs]:
    validation = _encode_pairs(protocol.validation or [], partition.train.items, "validation")
    test = _encode_pairs(protocol.test or [], partition.train.items, "test")
    validation_rng, test_rng = rng.spawn(2)

    if partition.test is None:
        provided = Pairs.from_parts([validation, test])
        pool = _shuffle_pairs(subtract_pairs(partition.validation, provided), rng)
        validation_size = 0
        if not protocol.validation:
            max_validation_size = len(pool) if protocol.test else len(pool) // 2
            validation_size = min(protocol.validation_size, max_validation_size)
        validation_pool, test_pool = pool[:validation_size], pool[validation_size:]
    else:
        validation_pool = _shuffle_pairs(subtract_pairs(partition.validation, test), validation_rng)
        test_pool = _shuffle_pairs(subtract_pairs(partition.test, validation), test_rng)
    return (
        validation if protocol.validation else validation_pool[: protocol.validation_size],
        test if protocol.test else test_pool[: protocol.test_size],
    )


def _encode_pairs(provided: list[tuple[str, str]], items: pa.Table, name: str) -> Pairs:
    if not provided:
        return Pairs.from_parts([])
    ids = pa.array([item for pair in provided for item in pair], items["id"].type)
    indices = pc.index_in(ids, items["id"]).cast(pa.uint32()).fill_null(NO_ITEM).to_numpy()
    is_unknown = indices == NO_ITEM
    if (is_unknown[0::2] | is_unknown[1::2]).all():
        raise InputError(
            f"each of the {len(provided):,} provided {name} pairs has an id that the dataset "
            f"lacks, such as {ids[is_unknown.argmax()].as_py()!r:.80}, so every score would be 0; "
            f"use the dataset's id format, such as {items['id'][0].as_py()!r:.80}"
        )
    return Pairs.from_items(indices[0::2].copy(), indices[1::2].copy())


def subtract_pairs(pool: Pairs, provided: Pairs) -> Pairs:
    """Return the multiset difference: `pool` without one equal pair for each of `provided`.

    Removing all equal pairs would exclude the most frequent pairs from the other sample.
    """
    if not len(provided):
        return pool
    return pool[count_earlier_duplicates(pool.keys) >= provided.count_occurrences(pool)]


def _shuffle_pairs(pairs: Pairs, rng: np.random.Generator) -> Pairs:
    return pairs[rng.permutation(len(pairs))]


def _build_cases(corpus: Corpus, pairs: Pairs, protocol: Protocol, name: str) -> Cases:
    cases = Cases.from_pairs(corpus, pairs, protocol).without_excluded_targets(protocol)
    if not len(cases):
        raise InputError(
            f"in each of the {len(pairs):,} {name} pairs the target repeats its "
            f"{protocol.exclude}, which leaves nothing to predict; drop repeats from the data, add "
            'sessions, or set exclude to "none"'
        )
    return cases
