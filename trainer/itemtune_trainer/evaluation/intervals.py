"""Means with 95% confidence intervals, over retrainings and over sessions.

The cases of one session resemble each other, so the session is the unit that is sampled.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from itemtune_trainer.evaluation.results import ConfidenceInterval, Measure

type PairScores = NDArray[np.float64]
"""A row for each retraining, and a column for each pair."""
type SessionIndices = NDArray[np.integer] | None
"""A number for each pair, which the pairs of one session share. None if each has its own."""


def estimate_mean(scores: PairScores, sessions: SessionIndices) -> Measure:
    seed_margin = _compute_margin(scores.mean(axis=1), None)
    return _build_measure(scores.mean(axis=0), sessions, seed_margin, lower_bound=0)


def estimate_difference(first: PairScores, second: PairScores, sessions: SessionIndices) -> Measure:
    """Pair the scores by test pair, which cancels its difficulty. Retrainings are independent."""
    margins = [_compute_margin(scores.mean(axis=1), None) for scores in (first, second)]
    known_margins = [margin for margin in margins if margin is not None]
    seed_margin = math.hypot(*known_margins) if known_margins else None
    differences = first.mean(axis=0) - second.mean(axis=0)
    return _build_measure(differences, sessions, seed_margin, lower_bound=-1)


def _build_measure(
    values: NDArray[np.float64],
    sessions: SessionIndices,
    seed_margin: float | None,
    lower_bound: float,
) -> Measure:
    mean = float(values.mean())

    def build_interval(margin: float) -> ConfidenceInterval:
        return max(lower_bound, mean - margin), min(1, mean + margin)

    # If all n sessions are alike, the rule of three bounds the fraction of others by 3 / n.
    margin = _compute_margin(values, sessions)
    margin = margin or 3 / len(values if sessions is None else np.unique(sessions))
    return Measure(
        mean=mean,
        interval=build_interval(math.hypot(margin, seed_margin or 0)),
        seed_interval=None if seed_margin is None else build_interval(seed_margin),
    )


def _compute_margin(values: NDArray[np.float64], sessions: SessionIndices) -> float | None:
    """Return the half-width of the interval of the mean, or None for a single session.

    The variance is Bell and McCaffrey's cluster-robust one (CR2). With one value for each session,
    the result is that of the plain t-interval.
    """
    indices = np.arange(len(values))
    if sessions is not None:
        _, indices = np.unique(sessions, return_inverse=True)
    sizes = np.bincount(indices).astype(np.float64)
    if len(sizes) < 2:
        return None
    residuals = values - values.mean()
    sums = np.bincount(indices, residuals)
    variance = (sums**2 / (1 - sizes / len(values))).sum() / len(values) ** 2
    if variance < 1e-24:  # only rounding error
        return 0.0
    degrees_of_freedom = _estimate_degrees_of_freedom(sizes, sums, float(residuals @ residuals))
    return float(stdtrit(degrees_of_freedom, 0.975)) * math.sqrt(variance)


def _estimate_degrees_of_freedom(
    sizes: NDArray[np.float64], sums: NDArray[np.float64], sum_of_squares: float
) -> float:
    """Return Satterthwaite's approximation, which is low if a few long sessions dominate.

    Args:
        sizes: The number of values of each session.
        sums: The sum of each session's residuals.
        sum_of_squares: The sum of all squared residuals.
    """
    pair_count = max(float(sizes @ (sizes - 1)), 1)
    covariance = max(float(sums @ sums) - sum_of_squares, 0) / pair_count
    variances = sizes * sum_of_squares / sizes.sum() + sizes * (sizes - 1) * covariance
    return max(float(variances.sum() ** 2 / (variances @ variances)) - 1, 1)
