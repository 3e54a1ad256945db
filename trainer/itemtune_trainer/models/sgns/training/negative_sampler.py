"""Negative sampling by Walker's alias method, which needs one table lookup for each draw."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.models.sgns.training.rng import (
    generate_random_bits,
    multiply_wide,
    select_branchless,
)
from itemtune_trainer.simd.compiler import jit_inline, jit_kernel

_PROBABILITY_SCALE = 2**32 - 1
_MULTIPLIER = np.uint64(0xF1357AEA2E62A9C5)
"""A multiplier for a Lehmer generator, from the tables of Steele and Vigna (2022)."""


class AliasTable(NamedTuple):
    """A draw selects a bucket uniformly, and then either the bucket's own row or its alias."""

    buckets: NDArray[np.uint64]
    """The alias in the low 32 bits, and the probability of the own row × 2³² in the high ones."""
    first_row: int

    @classmethod
    def from_counts(cls, counts: NDArray[np.int64], exponent: float, first_row: int = 0) -> Self:
        """Return a table that draws `first_row + i` in proportion to `counts[i] ** exponent`."""
        weights = counts.astype(np.float64) ** exponent
        weights /= weights.mean()
        buckets = np.arange(len(counts), dtype=np.uint64)
        _fill_buckets(buckets, weights, np.flatnonzero(weights < 1), np.flatnonzero(weights >= 1))
        return cls(buckets, first_row)


@jit_kernel
def _fill_buckets(
    buckets: NDArray[np.uint64],
    weights: NDArray[np.float64],
    underfull: NDArray[np.intp],
    overfull: NDArray[np.intp],
) -> None:
    """Fill each underfull bucket from an overfull one, which may become underfull in turn."""
    donor_index = 0
    for bucket in underfull:
        while donor_index < len(overfull):
            donor = overfull[donor_index]
            probability = np.uint64(max(weights[bucket], 0.0) * _PROBABILITY_SCALE)
            buckets[bucket] = probability << np.uint64(32) | np.uint64(donor)
            weights[donor] -= 1 - weights[bucket]
            if weights[donor] >= 1:
                break
            bucket, donor_index = donor, donor_index + 1


@jit_inline
def draw_negatives(
    rows: NDArray[np.uint32], table: AliasTable, key: np.uint64, counter: int
) -> None:
    """Fill `rows` with draws from `table`, which are determined by `key` and `counter`.

    Only the high bits are used, and for those a Lehmer generator, at one product a draw, is enough.
    """
    state = generate_random_bits(key, counter) | np.uint64(1)
    for index in range(len(rows)):
        state *= _MULTIPLIER
        bucket, low_bits = multiply_wide(state, len(table.buckets))
        entry = table.buckets[bucket]
        keeps_bucket = low_bits < entry  # the alias changes the probability by less than 2⁻³²
        rows[index] = table.first_row + select_branchless(
            keeps_bucket, np.uint32(bucket), np.uint32(entry)
        )
