"""The vectors that training returns and scoring reads."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Embeddings:
    """One row for each trained item, most frequent first. Side values have no row here.

    The matrices may be views of wider, padded ones, so only their last axis is contiguous.
    """

    items: NDArray[np.uint32]
    """The index of each row's item in the corpus's item table."""
    counts: NDArray[np.int64]
    """The number of training events of each row's item."""
    inputs: NDArray[np.float32]
    outputs: NDArray[np.float32]
