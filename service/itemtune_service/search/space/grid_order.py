"""An order of a grid's points in which every prefix covers the grid evenly."""

import math
import random
from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

CANDIDATE_STRIDE_COUNT = 48
PREFIX_LENGTHS = (32, 128, 512, 2048)
"""The prefixes by which a stride is scored."""


class GridOrder:
    """Steps through the points' flat indices by a fixed stride, modulo the grid's size.

    A stride that is coprime to the size visits each point once. Some such strides correlate two
    dimensions over a long prefix, so the one with the fewest collisions is chosen.
    """

    def __init__(self, shape: Sequence[int], seed: int) -> None:
        self._shape = tuple(shape) or (1,)
        self._dimension_count = len(shape)
        self.size = math.prod(shape)
        rng = random.Random(seed)
        self._start = rng.randrange(self.size)
        strides: list[int] = []
        while len(strides) < CANDIDATE_STRIDE_COUNT:
            if math.gcd(stride := rng.randint(1, self.size), self.size) == 1:
                strides.append(stride)
        self._stride = min(strides, key=self._score_collisions)

    def __getitem__(self, position: int) -> tuple[int, ...]:
        """Return the index in each dimension of the point at `position`."""
        flat_index = (self._start + position * self._stride) % self.size
        return tuple(map(int, np.unravel_index(flat_index, self._shape)))[: self._dimension_count]

    def _score_collisions(self, stride: int) -> int:
        """Count the pairs of early points that agree in one or two dimensions, normalised."""
        positions = np.arange(min(self.size, max(PREFIX_LENGTHS)))
        indices = np.unravel_index((self._start + positions * stride) % self.size, self._shape)
        score = 0
        for first, second in combinations_with_replacement(range(self._dimension_count), 2):
            cells = indices[first] * self._shape[second] + indices[second]
            cell_count = self._shape[first] * (self._shape[second] if first != second else 1)
            for length in PREFIX_LENGTHS:
                _, counts = np.unique(cells[:length], return_counts=True)
                score += int(counts @ counts) * min(cell_count, length) * 2**20 // length**2
        return score
