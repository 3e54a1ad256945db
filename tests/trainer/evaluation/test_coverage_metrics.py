import numpy as np

from itemtune_trainer.data.pairs import NO_ITEM
from itemtune_trainer.evaluation.coverage_metrics import compute_coverage_metrics
from tests.trainer.support.list_corpora import build_indexed_corpus


def compute_coverage(top_k_items, item_count):
    """The last 30 items are the popular ones, and five more are not in training."""
    items = list(range(item_count))
    train = build_indexed_corpus(
        [items, items[-30:], items[-20:], items[-10:]], item_count=item_count + 5
    )
    return compute_coverage_metrics(np.array(top_k_items, np.uint32), train)


def test_at_least_ten_items_count_as_popular():
    assert compute_coverage([[49, 40, 39], [49, NO_ITEM, NO_ITEM]], 50) == {
        "coverage": 3 / 50,
        "popular_share": 3 / 4,
    }


def test_the_top_percent_of_a_large_catalogue_counts_as_popular():
    assert compute_coverage([[1980, 1979]], 2000) == {"coverage": 2 / 2000, "popular_share": 1 / 2}


def test_empty_lists_have_zero_coverage():
    assert compute_coverage([[NO_ITEM]], 50) == {"coverage": 0, "popular_share": 0}
