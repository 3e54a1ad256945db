from dataclasses import replace

import numpy as np
import pytest

from itemtune_trainer.data.sessions import build_corpus
from itemtune_trainer.models.sgns.parameters import SgnsParameters
from itemtune_trainer.models.sgns.training.checkpoint import SgnsCheckpoint, train_from_checkpoint
from itemtune_trainer.models.sgns.training.linear_decay import train_embeddings
from tests.trainer.support.clustered_corpora import assert_same_vectors, generate_clustered_sessions

SESSIONS = generate_clustered_sessions(session_count=700, length=100, cluster_size=30)
CORPUS = build_corpus(SESSIONS)


def train_resumably(epochs, checkpoint=None, corpus=CORPUS, seed=1, **overrides):
    return train_from_checkpoint(
        corpus, SgnsParameters(epochs=epochs, **overrides), seed=seed, checkpoint=checkpoint
    )


def test_resuming_from_a_file_equals_training_from_scratch(tmp_path):
    checkpoint = None
    for epochs in (1, 2, 2, 7):
        model, checkpoint = train_resumably(epochs, checkpoint)
        checkpoint.save(tmp_path / "checkpoint")
        checkpoint = SgnsCheckpoint.load(tmp_path / "checkpoint")
    fresh_model, fresh_checkpoint = train_resumably(7)
    assert_same_vectors(model, fresh_model)
    assert_same_vectors(checkpoint, fresh_checkpoint)


def test_a_checkpoint_is_used_and_not_modified():
    _, checkpoint = train_resumably(2)
    halved = replace(checkpoint, inputs=checkpoint.inputs / 2)
    assert not np.array_equal(
        train_resumably(3, halved, scoring="symmetric")[0].inputs, train_resumably(3)[0].inputs
    )
    np.testing.assert_array_equal(halved.inputs, checkpoint.inputs / 2)


@pytest.mark.parametrize(
    "differences",
    [{"epochs": 5}, {"seed": 2}, {"window": 2}, {"corpus": build_corpus(SESSIONS[1:])}],
    ids=["too long", "seed", "parameters", "data"],
)
def test_an_incompatible_checkpoint_is_ignored(differences):
    _, incompatible_checkpoint = train_resumably(**{"epochs": 1} | differences)
    assert_same_vectors(train_resumably(2, incompatible_checkpoint)[0], train_resumably(2)[0])


def test_warmup_stable_decay_matches_linear_decay_within_seed_variation():
    resumable_scores, linear_scores, other_seed_scores = (
        model.inputs @ model.outputs.T
        for model in (
            train_resumably(10)[0],
            *(train_embeddings(CORPUS, SgnsParameters(epochs=10), seed=seed) for seed in (2, 3)),
        )
    )
    assert (
        np.abs(resumable_scores - linear_scores).mean()
        < 1.5 * np.abs(other_seed_scores - linear_scores).mean()
    )
