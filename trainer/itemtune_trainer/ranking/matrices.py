"""Row-wise operations on matrices. A row's result never depends on the other rows."""

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]

_MAX_SQUARED_NORM = 1e36  # no product of two vectors within this squared norm overflows


def compute_squared_norms(vectors: Matrix) -> Matrix:
    squares: Matrix = np.einsum("ij,ij->i", vectors, vectors)
    return squares


def normalize_rows(vectors: Matrix) -> Matrix:
    """Return `vectors` at unit length. A zero row stays zero, and an overflowing one is NaN."""
    norms: Matrix = np.sqrt(compute_squared_norms(vectors))
    norms[norms == 0], norms[np.isinf(norms)] = 1, np.nan
    normalized: Matrix = np.divide(vectors, norms[:, None])
    return normalized


def append_column(vectors: Matrix, column: Matrix | float) -> Matrix:
    """Return a copy of `vectors` with `column` as a further, last column."""
    extended = np.empty((len(vectors), vectors.shape[1] + 1), np.float32)
    extended[:, :-1], extended[:, -1] = vectors, column
    return extended


def sanitize_vectors(vectors: Matrix) -> tuple[Matrix, NDArray[np.bool_]]:
    """Return `vectors` in the kernels' memory layout, and a mask of the invalid ones.

    A vector is invalid if it is not finite, or if its products could overflow. It is replaced by
    zeros, so the kernels compute only finite products.
    """
    is_invalid = ~(compute_squared_norms(vectors) < _MAX_SQUARED_NORM)
    if is_invalid.any():
        vectors = np.where(is_invalid[:, None], np.float32(0), vectors)
    return np.require(vectors, np.float32, ["C", "W"]), is_invalid
