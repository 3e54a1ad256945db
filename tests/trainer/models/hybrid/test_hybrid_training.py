import lightgbm
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from itemtune_trainer.data.sessions import build_corpus
from itemtune_trainer.errors import InputError
from itemtune_trainer.evaluation.protocol import Protocol
from itemtune_trainer.evaluation.splits import make_split
from itemtune_trainer.models.family import TrainingSettings
from itemtune_trainer.models.hybrid import reranker_training, training
from itemtune_trainer.models.hybrid.holdout import hold_out_cases
from itemtune_trainer.models.hybrid.parameters import MAX_HELD_OUT_FRACTION, HybridParameters
from itemtune_trainer.models.hybrid.reranker_training import Examples, fit_reranker
from tests.trainer.evaluation.test_splits import SPLITS, build_timed_corpus, build_unique_sessions
from tests.trainer.support.clustered_corpora import (
    build_corpus_with_sides,
    generate_clustered_sessions,
)
from tests.trainer.support.list_corpora import build_indexed_corpus, list_sessions, shard_counts

PARAMETERS = HybridParameters(dim=16, epochs=3, subsample=0)


@pytest.mark.parametrize("split_name", SPLITS)
@given(st.lists(st.integers(0, 20), min_size=1, max_size=40), st.integers(1, 60), shard_counts)
def test_no_target_of_a_case_is_in_the_remaining_events(split_name, lengths, count, shard_count):
    sessions = build_unique_sessions(lengths)
    corpus, rng = build_timed_corpus(sessions, shard_count), np.random.default_rng(0)
    remaining, cases = hold_out_cases(corpus, Protocol(split=split_name), count, rng)
    remaining_items = {item for session in list_sessions(remaining) for item in session}
    assert remaining_items.isdisjoint(cases.targets.tolist())
    pair_count = sum(max(length - 1, 0) for length in lengths)
    assert len(cases) == min(count, int(MAX_HELD_OUT_FRACTION * pair_count))
    assert (cases.queries.last_items + 1 == cases.targets).all()


@pytest.mark.parametrize("early_session_count", [0, 10])
def test_coarse_dates_do_not_decide_how_much_is_held_out(early_session_count):
    times = [[int(index >= early_session_count)] * 5 for index in range(100)]
    corpus = build_indexed_corpus(build_unique_sessions([5] * 100), times=times, item_count=500)
    remaining, cases = hold_out_cases(corpus, Protocol(split="time"), 40, np.random.default_rng(0))
    assert len(cases) == 40
    assert remaining.event_count >= 450


def test_the_reranker_is_fitted_before_the_sources_see_its_cases(monkeypatch):
    calls, train_sources = [], training._train_sources

    def record_sources(corpus, *arguments):
        calls.append(corpus.event_count)
        return train_sources(corpus, *arguments)

    def record_fit(*arguments):
        calls.append("reranker")
        return fit_reranker(*arguments)

    monkeypatch.setattr(training, "_train_sources", record_sources)
    monkeypatch.setattr(training, "fit_reranker", record_fit)
    corpus = build_corpus(generate_clustered_sessions())
    parameters = PARAMETERS.with_values({"reranker_cases": 100})
    training.train_hybrid(corpus, parameters, TrainingSettings())
    assert calls == [corpus.event_count - 100, "reranker", corpus.event_count]


def test_side_information_relates_items_that_never_occur_together():
    rng = np.random.default_rng(0)
    sessions = [
        [f"{artist}-{track}" for track in rng.choice(12, 3, replace=False)]
        for artist in rng.integers(300, size=1200)
    ]
    sides = {id: id.partition("-")[0] for session in sessions for id in session}

    def measure_hit_rate(corpus):
        split = make_split(corpus, Protocol(), 1)
        parameters = HybridParameters(embedding="none")
        ranker = training.train_hybrid(split.train, parameters, TrainingSettings())
        scorings = [parameters.get_scoring()]
        return np.mean(
            ranker.rank_targets(split.test.queries, split.test.targets, scorings, 10) > 0
        )

    with_side = measure_hit_rate(build_corpus_with_sides(sessions, sides))
    assert with_side > 2 * measure_hit_rate(build_corpus(sessions))


def test_too_few_cases_are_rejected_with_the_cause():
    with pytest.raises(InputError, match="reranker needs 10 held-out cases"):
        training.train_hybrid(build_corpus([["a", "b", "c"]] * 5), PARAMETERS, TrainingSettings())
    parameters = HybridParameters(embedding="none", min_count=10_000)
    with pytest.raises(InputError, match="min_count 10,000 leaves no item"):
        training.train_hybrid(
            build_corpus(generate_clustered_sessions()), parameters, TrainingSettings()
        )


def generate_examples(case_count, compute_scores):
    """Return cases whose target is drawn from the softmax of `compute_scores(features)`."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(case_count, 8, 3)).astype(np.float32)
    order = np.argsort(-compute_scores(features) - rng.gumbel(size=(case_count, 8)), axis=1)
    features = np.take_along_axis(features, order[..., None], axis=1)
    return Examples(features, np.zeros((case_count, 8), np.float32))


def test_the_linear_model_recovers_the_coefficients_of_a_softmax():
    reranker = fit_reranker(generate_examples(4000, lambda features: features @ [2, -1, 0]), seed=1)
    assert reranker.coefficients == pytest.approx([2, -1, 0], abs=0.1)
    assert len(reranker.tree_ends) < 20


def test_the_saved_trees_score_as_lightgbm_does(monkeypatch):
    boosters, train = [], lightgbm.train

    def record_booster(*arguments, **keywords):
        boosters.append(train(*arguments, **keywords))
        return boosters[-1]

    monkeypatch.setattr(lightgbm, "train", record_booster)
    examples = generate_examples(2000, lambda features: 3 * features[..., 0] * features[..., 1])
    reranker = fit_reranker(examples, seed=1)
    assert 20 < len(reranker.tree_ends) <= reranker_training.MAX_TREE_COUNT
    rows = examples.flatten_features()
    scores = reranker.compute_scores(examples.features.transpose(0, 2, 1).copy())
    expected = rows @ reranker.coefficients + boosters[0].predict(rows, raw_score=True)
    assert scores.ravel() == pytest.approx(expected, abs=1e-4)


def test_a_sample_of_candidates_stands_for_all_of_them():
    candidates = np.tile(np.arange(400, dtype=np.uint32), (3, 1))
    candidates[1, 30:] = 2**32 - 1
    targets = np.array([0, 29, 399])
    rows, log_sizes = training._sample_candidates(candidates, targets, np.random.default_rng(0))
    assert rows[:, 0].tolist() == targets.tolist()
    assert np.exp(log_sizes).sum(axis=1) == pytest.approx([400, 30, 400])
