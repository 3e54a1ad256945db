import math
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from itemtune_trainer.evaluation.metrics import compute_mean_metrics, compute_pair_scores


@given(st.lists(st.integers(0, 30), min_size=1), st.lists(st.integers(1, 30), max_size=3))
def test_means_match_the_definitions(ranks, cutoffs):
    gains = {"hr": lambda r: 1, "ndcg": lambda r: 1 / math.log2(r + 1), "mrr": lambda r: 1 / r}
    expected = {
        f"{name}@{cutoff}": fmean(gain(rank) if 1 <= rank <= cutoff else 0 for rank in ranks)
        for name, gain in gains.items()
        for cutoff in cutoffs
    }
    assert compute_mean_metrics(np.array(ranks, np.uint16), cutoffs) == pytest.approx(expected)


def test_pair_scores_have_the_shape_of_the_ranks():
    ranks = np.array([[1, 3, 0], [7, 8, 1000]], np.uint16)
    assert compute_pair_scores(ranks, "ndcg@7").tolist() == [[1, 1 / 2, 0], [1 / 3, 0, 0]]
