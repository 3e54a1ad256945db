"""The steps in a run's batches, compared with the definition of the method."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from itemtune_trainer.data.sessions import build_corpus
from itemtune_trainer.models.sgns.parameters import SgnsParameters
from itemtune_trainer.models.sgns.training.batch_builder import MAX_BATCH_STEPS, PADDING_TILE
from itemtune_trainer.models.sgns.training.training_run import TrainingRun
from tests.trainer.models.sgns.training import oracle
from tests.trainer.support.clustered_corpora import build_corpus_with_sides

DECLARATIONS = SgnsParameters.get_declarations()


def collect_steps(corpus, **overrides):
    """Return each input with its tile's rows, rates and id, at a learning rate of 1."""
    parameters = SgnsParameters(**{"epochs": 1, "subsample": 0} | overrides)
    run = TrainingRun(corpus, parameters, seed=1)
    parts = []
    for batch_index, batch in enumerate(run.iter_batches(range(run.job_count), lambda _: 1.0)):
        assert len(batch.inputs) < 1.01 * MAX_BATCH_STEPS, "a native call must stay short"
        is_pair = batch.tiles != PADDING_TILE
        inputs, tiles = batch.inputs[is_pair], batch.tiles[is_pair]
        tile_ids = tiles + np.int64(batch_index * MAX_BATCH_STEPS)
        parts.append((inputs, batch.rows[tiles], batch.rates[tiles], tile_ids))
    return [np.concatenate(part) for part in zip(*parts, strict=True)]


def build_single_session(length):
    """Return a corpus of one session, in which each item's row equals its position."""
    return build_corpus([range(length)])


@given(
    sessions=st.lists(st.lists(st.sampled_from("abcdef"), max_size=40), max_size=5),
    sides=st.dictionaries(st.sampled_from("abcdef"), st.sampled_from("abz")),
    model=st.sampled_from(DECLARATIONS["model"].choices),
    context=st.sampled_from(DECLARATIONS["context"].choices),
    negatives_per=st.sampled_from(DECLARATIONS["negatives_per"].choices),
    window=st.sampled_from([1, "all"]),
    negatives=st.integers(1, 20),
)
def test_the_pairs_match_the_oracle(sessions, sides, **overrides):
    sessions = [*sessions, ["a", "b"]]
    corpus = build_corpus_with_sides(sessions, sides)
    parameters = SgnsParameters(side_weight=0.5, **overrides)
    items = [
        item for item, _ in Counter(item for session in sessions for item in session).most_common()
    ]
    tokens = [*items, *dict.fromkeys((sides[item],) for item in items if item in sides)]

    inputs, rows, rates, _ = collect_steps(corpus, side_weight=0.5, **overrides)
    actual = [
        (tokens[inputs[step]], tokens[rows[step, slot]], rates[step, slot])
        for step, slot in np.argwhere(rates > 0)
    ]
    if parameters.model == "meta_interleaved":
        sessions = oracle.interleave_sides(sessions, sides)
    radius = 1 if parameters.window == 1 else 1000
    expected = [
        term
        for session in sessions
        for term in oracle.list_loss_terms(session, lambda: radius, parameters, sides)
    ]
    assert Counter(actual) == Counter(expected)


@pytest.mark.parametrize("window", [5, "all"])
def test_a_window_continues_across_batches(window):
    length = 600 if window == "all" else 50_000
    inputs, rows, _, _ = collect_steps(build_single_session(length), window=window)
    centres, distances = rows[:, 0], inputs.astype(int) - rows[:, 0]

    radii = np.zeros(length, int)
    np.maximum.at(radii, centres, abs(distances))
    expected = oracle.iter_window_pairs(range(length), iter(radii.tolist()).__next__, "both")
    assert list(zip(inputs.tolist(), centres.tolist(), strict=True)) == list(expected)
    if window == "all":
        assert len(inputs) == length * (length - 1)
    else:
        assert set(radii) == {1, 2, 3, 4, 5}
        assert chisquare(np.bincount(radii)[1:]).pvalue > 0.001


@given(
    negatives=st.integers(1, 100),
    window=st.integers(1, 12),
    negatives_per=st.sampled_from(DECLARATIONS["negatives_per"].choices),
)
def test_each_pair_has_the_weight_of_its_negatives(negatives, **overrides):
    _, _, rates, _ = collect_steps(build_single_session(2000), negatives=negatives, **overrides)
    # One draw in 2,000 is the pair's positive, and is skipped.
    assert negatives * 0.995 < -rates[rates < 0].sum(dtype=float) / (rates > 0).sum() <= negatives


@pytest.mark.parametrize("context", ["both", "next"])
def test_under_position_a_pair_is_as_likely_as_under_a_uniform_radius(context):
    length, window = 20_000, 5
    inputs, rows, rates, _ = collect_steps(
        build_single_session(length), window=window, context=context, negatives_per="position"
    )
    distances = (rows.astype(int) - inputs[:, None])[rates > 0]
    values, counts = np.unique(distances, return_counts=True)

    first_distance = -window if context == "both" else 1
    assert values.tolist() == [value for value in range(first_distance, window + 1) if value]
    np.testing.assert_allclose(counts / length, (window + 1 - abs(values)) / window, atol=0.015)


def test_under_position_a_negative_is_weighted_by_the_positives_that_differ_from_it():
    counts = np.array([40_000, 20_000, 5000, 1000])
    corpus = build_corpus([np.random.default_rng(0).permutation(np.repeat(range(4), counts))])
    _, rows, rates, _ = collect_steps(corpus, window=3, ns_exponent=1, negatives_per="position")
    rows, rates = rows[(rates > 0).sum(axis=1) == 4], rates[(rates > 0).sum(axis=1) == 4]
    positives, negatives = rows[:, :4], rows[:, 4:]

    expected = (negatives[:, :, None] != positives[:, None]).sum(axis=2)
    np.testing.assert_array_equal(-rates[:, 4:], expected)
    fractions = np.bincount(negatives.ravel()) / negatives.size
    np.testing.assert_allclose(fractions, counts / counts.sum(), atol=0.01)


@pytest.mark.parametrize("exponent", [-1.0, 0.75])
def test_negatives_follow_the_counts_before_subsampling_and_skip_the_centre(exponent):
    counts = np.array([4000, 2000, 500, 100])
    events = np.random.default_rng(0).permutation(np.repeat(range(4), counts))
    corpus = build_corpus([events])
    overrides = {"subsample": 0.01, "epochs": 5, "negatives_per": "pair"}
    _, rows, rates, _ = collect_steps(corpus, ns_exponent=exponent, **overrides)

    np.testing.assert_array_equal(rates[:, 1:], np.where(rows[:, 1:] == rows[:, :1], 0, -1))
    observed, weights = np.bincount(rows[:, 1:].ravel()), counts**exponent
    assert chisquare(observed, weights / weights.sum() * observed.sum()).pvalue > 0.001


@pytest.mark.parametrize(("negatives_per", "max_pair_count"), [("pair", 1), ("window", 16)])
def test_a_bounded_number_of_pairs_share_a_draw_of_negatives(negatives_per, max_pair_count):
    _, rows, _, tiles = collect_steps(
        build_single_session(300), window="all", negatives_per=negatives_per
    )
    assert max(Counter(tiles).values()) == max_pair_count
    assert len(np.unique(rows[:, 1:], axis=0)) == len(set(tiles))


def test_subsampling_follows_item_frequencies_and_precedes_windows():
    counts, epochs, threshold = np.array([9000, 900, 90, 10]), 40, 0.003
    events = np.random.default_rng(0).permutation(np.repeat(range(4), counts))
    corpus = build_corpus([events])
    inputs, *_ = collect_steps(corpus, window=1, context="next", subsample=threshold, epochs=epochs)

    ratio = threshold / (counts / counts.sum())
    expected = epochs * counts * np.minimum(1, np.sqrt(ratio) + ratio)
    assert (abs(np.bincount(inputs) - expected) < 4 * np.sqrt(expected)).all()


def test_meta_original_draws_items_for_items_and_sides_for_sides():
    corpus = build_corpus_with_sides([list("abcd") * 50], {"a": "x", "b": "y", "c": "y"})
    _, rows, _, _ = collect_steps(corpus, model="meta_original")
    assert {
        frozenset(np.unique(rows[(rows[:, 0] < 4) == is_item])) for is_item in (True, False)
    } == {
        frozenset({0, 1, 2, 3}),
        frozenset({4, 5}),
    }


def test_the_rate_follows_the_schedule_across_chunks_and_epochs():
    corpus = build_corpus([range(100)] * 700)
    run = TrainingRun(corpus, SgnsParameters(window=1, epochs=2, subsample=0), seed=1)
    batches = run.iter_batches(range(run.job_count), lambda epoch: 3 - epoch)
    rates = np.concatenate(
        [batch.rates[batch.tiles[batch.tiles != PADDING_TILE], 0] for batch in batches]
    )
    np.testing.assert_allclose(rates, np.linspace(3, 1, len(rates)), atol=1e-4)
