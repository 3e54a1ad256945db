import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from itemtune_trainer.data.event_sequence import EventSequence
from itemtune_trainer.data.sessions import build_corpus
from itemtune_trainer.evaluation.holdout import hold_out_last_items
from itemtune_trainer.models.cooccurrence.counting import NeighbourCounter
from itemtune_trainer.models.cooccurrence.ranker import CountingRanker
from itemtune_trainer.models.cooccurrence.rules import RULES
from itemtune_trainer.ranking.queries import QueryBatch
from tests.trainer.support.list_corpora import (
    ITEM_COUNT,
    build_indexed_corpus,
    build_pairs,
    session_lists,
)


def rank_by_rule(train, rule, pairs, max_rank):
    queries = QueryBatch.from_items(pairs.queries)
    ranker = CountingRanker(train)
    [ranks] = ranker.rank_targets(queries, pairs.targets, [(rule, 1)], max_rank)
    ranks[pairs.is_repeat & ranker.is_known(pairs.targets)] = 1  # as in the paper
    return ranks


def test_a_table_keeps_only_the_best_neighbours_of_each_item():
    corpus = build_indexed_corpus([[0, item] for item in range(1, 9) for _ in range(item)])
    items = np.arange(9, dtype=np.uint32)
    counter = NeighbourCounter(EventSequence.from_corpus(corpus, items))
    table = counter.build_table(RULES["sequential_rules_both_ways"], depth=3)
    assert np.diff(table.offsets).tolist() == [3] + [1] * 8
    assert sorted(table.neighbours[:3]) == sorted(table.scores[:3]) == [6, 7, 8]


def test_recent_popularity_goes_by_date_where_there_are_dates():
    sessions = [[1, 2]] * 3 + [[3, 4]] * 20
    times = [[9, 9]] * 3 + [[day, day] for day in range(-20, 0)]
    queries = QueryBatch.from_items(np.array([4], np.uint32), "none")

    def list_items(corpus):
        return CountingRanker(corpus).get_top_k(queries, ("recent_popularity", 1), 2).items.tolist()

    assert list_items(build_indexed_corpus(sessions, times=times)) == [[1, 2]]
    assert list_items(build_indexed_corpus(sessions)) == [[4, 3]]


@given(session_lists, st.permutations(range(ITEM_COUNT)), st.sampled_from(list(RULES)))
def test_ties_do_not_depend_on_item_indices(sessions, permutation, rule):
    pairs = [(query, target) for query in range(ITEM_COUNT) for target in range(ITEM_COUNT)]

    def permute_items(item_lists):
        return [[permutation[item] for item in items] for items in item_lists]

    permuted_corpus = build_indexed_corpus(permute_items(sessions))
    assert np.array_equal(
        rank_by_rule(build_indexed_corpus(sessions), rule, build_pairs(pairs), 5),
        rank_by_rule(permuted_corpus, rule, build_pairs(permute_items(pairs)), 5),
    )


@pytest.mark.parametrize(
    ("dataset", "expected"),
    [
        ("ecommerce", [6.31, 29.17, 29.83, 30.66]),
        ("kosarak", [34.62, 43.53, 44.28, 36.10]),
        ("30music", [5.83, 32.88, 34.84, 35.99]),
        ("diginetica", [12.55, 34.61, 37.27, 41.72]),
    ],
)
def test_hit_rates_on_public_data(shared_directory, dataset, expected):
    lines = (shared_directory / "data" / f"{dataset}.txt").read_text().splitlines()
    holdout = hold_out_last_items(build_corpus(map(str.split, lines)))
    rules = "popularity", "next_item", "sequential_rules", "sequential_rules_both_ways"
    ranks = [rank_by_rule(holdout.train, rule, holdout.validation, 10) for rule in rules]
    assert [100 * np.mean(row > 0) for row in ranks] == pytest.approx(expected, abs=0.005)
