from itertools import batched, groupby

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import itemtune
from itemtune_trainer.data.ties import apply_tie_rule, detect_tie_rule
from itemtune_trainer.evaluation.protocol import Protocol
from itemtune_trainer.evaluation.splits import make_split
from tests.trainer.support.list_corpora import (
    build_indexed_corpus,
    item_indices,
    list_sessions,
    shard_counts,
)

basket_sessions = st.lists(
    st.lists(st.lists(item_indices, min_size=1, max_size=5), min_size=1, max_size=3), min_size=1
)


def build_basket_corpus(sessions, shard_count=1):
    return build_indexed_corpus(
        [[item for basket in baskets for item in basket] for baskets in sessions],
        shard_count,
        [[time for time, basket in enumerate(baskets) for _ in basket] for baskets in sessions],
    )


@given(basket_sessions, shard_counts, st.integers(0, 100))
def test_the_order_of_tied_rows_has_no_effect_and_other_order_is_kept(sessions, shard_count, seed):
    corpus = build_basket_corpus(sessions)
    shuffled = list_sessions(apply_tie_rule(corpus, "unordered", seed))
    reversed_baskets = [[basket[::-1] for basket in baskets] for baskets in sessions]
    other_corpus = build_basket_corpus(reversed_baskets, shard_count)
    assert list_sessions(apply_tie_rule(other_corpus, "unordered", seed)) == shuffled
    for baskets, items in zip(sessions, map(iter, shuffled), strict=True):
        for basket in baskets:
            assert sorted(next(items) for _ in basket) == sorted(basket)
    assert apply_tie_rule(corpus, "file_order", seed) is corpus


@pytest.mark.parametrize("has_times", [True, False])
def test_each_session_and_seed_gets_an_order_of_its_own(has_times):
    corpus = build_indexed_corpus([[0, 1, 2]] * 600, times=[[7] * 3] * 600 if has_times else None)
    first, second = (list_sessions(apply_tie_rule(corpus, "unordered", seed)) for seed in (1, 2))
    counts = [len(list(group)) for _, group in groupby(sorted(first))]
    assert len(counts) == 6
    assert min(counts) > 70
    assert np.mean([one == other for one, other in zip(first, second, strict=True)]) < 0.25


def test_the_lines_of_one_item_are_not_made_adjacent():
    corpus = build_basket_corpus([[[0, 1, 2, 3, 4] * 2]] * 200)
    sessions = np.array(list_sessions(apply_tie_rule(corpus, "unordered", 1)))
    assert np.mean(sessions[:, 1:] == sessions[:, :-1]) == pytest.approx(1 / 9, abs=0.03)


def test_the_baskets_of_one_session_do_not_share_an_order():
    [items] = list_sessions(apply_tie_rule(build_basket_corpus([[[0, 1, 2]] * 60]), "unordered", 1))
    assert len(set(batched(items, 3, strict=True))) == 6


@pytest.mark.parametrize(
    ("times", "expected"),
    [([1, 1, 1, 2], "unordered"), ([1, 1, 2], "file_order"), ([1, 2, 3], "file_order")],
)
def test_ties_are_unordered_where_over_half_of_consecutive_events_tie(times, expected):
    corpus = build_indexed_corpus([list(range(len(times)))] * 9, 2, [times] * 9)
    assert detect_tie_rule(corpus) == expected
    assert make_split(corpus, Protocol(), 1).protocol.ties == expected
    assert make_split(corpus, Protocol(preset="paper"), 1).protocol.ties == "file_order"


@pytest.mark.filterwarnings("ignore::itemtune.DataWarning")
@pytest.mark.parametrize("time", ["2024-03-25", 17])
def test_fit_learns_nothing_from_the_order_of_a_baskets_rows(time):
    rng = np.random.default_rng(0)
    rows = [
        (order, f"item{item:02}", time)
        for order in range(300)
        for item in np.sort(rng.choice(60, 8, replace=False))
    ]
    log = pd.DataFrame(rows, columns=["order_id", "item_id", "time"])

    def measure_distance_to_neighbours(**options):
        model = itemtune.fit(log, window=1, epochs=30, subsample=0, **options)
        distances = [
            abs(int(result.id[4:]) - int(id[4:]))
            for id in model.items
            for result in model.recommend(id, 3)
        ]
        return model.manifest.ties, np.mean(distances)

    assert measure_distance_to_neighbours(ties="file_order") < ("file_order", 6)
    rule, distance = measure_distance_to_neighbours()
    assert rule == "unordered"
    assert distance > 15
