"""Small random embeddings, and a float64 reference implementation of the scorings."""

import numpy as np

from itemtune_trainer.models.sgns.parameters import SgnsParameters
from itemtune_trainer.ranking.embeddings import Embeddings

SCORINGS = SgnsParameters.get_declaration("scoring").choices


def build_random_embeddings(item_count, dim, seed=0):
    """Return views of padded matrices, for item indices that are shuffled and have gaps."""
    rng = np.random.default_rng(seed)
    lengths = rng.lognormal(0, 0.5, (2, item_count, 1))
    inputs, outputs = (lengths * rng.normal(size=(2, item_count, dim + 3))).astype(np.float32)
    return Embeddings(
        items=rng.permutation(item_count + 3)[:item_count].astype(np.uint32),
        counts=np.sort(rng.zipf(1.5, item_count))[::-1],
        inputs=inputs[:, :dim],
        outputs=outputs[:, :dim],
    )


def compute_reference_scores(model, scoring, weight, row):
    """Return every item's score for the query in `row`."""
    u, v = model.inputs.astype(np.float64), model.outputs.astype(np.float64)

    def compute_cosines(vectors):
        norms = np.linalg.norm(vectors, axis=1)
        return vectors @ vectors[row] / (norms * norms[row])

    similarity = {
        "cosine": lambda: compute_cosines(u),
        "euclidean": lambda: -((u - u[row]) ** 2).sum(axis=1) / 2,
        "input_output": lambda: v @ u[row],
        "symmetric": lambda: (v @ u[row] + u @ v[row]) / 2,
        "sum_cosine": lambda: compute_cosines(u + v),
    }[scoring]()
    return similarity + weight * np.log(model.counts)
