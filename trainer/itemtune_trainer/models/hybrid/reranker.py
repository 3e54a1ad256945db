"""The second stage: a linear model plus regression trees, held as plain arrays.

Serving thus needs neither LightGBM nor pickle, and scores all candidates of a query in vectors.
"""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from itemtune_trainer.data.arrays import attachment_to_arrow, attachment_to_numpy
from itemtune_trainer.errors import InputError
from itemtune_trainer.models.hybrid.sources.base import Features
from itemtune_trainer.ranking.matrices import Matrix
from itemtune_trainer.simd.compiler import jit_kernel

LEAF = -1
MAX_LEAF_COUNT = 24
"""The leaves of one tree, which also bound the depth of the stack."""


class Reranker(NamedTuple):
    """The trees are one sequence of nodes in postfix order, so a stack evaluates them."""

    coefficients: NDArray[np.float32]
    node_features: NDArray[np.int32]
    """The feature that each node tests, or `LEAF`."""
    node_values: NDArray[np.float32]
    """A leaf's score, or the largest value of the feature that selects the left subtree."""
    tree_ends: NDArray[np.int64]

    @classmethod
    def from_columns(cls, columns: pa.Table) -> Self:
        """Invert `to_columns`, and check what the kernel relies on."""
        reranker = cls(*(attachment_to_numpy(columns[f"reranker_{name}"]) for name in cls._fields))
        features, tree_ends = reranker.node_features, reranker.tree_ends
        for tree in np.split(features, tree_ends)[:-1]:
            depths = np.cumsum(np.where(tree == LEAF, 1, -1))
            if not (
                len(tree) and depths[-1] == depths.min() == 1 and depths.max() <= MAX_LEAF_COUNT
            ):
                raise ValueError("a tree is not in postfix order")
        if not (
            len(features) == len(reranker.node_values) == tree_ends.max(initial=0)
            and tree_ends.min(initial=1) > 0
            and ((features >= LEAF) & (features < len(reranker.coefficients))).all()
        ):
            raise ValueError("the reranker's columns disagree")
        return reranker

    def to_columns(self, row_count: int) -> dict[str, pa.Array]:
        return {
            f"reranker_{name}": attachment_to_arrow(values, row_count)
            for name, values in self._asdict().items()
        }

    def compute_scores(self, features: Features) -> Matrix:
        """Return the score of each query's candidates. No score depends on another candidate."""
        query_count, feature_count, candidate_count = features.shape
        if feature_count != len(self.coefficients):
            raise InputError(
                f"The reranker has {len(self.coefficients)} features, and its model has "
                f"{feature_count}. Export the model again."
            )
        scores = np.zeros((query_count, candidate_count), np.float32)
        stack = np.empty((MAX_LEAF_COUNT, candidate_count), np.float32)
        _add_scores(self, features, stack, scores)
        return scores


@jit_kernel
def _add_scores(reranker: Reranker, features: Features, stack: Matrix, scores: Matrix) -> None:
    """Visit every node for all candidates of a query, which takes no unpredictable branch."""
    columns = range(scores.shape[1])
    for query in range(len(scores)):
        totals = scores[query]
        for feature, coefficient in enumerate(reranker.coefficients):
            values = features[query, feature]
            for column in columns:
                totals[column] += coefficient * values[column]

        tree_start = 0
        for tree_end in reranker.tree_ends:
            depth = 0
            for node in range(tree_start, tree_end):
                feature, node_value = reranker.node_features[node], reranker.node_values[node]
                if feature == LEAF:
                    top = stack[depth]
                    for column in columns:
                        top[column] = node_value
                    depth += 1
                    continue
                depth -= 1
                values, left, right = features[query, feature], stack[depth - 1], stack[depth]
                for column in columns:
                    if_left, if_right = left[column], right[column]
                    left[column] = if_left if values[column] <= node_value else if_right
            root = stack[0]
            for column in columns:
                totals[column] += root[column]
            tree_start = tree_end
