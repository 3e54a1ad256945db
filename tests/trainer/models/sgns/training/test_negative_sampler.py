import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from itemtune_trainer.models.sgns.training.negative_sampler import AliasTable, draw_negatives
from itemtune_trainer.models.sgns.training.rng import derive_key
from itemtune_trainer.simd.compiler import jit_kernel


@jit_kernel
def fill_with_draws(rows, table, key):
    draw_negatives(rows, table, key, 0)


@pytest.mark.parametrize("exponent", [-1.4, 0, 1.4])
def test_draws_follow_count_to_the_exponent(exponent):
    counts = np.geomspace(1e9, 1, 200).astype(np.int64)
    rows = np.empty(4_000_000, np.uint32)
    fill_with_draws(rows, AliasTable.from_counts(counts, exponent, first_row=7), derive_key("test"))

    weights = counts.astype(float) ** exponent
    expected = weights / weights.sum() * len(rows)
    bins = np.where(expected < 10, expected.argmin(), np.arange(len(counts)))
    observed, expected = (
        np.bincount(bins[rows - 7], minlength=200),
        np.bincount(bins, expected, 200),
    )
    assert chisquare(observed[expected > 0], expected[expected > 0]).pvalue > 0.001


@given(st.lists(st.integers(1, 10**9), min_size=1, max_size=50), st.floats(-10, 10))
def test_the_alias_table_encodes_each_probability(counts, exponent):
    buckets = AliasTable.from_counts(np.array(counts), exponent).buckets
    own_probabilities, aliases = (buckets >> 32) / 2**32, buckets.astype(np.uint32)
    probabilities = (
        own_probabilities + np.bincount(aliases, 1 - own_probabilities, len(counts))
    ) / len(counts)

    weights = np.array(counts, float) ** exponent
    np.testing.assert_allclose(probabilities, weights / weights.sum(), rtol=1e-7, atol=1e-9)
