"""Every scoring as a plain inner product between a query vector and an item vector.

| scoring      | score of item i for query q, from inputs u and outputs v |
|--------------|----------------------------------------------------------|
| cosine       | cos(u[q], u[i])                                          |
| euclidean    | −‖u[q] − u[i]‖² / 2, plus a constant for each query      |
| input_output | u[q]·v[i]                                                |
| symmetric    | (u[q]·v[i] + v[q]·u[i]) / 2                              |
| sum_cosine   | cos(u[q] + v[q], u[i] + v[i])                            |

To each is added the popularity weight times the natural log of the item's count.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.ranking.embeddings import Embeddings
from itemtune_trainer.ranking.matrices import (
    Matrix,
    append_column,
    compute_squared_norms,
    normalize_rows,
)

RowSelection = slice | NDArray[np.integer]
_ALL_ROWS = slice(None)


def build_index_vectors(
    embeddings: Embeddings, scoring: str, popularity_weight: float, rows: slice = _ALL_ROWS
) -> tuple[Matrix, Matrix]:
    """Return the query vectors and the item vectors for an inner-product index.

    Args:
        embeddings: The model.
        scoring: The name of a scoring in this module's table.
        popularity_weight: If it is not zero, the vectors get a further column for the bias.
        rows: The rows of the model to return vectors for.
    """
    scorer = Scorer(embeddings, scoring)
    queries, items = scorer.get_query_vectors(rows), scorer.get_item_vectors(rows)
    if popularity_weight:
        queries = append_column(queries, 1)
        items = append_column(items, scorer.compute_biases(rows, [popularity_weight])[0])
    return np.array(queries, order="C"), np.array(items, order="C")


class Scorer:
    """Computes the vectors of a few rows at a time, so that ranking never copies a whole matrix."""

    def __init__(self, embeddings: Embeddings, scoring: str) -> None:
        self.embeddings = embeddings
        self.scoring = scoring

    @np.errstate(all="ignore")
    def get_query_vectors(self, rows: RowSelection) -> Matrix:
        inputs, outputs = self.embeddings.inputs, self.embeddings.outputs
        match self.scoring:
            case "euclidean":
                return append_column(inputs[rows] - self._centre, 1)
            case "input_output":
                return inputs[rows]
            case "symmetric":
                return np.hstack([inputs[rows], outputs[rows]]) / np.float32(2)
        return self.get_item_vectors(rows)

    @np.errstate(all="ignore")
    def get_item_vectors(self, rows: RowSelection) -> Matrix:
        inputs, outputs = self.embeddings.inputs, self.embeddings.outputs
        match self.scoring:
            case "cosine":
                return normalize_rows(inputs[rows])
            case "euclidean":
                centred = inputs[rows] - self._centre
                return append_column(centred, compute_squared_norms(centred) / np.float32(-2))
            case "input_output":
                return outputs[rows]
            case "symmetric":
                return np.hstack([outputs[rows], inputs[rows]])
            case "sum_cosine":
                return normalize_rows(inputs[rows] + outputs[rows])
        raise ValueError(f"unknown scoring {self.scoring!r}")

    def compute_biases(self, rows: RowSelection, popularity_weights: Sequence[float]) -> Matrix:
        """Return the popularity term of the scores of `rows`, with a row for each weight."""
        return np.outer(popularity_weights, np.log(self.embeddings.counts[rows])).astype(np.float32)

    @cached_property
    def width(self) -> int:
        return int(self.get_item_vectors(slice(0)).shape[1])

    @cached_property
    def _centre(self) -> Matrix:
        """The median of a sample of the input vectors, which is the origin for distances.

        Barely trained vectors share one large component, beside which float32 would lose their
        small differences. The median is robust to outliers.
        """
        inputs = self.embeddings.inputs
        sample = np.nan_to_num(inputs[:: 1 + len(inputs) // 256], posinf=0, neginf=0)
        centre: Matrix = np.median(sample, axis=0)
        return centre
