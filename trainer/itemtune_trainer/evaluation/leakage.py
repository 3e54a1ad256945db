"""Checks that provided validation and test pairs are held out.

Frequent pairs recur in any sample, so each check compares with the overlap that chance gives.
"""

from collections import Counter

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr

from itemtune_trainer.data.pairs import Pairs
from itemtune_trainer.errors import InputError
from itemtune_trainer.evaluation.protocol import Protocol
from itemtune_trainer.evaluation.splits import Split, compute_cold_start_masks, subtract_pairs

MIN_UNSEEN_RATIO = 0.7
"""Pairs have leaked if their unseen fraction is below this multiple of the expected one."""
SIGNIFICANCE_LEVEL = 1e-3


def check_validation_test_overlap(protocol: Protocol) -> None:
    """Raise `InputError` if the provided validation and test pairs are largely the same."""
    if not protocol.validation or not protocol.test:
        return
    smaller, larger = sorted((protocol.validation, protocol.test), key=len)
    counts = Counter(larger)
    unseen_count = sum(pair not in counts for pair in smaller)
    # Good-Turing: a new pair is unseen about as often as a pair of the sample is unique in it.
    expected_fraction = list(counts.values()).count(1) / len(larger)
    if Counter(smaller) == counts or _is_leak(unseen_count, len(smaller), expected_fraction):
        raise InputError(
            f"{len(smaller) - unseen_count:,} of {len(smaller):,} pairs are in both validation "
            "and test, so the test score would not be independent of the search; provide "
            "separate pairs, or omit validation to have it drawn from the data"
        )


def check_training_overlap(split: Split) -> None:
    """Raise `InputError` if training holds far more provided pairs than held-out pairs."""
    protocol = split.protocol
    for name in ("validation", "test"):
        if not getattr(protocol, name):
            continue
        # A pair that the split itself holds out is valid, however frequent it is.
        pairs = subtract_pairs(getattr(split, name).pairs, split.held_out)
        unseen, expected = (_find_unseen(split, sample) for sample in (pairs, split.held_out))
        if len(expected) and _is_leak(int(unseen.sum()), len(unseen), float(expected.mean())):
            raise InputError(
                f"the {name} pairs seem to come from the training events, which would inflate "
                f"every score: training has {1 - unseen.mean():.0%} of them, against "
                f'{1 - expected.mean():.0%} of the pairs that the split "{protocol.split}" holds '
                f"out; remove their events from the data, or omit the {name} pairs to have them "
                "drawn from the held-out events"
            )


def _find_unseen(split: Split, pairs: Pairs) -> NDArray[np.bool_]:
    """Return, for each pair of two different items, whether training lacks it."""
    return compute_cold_start_masks(split.train, pairs[~pairs.is_repeat])["count_0"]


def _is_leak(unseen_count: int, pair_count: int, expected_fraction: float) -> bool:
    is_far_below = unseen_count < MIN_UNSEEN_RATIO * expected_fraction * pair_count
    return is_far_below and bdtr(unseen_count, pair_count, expected_fraction) < SIGNIFICANCE_LEVEL
