import numpy as np
import pytest
from scipy import stats

from itemtune_trainer.evaluation.intervals import estimate_difference, estimate_mean


def draw_hits(rate, retrainings, pairs, seed):
    return (np.random.default_rng(seed).random((retrainings, pairs)) < rate).astype(float)


def test_the_seed_interval_is_the_t_interval():
    scores = draw_hits(0.3, 10, 400, seed=1)
    expected = stats.ttest_1samp(scores.mean(axis=1), 0).confidence_interval()
    assert estimate_mean(scores).seed_interval == pytest.approx(expected)


def test_a_difference_of_single_runs_is_the_paired_t_test():
    first, second = draw_hits(0.3, 1, 400, seed=1), draw_hits(0.2, 1, 400, seed=2)
    difference = estimate_difference(first, second)
    assert difference.interval == pytest.approx(
        stats.ttest_rel(first[0], second[0]).confidence_interval()
    )
    assert difference.seed_interval is None


def test_intervals_have_their_nominal_coverage():
    intervals = [estimate_mean(draw_hits(0.25, 1, 500, seed)).interval for seed in range(1000)]
    assert np.mean([low <= 0.25 <= high for low, high in intervals]) == pytest.approx(
        0.95, abs=0.02
    )


def test_a_few_pairs_that_all_hit_give_a_wide_interval():
    assert estimate_mean(np.ones((3, 6))).interval == (0.5, 1)
