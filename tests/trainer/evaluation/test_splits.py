from collections import Counter
from itertools import count

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from itemtune_trainer.data.pairs import NO_ITEM
from itemtune_trainer.errors import InputError
from itemtune_trainer.evaluation.protocol import MAX_PAIRS, Protocol
from itemtune_trainer.evaluation.splits import compute_cold_start_masks, make_split, sample_sessions
from tests.trainer.support.list_corpora import (
    build_indexed_corpus,
    build_pairs,
    item_indices,
    list_consecutive_pairs,
    list_pairs,
    list_sessions,
    pair_lists,
    session_lists,
    shard_counts,
)
from tests.trainer.support.query_batches import list_queries

SPLITS = ["last_item", "time", "sessions", "last_sessions"]
seeds = st.integers(0, 2**32)
long_sessions = st.lists(st.lists(item_indices, min_size=3, max_size=6), min_size=3, max_size=3)
splittable_sessions = st.builds(list.__add__, session_lists, long_sessions)


def build_unique_sessions(lengths):
    """Return sessions in which every event is a new item, so a pair identifies its position."""
    indices = count()
    return [[next(indices) for _ in range(length)] for length in lengths]


def build_timed_corpus(sessions, shard_count=1, item_count=1000):
    return build_indexed_corpus(
        sessions, shard_count, build_unique_sessions(map(len, sessions)), item_count
    )


def list_contents(split):
    return list_sessions(split.train), list_pairs(split.validation), list_pairs(split.test)


@given(splittable_sessions, shard_counts, seeds)
def test_last_item_holds_out_each_sessions_last_pair(sessions, shard_count, seed):
    split = make_split(build_indexed_corpus(sessions, shard_count), Protocol(preset="paper"), seed)
    train, validation, test = list_contents(split)
    last_pairs = [tuple(session[-2:]) for session in sessions if len(session) > 1]
    assert train == [session[:-1] for session in sessions if len(session) > 1]
    assert Counter(validation + test) == Counter(last_pairs)
    assert len(validation) == len(last_pairs) // 2
    assert split.repeat_share == pytest.approx(
        np.mean([query == target for query, target in last_pairs])
    )


@given(splittable_sessions, shard_counts, seeds)
def test_sessions_are_held_out_whole(sessions, shard_count, seed):
    sessions = build_unique_sessions(map(len, sessions))
    split = make_split(build_timed_corpus(sessions, shard_count), Protocol(split="sessions"), seed)
    train, *samples = list_contents(split)
    held_out = [
        [session for session in sessions if set(list_consecutive_pairs([session])) & set(pairs)]
        for pairs in samples
    ]
    assert [sorted(pairs) for pairs in samples] == [
        list_consecutive_pairs(part) for part in held_out
    ]
    assert sorted(train + held_out[0] + held_out[1]) == [session for session in sessions if session]


@given(st.lists(st.lists(st.integers(0, 8), max_size=9), max_size=25), st.booleans(), shard_counts)
def test_the_time_split_puts_no_later_or_tied_event_in_an_earlier_period(
    times, is_sorted, shard_count
):
    times = [[0, 0, 4, 8], *(sorted(session) if is_sorted else session for session in times)]
    sessions = build_unique_sessions(map(len, times))
    event_times = [time for session in times for time in session]
    try:
        protocol = Protocol(split="time", ties="file_order")
        split = make_split(build_indexed_corpus(sessions, shard_count, times, 300), protocol, 1)
    except InputError:
        assume(is_sorted)  # unsorted times can leave validation without a pair
        raise
    train, validation, test = list_contents(split)
    validation_times, test_times = (
        [event_times[target] for _, target in pairs] for pairs in (validation, test)
    )
    assert max(event_times[event] for session in train for event in session) < min(validation_times)
    assert max(event_times[event] for pair in validation for event in pair) < min(test_times)
    assert set(validation + test) <= set(list_consecutive_pairs(sessions))
    if is_sorted:
        assert sorted(list_consecutive_pairs(train) + validation + test) == list_consecutive_pairs(
            sessions
        )


@pytest.mark.parametrize("split_name", SPLITS[1:])
def test_a_tenth_goes_to_validation_and_a_tenth_to_the_test(split_name):
    split = make_split(
        build_timed_corpus(build_unique_sessions([6] * 100)), Protocol(split=split_name), 1
    )
    assert (len(split.validation), len(split.test)) == (50, 50)


@pytest.mark.parametrize("split_name", SPLITS)
@given(sessions=splittable_sessions, seed=seeds, shard_count=shard_counts)
def test_the_default_preset_drops_repeats_from_the_paper_sample(
    split_name, sessions, seed, shard_count
):
    sizes = {"split": split_name, "validation_size": 6, "test_size": 6}
    paper_split = make_split(build_timed_corpus(sessions), Protocol(preset="paper", **sizes), seed)
    train, *samples = list_contents(paper_split)
    expected = [
        [(query, target) for query, target in pairs if query != target] for pairs in samples
    ]
    corpus = build_timed_corpus(sessions, shard_count)
    if all(expected):
        split = make_split(corpus, Protocol(**sizes), seed)
        assert list_contents(split) == (train, *expected)
        assert split.repeat_share == paper_split.repeat_share
    else:
        with pytest.raises(InputError, match="repeats its query"):
            make_split(corpus, Protocol(**sizes), seed)


@pytest.mark.parametrize("split_name", SPLITS)
def test_test_targets_change_neither_training_nor_validation(split_name):
    sessions = build_unique_sessions([5] * 100)
    protocol = Protocol(split=split_name, validation_size=20, test_size=20)
    train, validation, test = list_contents(make_split(build_timed_corpus(sessions), protocol, 3))
    swapped = {target: query if target % 2 else 999 for query, target in test}
    changed = [[swapped.get(item, item) for item in session] for session in sessions]
    changed_contents = list_contents(make_split(build_timed_corpus(changed), protocol, 3))
    assert changed_contents[:2] == (train, validation)
    assert changed_contents[2] != test


@pytest.mark.parametrize("split_name", SPLITS)
def test_the_maximum_test_size_takes_all_remaining_pairs_and_keeps_validation(split_name):
    corpus = build_timed_corpus(build_unique_sessions([5] * 100))
    small, large = (
        make_split(corpus, Protocol(split=split_name, validation_size=15, test_size=size), 1)
        for size in (10, MAX_PAIRS)
    )
    assert list_pairs(large.validation) == list_pairs(small.validation)
    assert (len(small.validation), len(small.test)) == (15, 10)
    assert len(set(list_pairs(large.test))) == (85 if split_name == "last_item" else 40)
    assert not set(list_pairs(large.test)) & set(list_pairs(large.validation))


def test_last_sessions_holds_out_the_last_two_tenths_in_order():
    sessions = build_unique_sessions([3] * 30)
    split = make_split(build_timed_corpus(sessions, 4), Protocol(split="last_sessions"), 1)
    train, validation, test = list_contents(split)
    assert train == sessions[:24]
    assert sorted(validation) == list_consecutive_pairs(sessions[24:27])
    assert sorted(test) == list_consecutive_pairs(sessions[27:])


@pytest.mark.parametrize("split_name", SPLITS)
@pytest.mark.parametrize("query", ["item", "session"])
@pytest.mark.parametrize("exclude", ["query", "session", "none"])
def test_a_case_has_the_session_before_its_target_and_an_allowed_target(split_name, query, exclude):
    sessions = np.random.default_rng(0).integers(6, size=(40, 6)).tolist()
    protocol = Protocol(split=split_name, query=query, exclude=exclude)
    corpus = build_timed_corpus(sessions, 3)
    split = make_split(corpus, protocol, 1)
    sample = make_split(corpus, protocol.model_copy(update={"exclude": "none"}), 1)

    expected = []
    for position in sample.test.pairs.positions:
        *items, target = sessions[position // 6][: position % 6 + 1]
        excluded = {"query": items[-1:], "session": items, "none": []}[exclude]
        if target not in excluded:
            expected.append((items if query == "session" else items[-1:], set(excluded), target))
    _, queries = split.test.queries.select_known(lambda items: items < 6)
    assert [
        (each.items, set(each.excluded_items), target)
        for each, target in zip(list_queries(queries), split.test.targets, strict=True)
    ] == expected
    kept_share = (len(split.validation) + len(expected)) / (
        len(sample.validation) + len(sample.test)
    )
    assert split.excluded_share == pytest.approx(1 - kept_share)


def test_the_seed_determines_the_sample():
    corpus = build_timed_corpus(build_unique_sessions([5] * 100))
    first, same_seed, other_seed = (
        list_contents(make_split(corpus, Protocol(), seed)) for seed in (1, 1, 2)
    )
    assert first == same_seed != other_seed


@pytest.mark.parametrize(
    ("provided_name", "sampled_name"), [("test", "validation"), ("validation", "test")]
)
def test_the_sampled_pairs_exclude_the_provided_pairs(provided_name, sampled_name):
    corpus = build_indexed_corpus([[0, 1, 2]] * 3 + [[0, 3, 4], [0, 5, 6]])
    pairs = [("1", "2"), ("3", "4"), ("1", "new"), ("old", "new"), ("7", "7")]
    split = make_split(corpus, Protocol(**{provided_name: pairs}), 1)
    assert list_pairs(getattr(split, provided_name)) == [
        (1, 2),
        (3, 4),
        (1, NO_ITEM),
        (NO_ITEM, NO_ITEM),
    ]
    assert sorted(list_pairs(getattr(split, sampled_name))) == [(1, 2), (1, 2), (5, 6)]


@pytest.mark.parametrize("provided_name", ["validation", "test"])
def test_provided_pairs_that_all_have_unknown_ids_are_rejected(provided_name):
    protocol = Protocol(**{provided_name: [("1", "2.0"), ("old", "4")]})
    with pytest.raises(
        InputError, match=rf"2 provided {provided_name} pairs .* lacks, such as '2\.0'"
    ):
        make_split(build_indexed_corpus([[0, 1, 2], [0, 3, 4]]), protocol, 1)


@pytest.mark.parametrize("split_name", SPLITS)
def test_provided_pairs_are_used_unchanged(split_name):
    protocol = Protocol(
        split=split_name, validation=[("1", "2")] * 2, test=[("4", "3")], test_size=5
    )
    split = make_split(build_timed_corpus(build_unique_sessions([5] * 9)), protocol, 1)
    assert list_contents(split)[1:] == ([(1, 2), (1, 2)], [(4, 3)])


@pytest.mark.parametrize(
    ("split_name", "sessions", "times", "message"),
    [
        ("last_item", [[1], [2]], None, "0 validation and 0 test pairs"),
        ("last_item", [[1, 2, 3]], None, "0 validation and 1 test pairs"),
        ("last_item", [[1, 2], [2, 3]], None, "no training session with two events"),
        ("sessions", [[1, 2], [2, 3], [4]], None, "needs three sessions"),
        ("time", [[1, 2, 3, 4]], None, "needs event dates"),
        ("time", [[1, 2, 3, 4]], [[7, 7, 7, 8]], "three different times"),
    ],
)
def test_data_that_cannot_be_split_is_rejected_with_the_cause(split_name, sessions, times, message):
    with pytest.raises(InputError, match=message):
        make_split(build_indexed_corpus(sessions, times=times), Protocol(split=split_name), 1)


def test_a_sample_keeps_whole_sessions_over_the_same_events():
    sessions = build_unique_sessions([4] * 100)
    corpus = build_timed_corpus(sessions, 3)
    sample = sample_sessions(corpus, 0.25, 1)
    assert sample.session_count == 25
    assert all(session in sessions for session in list_sessions(sample))
    assert sample.shards[0].events is corpus.shards[0].events
    assert list_sessions(sample) == list_sessions(
        sample_sessions(build_timed_corpus(sessions), 0.25, 1)
    )
    assert list_sessions(sample) != list_sessions(sample_sessions(corpus, 0.25, 2))
    assert list_sessions(sample_sessions(corpus, 1, 1)) == sessions


@given(session_lists, pair_lists, shard_counts)
def test_cold_start_slices_follow_adjacent_counts_in_training(sessions, pairs, shard_count):
    sessions = sessions + sessions[::2] + sessions[::3]
    pairs = pairs + list_consecutive_pairs(sessions)
    counts = Counter(list_consecutive_pairs(sessions))
    masks = compute_cold_start_masks(
        build_indexed_corpus(sessions, shard_count), build_pairs(pairs)
    )
    assert masks["count_0"].tolist() == [counts[pair] == 0 for pair in pairs]
    assert masks["count_below_3"].tolist() == [counts[pair] < 3 for pair in pairs]
