"""Metrics of how widely recommendations are distributed over the catalogue."""

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.data.corpus import Corpus
from itemtune_trainer.data.corpus_statistics import get_corpus_statistics
from itemtune_trainer.data.pairs import NO_ITEM


def compute_coverage_metrics(top_k_items: NDArray[np.uint32], train: Corpus) -> dict[str, float]:
    """Return two fractions that detect a model which recommends only popular items.

    Args:
        top_k_items: The recommended items, with a row for each query, padded with `NO_ITEM`.
        train: The training sessions.

    Returns:
        `coverage`, the fraction of the training items that occur in any list, and `popular_share`,
        the fraction of recommendations that are among the most frequent 1% of those items (at least
        ten).
    """
    catalogue = get_corpus_statistics(train).items
    popular = catalogue[: max(10, len(catalogue) // 100)]
    recommended = top_k_items[top_k_items != NO_ITEM]
    return {
        "coverage": float(np.isin(catalogue, recommended).mean()),
        "popular_share": float(np.isin(recommended, popular).sum() / max(len(recommended), 1)),
    }
