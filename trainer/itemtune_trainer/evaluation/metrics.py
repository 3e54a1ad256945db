"""Hit rate, NDCG and reciprocal rank, computed from each pair's rank (0 for a miss)."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.evaluation.gains import GAINS


def compute_pair_scores(ranks: NDArray[np.uint16], metric: str) -> NDArray[np.float64]:
    """Return each pair's value of `metric`, such as "ndcg@10", in the shape of `ranks`."""
    name, _, cutoff = metric.partition("@")
    gains = np.array([0, *map(GAINS[name], range(1, int(cutoff) + 1)), 0], np.float64)
    return gains.take(ranks, mode="clip")


def compute_mean_metrics(ranks: NDArray[np.uint16], cutoffs: Iterable[int]) -> dict[str, float]:
    """Return the mean of every metric at each of `cutoffs`, from 0 to 1.

    `ranks` must have been computed up to the largest cutoff.
    """
    names = list_metric_names(cutoffs)
    return {name: float(compute_pair_scores(ranks, name).mean()) for name in names}


def list_metric_names(cutoffs: Iterable[int]) -> list[str]:
    return [f"{name}@{cutoff}" for cutoff in cutoffs for name in GAINS]
