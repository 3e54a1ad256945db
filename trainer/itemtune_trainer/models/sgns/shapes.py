"""The sizes that the parameters imply for training. The cost model reads them without Numba."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.models.sgns.parameters import SgnsParameters

MAX_PAIRS_PER_DRAW = 16
"""A window with more pairs draws negatives again."""

_MAX_NEGATIVE_WEIGHT = 8
"""Bounds the pairs of a draw under `position`. The noise of an update grows with its weight."""
_POSITION_DRAW_USES = 4
_MAX_UNFUSED_HEIGHT = 11
"""x86-64 has no general registers for the addresses of more rows."""
_MAX_FUSED_HEIGHT = 8
_MAX_EXTRA_PADDING_FLOATS = 6 << 20


class DrawShape(NamedTuple):
    """The pairs that share a draw of negatives under `negatives_per`, and its tile layout."""

    is_centre_input: bool
    """If so, the neighbours are the positives. Otherwise they are the inputs."""
    max_pair_count: int
    negative_count: int
    use_count: int
    """How often a draw is used, a few dozen positions apart, while its rows are in the cache."""
    fused_step_count: int
    tile_height: int

    @classmethod
    def from_parameters(cls, parameters: SgnsParameters, register_count: int) -> Self:
        """Return the shape for a CPU with `register_count` vector registers."""
        radius = MAX_PAIRS_PER_DRAW if parameters.window == "all" else parameters.window
        is_bidirectional, negative_count = parameters.context == "both", parameters.negatives
        if parameters.negatives_per == "position":
            pair_count = _get_part_size(radius + is_bidirectional, _MAX_NEGATIVE_WEIGHT)
            height = _get_part_size(pair_count + negative_count, _MAX_UNFUSED_HEIGHT)
            return cls(True, pair_count, negative_count, _POSITION_DRAW_USES, 1, height)
        pair_count = min(radius * (1 + is_bidirectional), MAX_PAIRS_PER_DRAW)
        if parameters.negatives_per == "pair" or pair_count == 1:
            height = _get_part_size(1 + negative_count, _MAX_UNFUSED_HEIGHT)
            return cls(False, 1, negative_count, 1, 1, height)
        # Two fused steps hold two gradients for each row, two updates and the row itself.
        max_height = min((register_count - 3) // 2, _MAX_FUSED_HEIGHT)
        height = _get_part_size(1 + negative_count, max_height)
        return cls(False, pair_count, negative_count, 1, 2, height)

    @property
    def max_tile_count(self) -> int:
        positive_count = self.max_pair_count if self.is_centre_input else 1
        return math.ceil((positive_count + self.negative_count) / self.tile_height)


def _get_part_size(total: int, max_size: int) -> int:
    """Return the size of the fewest equal parts, of at most `max_size`, that hold `total`."""
    return math.ceil(total / math.ceil(total / max_size))


def compute_keep_probabilities(
    counts: NDArray[Any], event_count: float, threshold: float
) -> NDArray[np.float64]:
    """Return the probability that subsampling keeps an event, as in word2vec.c and gensim.

    Args:
        counts: The number of events of each item.
        event_count: The total number of events.
        threshold: The parameter `subsample`, where 0 keeps all events.
    """
    ratio = (threshold or 1.0) * event_count / counts
    return np.asarray(np.minimum(1, np.sqrt(ratio) + ratio))


def get_row_width(row_count: int, dim: int, lane_count: int) -> int:
    """Return `dim` padded to whole vectors, which is faster, unless that wastes much memory."""
    padded_width = math.ceil(dim / lane_count) * lane_count
    is_too_large = row_count * (padded_width - 1.1 * dim) > _MAX_EXTRA_PADDING_FLOATS
    return dim if is_too_large else padded_width
