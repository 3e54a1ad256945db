"""The input and output matrices: their initialisation, update and divergence checks."""

import math
from collections.abc import Iterator

import numpy as np

from itemtune_trainer.models.sgns.shapes import DrawShape, get_row_width
from itemtune_trainer.models.sgns.training.batch_builder import PADDING_TILE, StepBatch
from itemtune_trainer.models.sgns.training.rng import generate_random_bits
from itemtune_trainer.models.sgns.training.sgd_kernel import SgdKernel
from itemtune_trainer.ranking.matrices import Matrix
from itemtune_trainer.simd.compiler import jit_kernel
from itemtune_trainer.simd.memory import allocate_aligned_zeros
from itemtune_trainer.simd.target import LANES

_BLOCK_ROWS = 1 << 14
"""Bounds the duration of one native call, for any number of rows."""
_LOSS_SAMPLE_SIZE = 256


class Weights:
    def __init__(self, row_count: int, dim: int) -> None:
        width = get_row_width(row_count, dim, LANES)
        self._padded_inputs = allocate_aligned_zeros(row_count, width)
        self._padded_outputs = allocate_aligned_zeros(row_count, width)
        self.inputs = self._padded_inputs[:, :dim]
        self.outputs = self._padded_outputs[:, :dim]

    def initialize_inputs(self, key: np.uint64, length: float) -> None:
        """Draw uniform input vectors with a norm of about `length`, and at least word2vec's.

        A long random vector distinguishes an item from the first step on, so the outputs can learn
        the pairs of rare items. With word2vec's initialisation, only frequent patterns are learned
        in time.
        """
        dim = self.inputs.shape[1]
        bound = max(length * math.sqrt(3 / dim), 1 / dim)
        for rows in self._iter_row_blocks():
            _fill_uniform(self._padded_inputs[rows], dim, bound, key, rows.start * dim)

    def create_kernel(self, shape: DrawShape) -> SgdKernel:
        return SgdKernel(self._padded_inputs, self._padded_outputs, shape)

    @np.errstate(all="ignore")
    def are_finite(self) -> bool:
        """Return whether every squared norm, and so every score, fits in a float32."""
        matrices = self._padded_inputs, self._padded_outputs
        blocks = (matrix[rows] for matrix in matrices for rows in self._iter_row_blocks())
        return all(math.isfinite(np.einsum("ij,ij", block, block)) for block in blocks)

    def compute_relative_loss(self, batch: StepBatch) -> float:
        """Return the loss on a sample of `batch`, relative to the loss of untrained vectors."""
        steps = np.flatnonzero(batch.tiles != PADDING_TILE)
        sample = steps[:: 1 + len(steps) // _LOSS_SAMPLE_SIZE]
        tiles = batch.tiles[sample]
        inputs, outputs = self.inputs[batch.inputs[sample]], self.outputs[batch.rows[tiles]]
        rates = batch.rates[tiles]
        losses = np.logaddexp(0, -np.sign(rates) * np.einsum("sd,std->st", inputs, outputs))
        return float(np.average(losses, weights=abs(rates))) / math.log(2)

    def _iter_row_blocks(self) -> Iterator[slice]:
        return (slice(row, row + _BLOCK_ROWS) for row in range(0, len(self.inputs), _BLOCK_ROWS))


@jit_kernel
def _fill_uniform(matrix: Matrix, dim: int, bound: float, key: np.uint64, draw_count: int) -> None:
    scale = np.float32(2.0**-31 * bound)
    for row in range(len(matrix)):
        for column in range(dim):
            bits = np.int32(generate_random_bits(key, draw_count + row * dim + column))
            matrix[row, column] = np.float32(bits) * scale
