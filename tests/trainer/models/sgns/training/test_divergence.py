import numpy as np
import pytest

from itemtune_trainer.data.sessions import build_corpus
from itemtune_trainer.errors import DivergedError
from itemtune_trainer.models.sgns.parameters import SgnsParameters
from itemtune_trainer.models.sgns.training.linear_decay import train_embeddings
from tests.trainer.support.clustered_corpora import generate_clustered_sessions, get_item_ids

LONG_SESSIONS = generate_clustered_sessions(
    session_count=100, length=200, cluster_count=100, cluster_size=20
)
SORTED_SESSIONS = sorted(
    generate_clustered_sessions(session_count=20_000, length=8, cluster_count=20, cluster_size=50)
)
CASES = pytest.mark.parametrize(
    ("sessions", "window"), [(LONG_SESSIONS, "all"), (SORTED_SESSIONS, 5)], ids=["long", "sorted"]
)


@CASES
def test_a_high_loss_on_only_the_first_sessions_is_not_divergence(sessions, window):
    corpus = build_corpus(sessions)
    embeddings = train_embeddings(corpus, SgnsParameters(window=window), seed=1)
    clusters = np.array([item.partition("-")[0] for item in get_item_ids(corpus, embeddings)])
    vectors = embeddings.inputs / np.linalg.norm(embeddings.inputs, axis=1, keepdims=True)
    nearest = (vectors @ vectors.T - 2 * np.eye(len(vectors))).argmax(axis=1)
    assert np.mean(clusters[nearest] == clusters) > 0.95


@CASES
def test_divergence_on_the_same_sessions_raises_an_error(sessions, window):
    with pytest.raises(DivergedError):
        train_embeddings(
            build_corpus(sessions), SgnsParameters(window=window, learning_rate=1), seed=1
        )
