"""Low-dimensional projections whose inner product is an upper bound on the exact one.

A projection holds a vector's coordinates along a few orthonormal axes, and the norm of its
residual. By the Cauchy-Schwarz inequality, the product of two projections is at least that of their
vectors. Any axes give a valid bound, and the items' principal axes give a tight one.
"""

import numpy as np

from itemtune_trainer.ranking.kernels.matmul import build_panel, multiply_panel
from itemtune_trainer.ranking.matrices import (
    Matrix,
    append_column,
    compute_squared_norms,
    normalize_rows,
)


class BoundProjector:
    def __init__(self, sample: Matrix, axis_count: int) -> None:
        """Approximate `axis_count` principal axes of `sample` by two rounds of power iteration."""
        sample = normalize_rows(sample)
        axes = sample[:axis_count]
        rows, columns = build_panel(sample), build_panel(sample.T.copy())
        for _ in range(2):
            weights = multiply_panel(axes, rows)[:, : len(sample)]
            axes = _orthonormalize_rows(
                multiply_panel(weights.copy(), columns)[:, : sample.shape[1]]
            )
        self._axis_count, self._axes = len(axes), build_panel(axes)

    def project_vectors(self, vectors: Matrix) -> Matrix:
        """Return the coordinates of each of `vectors`, followed by the norm of its residual."""
        coordinates = multiply_panel(vectors, self._axes)[:, : self._axis_count]
        # The margin covers the worst rounding and underflow, here and in both products.
        margin = 1 + (vectors.shape[1] + 16) / 2**18
        squared_norms = compute_squared_norms(vectors) * margin + 1e-30
        return append_column(
            coordinates, np.sqrt(squared_norms - compute_squared_norms(coordinates))
        )


def _orthonormalize_rows(vectors: Matrix) -> Matrix:
    """Apply the Gram-Schmidt process, since LAPACK starts threads. Dependent rows become zero."""
    axes = normalize_rows(vectors).astype(np.float64)
    for index, axis in enumerate(axes):
        for _ in range(2):  # the second pass removes the rounding error of the first
            axis -= np.einsum("i,ij", np.einsum("ij,j", axes[:index], axis), axes[:index])
        norm = np.sqrt(np.square(axis).sum())
        axis *= 1 / norm if norm > 1e-6 else 0
    return axes.astype(np.float32)
