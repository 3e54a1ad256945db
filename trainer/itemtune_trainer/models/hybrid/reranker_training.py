"""Fitting the reranker, by the softmax loss of each case's target among its sampled candidates.

A linear model comes first. LightGBM's trees then fit what it leaves, for as long as that lowers the
loss of cases which they do not see, so with few cases the reranker stays linear.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from itemtune_trainer.models.hybrid.reranker import LEAF, MAX_LEAF_COUNT, Reranker
from itemtune_trainer.ranking.matrices import Matrix

MAX_TREE_COUNT = 100
_EARLY_STOPPING_ROUNDS = 10
_EARLY_STOPPING_FRACTION = 0.15
_MIN_CASES_FOR_TREES = 200
_L2_PENALTY = 3.0
_BOOSTING_PARAMETERS = {
    "learning_rate": 0.12,
    "num_leaves": MAX_LEAF_COUNT,
    "max_bin": 63,
    "bin_construct_sample_cnt": 30_000,
    "feature_fraction": 0.35,
    "lambda_l2": 30,
    "min_sum_hessian_in_leaf": 10,
    "use_missing": False,
    "metric": "None",
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}


class Examples(NamedTuple):
    """A row for each case, with its target in the first column and other candidates after it."""

    features: NDArray[np.float32]
    """Values by case, candidate and feature."""
    offsets: Matrix
    """Terms of the scores. They start as the log of how many candidates each one stands for."""

    def compute_probabilities(self, scores: NDArray[Any]) -> Matrix:
        logits = self.offsets + scores.astype(np.float32).reshape(self.offsets.shape)
        weights: Matrix = np.exp(logits - logits.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)

    def compute_loss(self, scores: NDArray[Any]) -> float:
        return -float(np.log(self.compute_probabilities(scores)[:, 0] + 1e-30).sum(dtype=float))

    def flatten_features(self) -> Matrix:
        return self.features.reshape(-1, self.features.shape[2])


def fit_reranker(examples: Examples, seed: int) -> Reranker:
    coefficients = _fit_linear_model(examples)
    trees = []
    if len(examples.features) >= _MIN_CASES_FOR_TREES:
        residuals = examples._replace(offsets=examples.offsets + examples.features @ coefficients)
        trees = [list(_iter_postfix_nodes(tree)) for tree in _fit_trees(residuals, seed)]
    nodes = [node for tree in trees for node in tree]
    return Reranker(
        coefficients,
        np.array([feature for feature, _ in nodes], np.int32),
        np.array([value for _, value in nodes], np.float32),
        np.cumsum([len(tree) for tree in trees], dtype=np.int64),
    )


def _fit_linear_model(examples: Examples) -> NDArray[np.float32]:
    """Return the coefficients of a conditional logit model, by Newton's method."""
    # Only differences within a case matter. Those to the target keep float32 sums accurate.
    differences = examples._replace(features=examples.features - examples.features[:, :1])
    matrix = differences.flatten_features()
    scales = np.sqrt(np.einsum("ij,ij->j", matrix, matrix) / max(len(matrix), 1)).clip(1e-6)
    matrix /= scales

    def compute_loss_and_gradient(weights: NDArray[np.float64]) -> tuple[float, NDArray[Any]]:
        scores = matrix @ weights.astype(np.float32)
        gradient = examples.compute_probabilities(scores).ravel() @ matrix
        penalty = _L2_PENALTY * float(weights @ weights) / 2
        return examples.compute_loss(scores) + penalty, gradient + _L2_PENALTY * weights

    def compute_hessian(weights: NDArray[np.float64]) -> NDArray[np.float64]:
        probabilities = examples.compute_probabilities(matrix @ weights.astype(np.float32))
        means = np.einsum("ck,ckf->cf", probabilities, differences.features)
        weighted = matrix * np.sqrt(probabilities).reshape(-1, 1)
        return np.asarray(
            weighted.T @ weighted - means.T @ means + _L2_PENALTY * np.eye(len(scales))
        )

    result = minimize(
        compute_loss_and_gradient,
        np.zeros(len(scales)),
        method="trust-exact",
        jac=True,
        hess=compute_hessian,
        options={"gtol": 1e-3 * len(examples.features), "maxiter": 20},
    )
    return np.asarray(result.x / scales, np.float32)


def _fit_trees(examples: Examples, seed: int) -> list[dict[str, Any]]:
    """Return the root of each tree, as LightGBM dumps it."""
    import lightgbm

    boundary = round(len(examples.features) * (1 - _EARLY_STOPPING_FRACTION))
    train = Examples(*(array[:boundary] for array in examples))
    held_out = Examples(*(array[boundary:] for array in examples))

    def compute_derivatives(scores: NDArray[np.float64], _: Any) -> tuple[Matrix, Matrix]:
        gradients = train.compute_probabilities(scores)
        hessians = gradients * (1 - gradients)
        gradients[:, 0] -= 1
        return gradients.ravel(), hessians.ravel()

    booster = lightgbm.train(
        _BOOSTING_PARAMETERS | {"objective": compute_derivatives, "seed": seed % 2**31},
        lightgbm.Dataset(train.flatten_features()),
        MAX_TREE_COUNT,
        valid_sets=[lightgbm.Dataset(held_out.flatten_features())],
        feval=lambda scores, _: ("loss", held_out.compute_loss(scores), False),
        callbacks=[lightgbm.early_stopping(_EARLY_STOPPING_ROUNDS, verbose=False)],
    )
    return [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]


def _iter_postfix_nodes(node: dict[str, Any]) -> Iterator[tuple[int, np.float32]]:
    if "leaf_value" in node:
        yield LEAF, np.float32(node["leaf_value"])
        return
    yield from _iter_postfix_nodes(node["left_child"])
    yield from _iter_postfix_nodes(node["right_child"])
    threshold = np.float32(node["threshold"])
    if float(threshold) > node["threshold"]:  # rounding down keeps the result of every comparison
        threshold = np.nextafter(threshold, np.float32(-np.inf))
    yield node["split_feature"], threshold
