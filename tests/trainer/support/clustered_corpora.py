from dataclasses import replace

import numpy as np
import pyarrow as pa

from itemtune_trainer.data.sessions import build_corpus


def generate_clustered_sessions(session_count=200, length=8, cluster_count=5, cluster_size=8):
    """Return sessions that each stay within one cluster. An id is `<cluster>-<index>`."""
    rng = np.random.default_rng(0)
    probabilities = 1 / np.arange(2, cluster_size + 2)
    probabilities /= probabilities.sum()
    return [
        [f"{cluster}-{item}" for item in rng.choice(cluster_size, length, p=probabilities)]
        for cluster in rng.integers(cluster_count, size=session_count)
    ]


def build_corpus_with_sides(sessions, sides):
    corpus = build_corpus(sessions)
    column = pa.array([sides.get(item) for item in corpus.items["id"].to_pylist()], pa.string())
    return replace(corpus, items=corpus.items.append_column("side", column))


def get_item_ids(corpus, embeddings):
    return corpus.items["id"].take(embeddings.items).to_pylist()


def assert_same_vectors(first, second):
    np.testing.assert_array_equal(first.inputs, second.inputs)
    np.testing.assert_array_equal(first.outputs, second.outputs)
