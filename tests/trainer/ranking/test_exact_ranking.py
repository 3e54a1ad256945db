import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.support.one_item_queries import find_top_items, rank_pairs
from itemtune_trainer.data.pairs import NO_ITEM, Pairs
from itemtune_trainer.ranking import exact_ranking
from itemtune_trainer.ranking.embedding_ranker import MAX_UNBATCHED_QUERIES, warm_up_ranking
from itemtune_trainer.ranking.kernels import matmul
from itemtune_trainer.ranking.scoring import Scorer, build_index_vectors
from itemtune_trainer.ranking.shortlists import Shortlister
from tests.trainer.support.embeddings import (
    SCORINGS,
    build_random_embeddings,
    compute_reference_scores,
)
from tests.trainer.support.list_corpora import build_pairs, list_pairs

models = st.builds(
    build_random_embeddings,
    item_count=st.sampled_from([1, 2, 7, 64, 65, 512, 1100]),
    dim=st.sampled_from([1, 3, 16, 50, 130]),
    seed=st.integers(0, 1000),
)
weights = st.sampled_from([0, 0.05, 1, -0.5, 20])
max_ranks = st.sampled_from([1, 3, 10, 1000])


def sample_pairs(model, scoring, pair_count=40):
    """Return pairs whose targets have log-uniform ranks, two for each query."""
    rng = np.random.default_rng(1)
    size = len(model.items)
    pairs = []
    for row in rng.integers(size, size=pair_count // 2).repeat(2):
        order = np.argsort(-compute_reference_scores(model, scoring, 0, row))
        pairs.append(model.items[[row, order[int(size ** rng.random()) - 1]]])
    return build_pairs(pairs)


def compute_reference_ranks(model, pair, scoring, weight, tolerances):
    """Return a rank for each of `tolerances`, a relative change of the target's score."""
    query, target = (np.argmax(model.items == item) for item in pair)
    scores = compute_reference_scores(model, scoring, weight, query)
    other_scores = np.delete(scores, [query, target])
    thresholds = scores[target] + np.array(tolerances) * (1 + np.abs(scores).max())
    return [
        1 if query == target else 1 + np.count_nonzero(other_scores >= threshold)
        for threshold in thresholds
    ]


def assert_ranks_match(model, pairs, scoring, weights, max_rank):
    ranks = rank_pairs(model, pairs, scoring, weights, max_rank)
    assert (ranks.shape, ranks.dtype) == ((len(weights), len(pairs)), np.uint16)
    for weight, ranks_row in zip(weights, ranks, strict=True):
        for pair, rank in zip(list_pairs(pairs), ranks_row, strict=True):
            best, worst = compute_reference_ranks(model, pair, scoring, weight, [1e-6, -1e-6])
            assert (best <= rank <= min(worst, max_rank)) if rank > 0 else (worst > max_rank)


@pytest.mark.parametrize("scoring", SCORINGS)
@settings(max_examples=25)
@given(model=models, weights=st.lists(weights, min_size=1, max_size=3), max_rank=max_ranks)
def test_ranks_match_brute_force_to_within_rounding(scoring, model, weights, max_rank):
    assert_ranks_match(model, sample_pairs(model, scoring, 21), scoring, weights, max_rank)


@pytest.mark.parametrize("scoring", SCORINGS)
def test_pruning_blocks_by_score_bounds_changes_no_rank(scoring):
    """There are enough queries for projections with axes, and low-rank vectors for tight bounds."""
    model = build_random_embeddings(2000, 24)
    for vectors in (model.inputs, model.outputs):
        vectors[:] = vectors[:, :3] @ vectors[:3] + vectors / 20
    pairs = sample_pairs(model, scoring, 700)
    ranks = rank_pairs(model, pairs, scoring, [0, 0.2], 3)
    assert 0.05 < np.mean(ranks > 0) < 0.5
    assert_ranks_match(model, pairs, scoring, [0, 0.2], 3)


@pytest.mark.parametrize("scoring", ["euclidean", "input_output", "symmetric"])
@settings(max_examples=25)
@given(model=models, max_rank=max_ranks)
def test_integer_vectors_rank_exactly_with_ties_above_the_target(scoring, model, max_rank):
    model = replace(model, inputs=model.inputs.round(), outputs=model.outputs.round())
    pairs = sample_pairs(model, scoring)
    expected = [
        compute_reference_ranks(model, pair, scoring, 0, [0])[0] for pair in list_pairs(pairs)
    ]
    ranks = rank_pairs(model, pairs, scoring, [0], max_rank)
    assert ranks[0].tolist() == [rank if rank <= max_rank else 0 for rank in expected]


@pytest.mark.parametrize("scoring", SCORINGS)
def test_a_duplicate_of_the_target_always_ranks_above_it(scoring):
    model = replace(build_random_embeddings(1400, 50), counts=np.full(1400, 3))
    model.inputs[700:], model.outputs[700:] = model.inputs[:700], model.outputs[:700]
    queries = model.items[:200]
    top_k, _ = find_top_items(model, queries, scoring, 0.3, 1)
    duplicates = dict(zip(model.items, np.roll(model.items, 700), strict=True))
    pairs = [
        (query, target)
        for query, target in zip(queries, top_k[:, 0], strict=True)
        if duplicates[target] != query
    ]
    pairs += [(query, target) for query, target in zip(queries, model.items[300:], strict=False)]
    ranks, duplicate_ranks = (
        rank_pairs(model, build_pairs(tuples), scoring, [0.3], 1000)
        for tuples in (pairs, [(query, duplicates[target]) for query, target in pairs])
    )
    assert np.array_equal(ranks, duplicate_ranks)
    assert ranks[ranks > 0].min() >= 2


@pytest.mark.parametrize("scoring", SCORINGS)
@pytest.mark.parametrize("value", [0, 1, np.nan, np.inf, 1e30])
def test_a_collapsed_or_diverged_model_has_no_hits(scoring, value):
    model = build_random_embeddings(30, 5)
    model.inputs[:] = model.outputs[:] = value
    assert not rank_pairs(
        model, Pairs.from_items(model.items[1:], model.items[:-1]), scoring, [0], 10
    ).any()


@pytest.mark.parametrize("scoring", SCORINGS)
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e30])
def test_an_invalid_vector_outranks_every_target_and_is_never_recommended(scoring, value):
    model = build_random_embeddings(600, 5)
    model.inputs[555, 0] = model.outputs[555, 0] = value
    invalid_item, queries = model.items[555], model.items[:20]
    top_k, _ = find_top_items(model, np.append(queries, invalid_item), scoring, 0, 599)
    assert invalid_item not in top_k
    assert (top_k[-1] == NO_ITEM).all()
    pairs = [
        *zip(queries, top_k[:, 0], strict=False),
        (queries[0], invalid_item),
        (invalid_item, queries[0]),
    ]
    assert rank_pairs(model, build_pairs(pairs), scoring, [0], 1000).tolist() == [[2] * 20 + [0, 0]]


def test_unknown_items_miss_and_repeats_hit():
    model = build_random_embeddings(5, 4)
    known, untrained = model.items[0], min(set(range(8)) - set(model.items))
    unknown_items = [untrained, 5000, NO_ITEM]
    misses = [
        pair for item in unknown_items for pair in [(item, known), (known, item), (item, item)]
    ]
    ranks = rank_pairs(model, build_pairs([(known, known), *misses]), "cosine", [0], 10)
    assert ranks.tolist() == [[1] + [0] * 9]
    top_k, scores = find_top_items(model, np.array(unknown_items, np.uint32), "cosine", 0, 2)
    assert (top_k == NO_ITEM).all()
    assert np.isneginf(scores).all()
    assert rank_pairs(model, build_pairs([]), "cosine", [0, 1], 10).shape == (2, 0)


@pytest.mark.parametrize("scoring", SCORINGS)
@settings(max_examples=20)
@given(model=models, weight=weights, k=max_ranks, has_candidates=st.booleans())
def test_top_items_match_an_inner_product_index(scoring, model, weight, k, has_candidates):
    rows = np.random.default_rng(2).integers(len(model.items), size=8)
    candidates = np.append(model.items[::-2], model.items[-1:] + 5000) if has_candidates else None
    top_k, scores = find_top_items(model, model.items[rows], scoring, weight, k, candidates)
    queries, items = build_index_vectors(model, scoring, weight)
    for row, items_row, scores_row in zip(rows, top_k, scores, strict=True):
        products = items.astype(np.float64) @ queries[row]
        scores_by_item = dict(zip(model.items.tolist(), products, strict=True))
        allowed = set(model.items[::-2] if has_candidates else model.items) - {model.items[row]}
        best_scores = sorted((scores_by_item[item] for item in allowed), reverse=True)[:k]
        top_items = items_row[: len(best_scores)].tolist()
        expected_scores = pytest.approx(best_scores, abs=1e-5 * (1 + np.abs(products).max()))
        assert len(set(top_items) & allowed) == len(best_scores)
        assert [scores_by_item[item] for item in top_items] == expected_scores
        assert scores_row[: len(best_scores)].tolist() == expected_scores
        assert (items_row[len(best_scores) :] == NO_ITEM).all()


def test_tied_items_are_listed_most_frequent_first():
    model = build_random_embeddings(900, 4)
    model.inputs[:] = 1
    top_k, _ = find_top_items(model, model.items[2:3], "cosine", 0, 5)
    assert top_k[0].tolist() == model.items[[0, 1, 3, 4, 5]].tolist()


@pytest.mark.parametrize("scoring", SCORINGS)
def test_ranks_agree_with_top_items_across_batches(scoring, monkeypatch):
    monkeypatch.setattr(exact_ranking, "_MAX_BATCH_FLOATS", 5000)
    model = build_random_embeddings(1500, 20)
    queries = model.items[::5]
    top_k, _ = find_top_items(model, queries, scoring, 0.1, 12)
    ranks = rank_pairs(
        model, Pairs.from_items(queries.repeat(12), top_k.ravel()), scoring, [0.1], 10
    )
    assert (ranks.reshape(-1, 12) == [*range(1, 11), 0, 0]).all()


@pytest.mark.parametrize("scoring", SCORINGS)
@settings(max_examples=20)
@given(
    model=models,
    weight=weights,
    k=max_ranks,
    scale=st.sampled_from([1, 1e-3, 1e-6, 1e-22, 1e15]),
    offset=st.sampled_from([0, 1]),
    has_candidates=st.booleans(),
)
def test_a_few_queries_get_the_lists_that_they_have_in_a_block_scan(
    scoring, model, weight, k, scale, offset, has_candidates
):
    for matrix in (model.inputs, model.outputs):
        matrix[:] = matrix * scale + offset
    model.inputs[5::50] = np.nan
    candidates = model.items[::2] if has_candidates else None
    queries = model.items[np.arange(MAX_UNBATCHED_QUERIES + 1) % len(model.items)]
    expected = find_top_items(model, queries, scoring, weight, k, candidates)
    for selection in (slice(0, 1), slice(5, 6), slice(1, 7)):
        top_k = find_top_items(model, queries[selection], scoring, weight, k, candidates)
        assert np.array_equal(top_k.items, expected.items[selection])
        assert np.array_equal(top_k.scores, expected.scores[selection])


def test_a_shortlist_is_short_even_if_all_vectors_share_a_large_component():
    model = build_random_embeddings(5000, 50)
    model.inputs[:] += 10
    scorer = Scorer(model, "cosine")
    [vector] = scorer.get_query_vectors(slice(1))
    assert 10 <= len(Shortlister(scorer, 0).find_shortlist(vector, 10)) < 500


def test_the_warm_up_compiles_every_ranking_kernel():
    warm_up_ranking()
    model = build_random_embeddings(700, 20)
    model.inputs.flags.writeable = model.outputs.flags.writeable = False
    for scoring in SCORINGS:
        rank_pairs(
            model, Pairs.from_items(model.items, model.items[::-1]), scoring, (0, 1), np.uint16(5)
        )
        find_top_items(model, model.items, scoring, 1, 5, candidates=model.items[::3])
    kernels = [exact_ranking.count_outranking_items, exact_ranking.update_top_k, matmul.pack_panel]
    assert [len(kernel.signatures) for kernel in kernels] == [1, 1, 1]


def test_no_matrix_is_copied_whole():
    warm_up_ranking()
    model = build_random_embeddings(60_000, 50)
    tracemalloc.start()
    rank_pairs(
        model, Pairs.from_items(model.items[:50], model.items[50:100]), "symmetric", [0], 1000
    )
    find_top_items(model, model.items[:50], "euclidean", 1, 10)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < model.inputs.nbytes / 4
