import numpy as np
import pytest

from itemtune_trainer.ranking.scoring import build_index_vectors
from tests.trainer.support.embeddings import (
    SCORINGS,
    build_random_embeddings,
    compute_reference_scores,
)


@pytest.mark.parametrize("weight", [0, 0.7, -2])
@pytest.mark.parametrize("scoring", SCORINGS)
def test_inner_products_equal_the_reference_scores(scoring, weight):
    model = build_random_embeddings(40, 7)
    queries, items = build_index_vectors(model, scoring, weight)
    for row in range(40):
        errors = items @ queries[row] - compute_reference_scores(model, scoring, weight, row)
        constant = errors[row] if scoring == "euclidean" else 0
        assert errors == pytest.approx(constant, abs=1e-4)
    for vectors in (queries, items):
        assert vectors.dtype == np.float32
        assert vectors.flags.c_contiguous
        assert not np.shares_memory(vectors, model.inputs)


def test_distances_stay_accurate_with_a_large_common_component():
    model = build_random_embeddings(300, 20)
    model.inputs[:] = 5 + model.inputs / 1000
    queries, items = build_index_vectors(model, "euclidean", 0)
    for row in range(30):
        nearest = np.argsort(-compute_reference_scores(model, "euclidean", 0, row))[:10]
        assert np.argsort(-(items @ queries[row]))[:10].tolist() == nearest.tolist()


def test_a_zero_vector_has_cosine_zero():
    model = build_random_embeddings(5, 4)
    model.inputs[2] = 0
    queries, items = build_index_vectors(model, "cosine", 0)
    assert (queries @ items[2]).tolist() == [0] * 5
