"""The contract of `Ranker`, checked against brute force for each implementation."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from itemtune_trainer.data.pairs import NO_ITEM
from itemtune_trainer.models.cooccurrence.ranker import CountingRanker, SavedNeighbourRanker
from itemtune_trainer.ranking import ranker as ranker_module
from itemtune_trainer.ranking.embedding_ranker import EmbeddingRanker
from itemtune_trainer.ranking.precomputed import PrecomputedRanker
from itemtune_trainer.ranking.ranker import Ranker
from tests.trainer.support.embeddings import build_random_embeddings
from tests.trainer.support.list_corpora import (
    ITEM_COUNT,
    build_indexed_corpus,
    maybe_unknown_items,
    session_lists,
    shard_counts,
)
from tests.trainer.support.query_batches import (
    Query,
    build_query_batch,
    query_lists,
    single_item_query_lists,
)
from tests.trainer.support.reference_rankings import (
    OFFSET_RANGES,
    score_by_counting,
    score_by_vectors,
)

TOLERANCE = 1e-4


class Case(NamedTuple):
    ranker: Ranker
    scorings: list
    score_items: Callable
    """Returns the reference scores for a scoring and a query."""


def build_embedding_case(item_count, seed):
    embeddings = build_random_embeddings(item_count, 6, seed)
    scorings = [("cosine", 0, 0), ("symmetric", 0.3, 0.7), ("symmetric", 0, 0.7), ("cosine", -1, 1)]
    return Case(EmbeddingRanker(embeddings), scorings, partial(score_by_vectors, embeddings))


def build_counting_case(sessions, shard_count):
    scorings = [(rule, decay) for rule in (*OFFSET_RANGES, "item_knn") for decay in (0, 0.7)]
    ranker = CountingRanker(build_indexed_corpus(sessions, shard_count))
    return Case(ranker, scorings, partial(score_by_counting, sessions))


def build_saved_case(sessions, is_precomputed):
    """Save a counting ranker. The items of the loaded one are the rows of the original."""
    original, scoring = CountingRanker(build_indexed_corpus(sessions)), ("sequential_rules", 0.5)
    row_sessions = [original.find_rows(np.array(each, np.uint32)).tolist() for each in sessions]
    if not is_precomputed:
        columns = pa.table(original.to_columns(scoring, 0))
        ranker = SavedNeighbourRanker.from_columns(original.counts, columns)
        return Case(ranker, [scoring], partial(score_by_counting, row_sessions))

    def score_last_item(scoring, query):
        rows = [row for row in query.items if row < len(original.items)][-1:]
        return score_by_counting(row_sessions, scoring, Query(rows, [0] * len(rows), []))

    columns = pa.table(Ranker.to_columns(original, scoring, 0))
    return Case(PrecomputedRanker(original.counts, columns), [scoring], score_last_item)


CASES = {
    "embedding": st.builds(build_embedding_case, st.integers(1, ITEM_COUNT), st.integers(0, 1000)),
    "counting": st.builds(build_counting_case, session_lists.filter(any), shard_counts),
    "saved": st.builds(build_saved_case, session_lists.filter(any), st.just(False)),
    "precomputed": st.builds(build_saved_case, session_lists.filter(any), st.just(True)),
}
list_lengths = st.integers(1, ITEM_COUNT + 2)
any_query_lists = query_lists | single_item_query_lists


def score_allowed_items(case, scoring, query, excludes_last_item, candidates=None):
    known_items = [item for item in query.items if item in case.ranker.items]
    excluded_items = query.excluded_items + known_items[-1:] * excludes_last_item
    return {
        item: score
        for item, score in case.score_items(scoring, query).items()
        if item not in excluded_items and (candidates is None or item in candidates)
    }


@pytest.mark.parametrize("kind", CASES)
@pytest.mark.parametrize("has_candidates", [False, True])
@given(data=st.data(), queries=any_query_lists, k=list_lengths, excludes_last_item=st.booleans())
def test_get_top_k_matches_brute_force(kind, has_candidates, data, queries, k, excludes_last_item):
    case = data.draw(CASES[kind])
    scoring = data.draw(st.sampled_from(case.scorings))
    candidates = None
    if has_candidates:
        candidates = np.array(data.draw(st.lists(maybe_unknown_items)), np.uint32)

    for batch in (queries, queries[:1]):  # a single query can take a path of its own
        query_batch = build_query_batch(batch, excludes_last_item)
        top_k = case.ranker.get_top_k(query_batch, scoring, k, candidates)
        assert top_k.items.shape == top_k.scores.shape == (len(batch), k)
        assert (top_k.items.dtype, top_k.scores.dtype) == (np.uint32, np.float32)
        for query, items, scores in zip(batch, *top_k, strict=True):
            expected = score_allowed_items(case, scoring, query, excludes_last_item, candidates)
            best_scores = sorted(expected.values(), reverse=True)[:k]
            length = len(best_scores)
            assert len(set(items[:length])) == length
            assert [expected[item] for item in items[:length]] == pytest.approx(
                best_scores, abs=TOLERANCE
            )
            assert scores[:length].tolist() == pytest.approx(best_scores, abs=TOLERANCE)
            assert (items[length:] == NO_ITEM).all()
            assert np.isneginf(scores[length:]).all()
            if len(query.items) == 1:  # equal scores are then exactly equal
                entries = zip(-scores[:length], case.ranker.find_rows(items), strict=False)
                assert all(first < second for first, second in pairwise(entries))


@pytest.mark.parametrize("kind", CASES)
@given(data=st.data(), queries=any_query_lists, k=list_lengths, excludes_last_item=st.booleans())
def test_a_rank_is_the_targets_position_in_its_list(kind, data, queries, k, excludes_last_item):
    case, batch = data.draw(CASES[kind]), build_query_batch(queries, excludes_last_item)
    targets = [data.draw(maybe_unknown_items) for _ in queries]
    with patch.object(ranker_module, "MAX_BATCH_CELLS", 3 * k):
        ranks = case.ranker.rank_targets(batch, np.array(targets, np.uint32), case.scorings, k)
    assert ranks.dtype == np.uint16

    for scoring, ranks_row in zip(case.scorings, ranks, strict=True):
        lists = case.ranker.get_top_k(batch, scoring, ITEM_COUNT + 2)
        for target, rank, items, scores in zip(targets, ranks_row, *lists, strict=True):
            expected = items.tolist().index(target) + 1 if target in set(items) - {NO_ITEM} else 0
            if expected and kind == "embedding":  # its ties count against it
                expected = np.count_nonzero(scores >= scores[expected - 1])
            assert rank == (expected if expected <= k else 0)


@pytest.mark.parametrize("kind", CASES)
@given(data=st.data(), queries=single_item_query_lists)
def test_rank_targets_accepts_no_scorings(kind, data, queries):
    batch = build_query_batch(queries)
    ranks = data.draw(CASES[kind]).ranker.rank_targets(batch, batch.last_items, [], 10)
    assert ranks.shape == (0, len(queries))
