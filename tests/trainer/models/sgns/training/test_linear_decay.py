import gc
import os
import signal
import subprocess
import sys
import threading
import weakref
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from benchmarks.support.one_item_queries import rank_pairs
from itemtune_trainer.data.corpus import Corpus, Shard
from itemtune_trainer.data.sessions import build_corpus
from itemtune_trainer.errors import DivergedError, InputError
from itemtune_trainer.evaluation.holdout import hold_out_last_items
from itemtune_trainer.models.sgns import shapes
from itemtune_trainer.models.sgns.parameters import SgnsParameters
from itemtune_trainer.models.sgns.training.linear_decay import train_embeddings, warm_up_training
from tests.trainer.models.sgns.training import oracle
from tests.trainer.support.clustered_corpora import (
    assert_same_vectors,
    build_corpus_with_sides,
    generate_clustered_sessions,
    get_item_ids,
)

SESSIONS = generate_clustered_sessions()
# Side values are independent of the clusters, and the rarest items have none.
SIDES = {f"{cluster}-{item}": str(item % 3) for cluster in range(5) for item in range(7)}
CORPUS = build_corpus_with_sides(SESSIONS, SIDES)
FAST_PARAMETERS = SgnsParameters(window=2, epochs=3, subsample=0.01)


@pytest.mark.parametrize(
    "overrides",
    [
        {},
        {"negatives_per": "pair", "context": "next", "window": 4},
        {"negatives_per": "position"},
        {"negatives_per": "position", "context": "next", "window": 4},
        {"negatives_per": "position", "model": "meta_original", "side_weight": 0.5, "epochs": 3},
        {"model": "meta_interleaved", "epochs": 4},
        {"model": "meta_original", "side_weight": 0.5, "epochs": 3},
    ],
    ids=str,
)
def test_training_matches_the_oracle_within_seed_variation(overrides):
    """The random streams differ, so the tolerance is the oracle's deviation between two seeds."""
    parameters = replace(FAST_PARAMETERS, **{"epochs": 6, "learning_rate": 0.05} | overrides)
    embeddings = train_embeddings(CORPUS, parameters, seed=1)

    def compute_oracle_scores(seed):
        vectors = oracle.train_reference(SESSIONS, parameters, seed, SIDES)
        inputs, outputs = np.array(
            [vectors[item] for item in get_item_ids(CORPUS, embeddings)]
        ).swapaxes(0, 1)
        return inputs @ outputs.T

    expected = compute_oracle_scores(1)
    seed_deviation = np.abs(compute_oracle_scores(2) - expected).mean()
    assert seed_deviation < 0.3 * expected.std()
    assert np.abs(embeddings.inputs @ embeddings.outputs.T - expected).mean() < 1.5 * seed_deviation


def test_the_tuned_paper_setting_matches_the_hit_rate_of_gensim(shared_directory):
    lines = (shared_directory / "data" / "ecommerce.txt").read_text().splitlines()
    holdout = hold_out_last_items(build_corpus(map(str.split, lines)))
    model = train_embeddings(
        holdout.train, SgnsParameters(window=3, epochs=140, ns_exponent=1), seed=1
    )
    ranks = rank_pairs(model, holdout.validation, "euclidean", [0], 10)
    assert 100 * np.mean(ranks > 0) == pytest.approx(27.59, abs=0.7)


@pytest.mark.parametrize("threads", [1, 3])
def test_nearest_neighbours_are_in_the_same_cluster(threads):
    model = train_embeddings(CORPUS, replace(FAST_PARAMETERS, epochs=40), seed=1, threads=threads)
    clusters = np.array([item[0] for item in get_item_ids(CORPUS, model)])
    distances = np.linalg.norm(model.inputs[:, None] - model.inputs, axis=2)
    assert (clusters[np.argsort(distances)[:, 1]] == clusters).all()


def test_inputs_start_uniform_and_outputs_at_zero():
    corpus = build_corpus([["a", "b"], *([item] for item in range(20_000))])
    model = train_embeddings(corpus, SgnsParameters(ns_exponent=0, epochs=1), seed=1)
    quantiles = np.quantile(model.inputs[2:], np.linspace(0, 1, 5))
    np.testing.assert_allclose(quantiles, np.linspace(-1, 1, 5) / 50, atol=1e-4)
    assert len(np.unique(model.inputs, axis=0)) == len(model.inputs)
    assert np.count_nonzero(model.outputs.any(axis=1)) <= 12


@pytest.mark.parametrize("dim", [20, 300])
def test_initial_inputs_have_the_requested_norm(dim):
    corpus = build_corpus([["a", "b"], *([item] for item in range(2000))])
    model = train_embeddings(corpus, SgnsParameters(dim=dim, initial_length=2.5), seed=1)
    assert np.linalg.norm(model.inputs[2:], axis=1).mean() == pytest.approx(2.5, rel=0.02)


def test_integer_and_float_exponents_give_the_same_vectors():
    models = (
        train_embeddings(CORPUS, replace(FAST_PARAMETERS, ns_exponent=value), seed=1)
        for value in (1, 1.0)
    )
    assert_same_vectors(*models)


def test_a_session_of_50_000_items_is_trained_whole():
    corpus = build_corpus([range(50_000)])
    # With one negative a window, a third of the outputs are reached only as centres.
    model = train_embeddings(corpus, SgnsParameters(epochs=1, negatives=1, dim=16), seed=1)
    assert model.outputs.any(axis=1).sum() == 50_000


@pytest.mark.parametrize("threads", [1, 2])
def test_a_long_training_can_be_interrupted(threads):
    corpus = build_corpus([range(50_000)])
    warm_up_training()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts without it
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        train_embeddings(
            corpus, SgnsParameters(window="all", epochs=10_000), seed=1, threads=threads
        )


def test_another_process_reproduces_the_vectors_without_compiling():
    script = """
import sys
from numba.core import event
from itemtune_trainer.data.sessions import build_corpus
from itemtune_trainer.models.sgns.parameters import SgnsParameters
from itemtune_trainer.models.sgns.training.linear_decay import train_embeddings

with event.install_recorder("numba:compile") as compilations:
    model = train_embeddings(build_corpus(map(str.split, sys.stdin)), SgnsParameters(), seed=5)
assert not compilations.buffer
sys.stdout.buffer.write(model.inputs.tobytes())
"""
    embeddings = train_embeddings(CORPUS, SgnsParameters(), seed=5)
    completed_process = subprocess.run(
        [sys.executable, "-c", script],
        input="\n".join(map(" ".join, SESSIONS)).encode(),
        env=os.environ | {"PYTHONHASHSEED": "12345"},
        stdout=subprocess.PIPE,
        check=True,
    )
    assert completed_process.stdout == embeddings.inputs.tobytes()
    assert not np.array_equal(
        embeddings.inputs, train_embeddings(CORPUS, SgnsParameters(), seed=6).inputs
    )


@pytest.mark.parametrize("model", ["sgns", "meta_interleaved", "meta_original"])
def test_vectors_depend_on_neither_item_indices_nor_events_outside_sessions(model):
    padded = build_corpus_with_sides(
        [["x", *session, "0-7"] for session in SESSIONS], SIDES | {"x": "2"}
    )
    (shard,) = padded.shards
    order = np.random.default_rng(0).permutation(padded.items.num_rows)
    events = np.argsort(order).astype(np.uint32)[shard.events]
    permuted_corpus = Corpus(
        padded.items.take(order), (Shard(events, shard.starts + 1, shard.ends - 1),)
    )

    parameters = replace(FAST_PARAMETERS, model=model)
    first = train_embeddings(CORPUS, parameters, seed=1)
    second = train_embeddings(permuted_corpus, parameters, seed=1)
    assert get_item_ids(CORPUS, first) == get_item_ids(permuted_corpus, second)
    assert_same_vectors(first, second)


def test_rows_are_sorted_by_count_then_first_occurrence_across_shards():
    events, offsets = np.array([3, 1, 2, 2, 0, 1, 0, 4], np.uint32), np.array([0, 4, 4, 8])
    parts = (slice(0), slice(2), slice(2, 3))
    shards = tuple(Shard(events, offsets[:-1][part], offsets[1:][part]) for part in parts)
    corpus = Corpus(pa.table({"id": list("abcdef")}), shards)
    for min_count, ids, counts in [(1, "bcade", [2, 2, 2, 1, 1]), (2, "bca", [2, 2, 2])]:
        model = train_embeddings(corpus, SgnsParameters(subsample=0, min_count=min_count), seed=1)
        assert (get_item_ids(corpus, model), model.counts.tolist()) == (list(ids), counts)
        assert model.inputs.shape == model.outputs.shape == (len(ids), 50)


def test_padded_and_unpadded_rows_give_the_same_vectors(monkeypatch):
    padded = train_embeddings(CORPUS, FAST_PARAMETERS, seed=1)
    monkeypatch.setattr(shapes, "_MAX_EXTRA_PADDING_FLOATS", 0)
    unpadded = train_embeddings(CORPUS, FAST_PARAMETERS, seed=1)
    assert unpadded.inputs.flags.c_contiguous and not padded.inputs.flags.c_contiguous
    assert_same_vectors(padded, unpadded)


def test_a_side_weight_of_zero_is_plain_sgns():
    meta = train_embeddings(
        CORPUS, replace(FAST_PARAMETERS, model="meta_original", side_weight=0), seed=1
    )
    assert_same_vectors(meta, train_embeddings(CORPUS, FAST_PARAMETERS, seed=1))


@pytest.mark.parametrize("rate", [1, 100, 1e6])
def test_divergence_raises_an_error_with_a_remedy(rate):
    with pytest.raises(DivergedError, match="lower the rate"):
        train_embeddings(CORPUS, replace(FAST_PARAMETERS, learning_rate=rate), seed=1)


@pytest.mark.parametrize(
    ("sessions", "overrides", "message"),
    [
        ([], {}, "no session has two items"),
        ([["a"], ["b"], []], {}, "no session has two items"),
        ([["a", "b", "a"]], {"min_count": 3}, "min_count 3 leaves no item"),
        ([["a", "b"], ["a", "c"]], {"min_count": 2, "subsample": 0}, "lower min_count"),
        ([["a", "b"]], {"subsample": 1e-12}, "raise subsample"),
        ([["a", "b"]], {"model": "meta_original"}, "needs side information"),
    ],
)
def test_data_without_training_pairs_is_rejected(sessions, overrides, message):
    with pytest.raises(InputError, match=message):
        train_embeddings(build_corpus(sessions), SgnsParameters(**overrides), seed=1)


@pytest.mark.parametrize("options", [{"threads": 0}, {"threads": 1.5}, {"seed": None}], ids=str)
def test_invalid_options_are_rejected(options):
    with pytest.raises(InputError, match=next(iter(options))):
        train_embeddings(CORPUS, FAST_PARAMETERS, **{"seed": 1} | options)


def test_events_beyond_the_item_table_are_rejected():
    with pytest.raises(InputError, match="damaged"):
        train_embeddings(replace(CORPUS, items=CORPUS.items.slice(0, 3)), FAST_PARAMETERS, seed=1)


def test_the_cached_counts_do_not_keep_a_corpus_alive():
    corpus = build_corpus(SESSIONS)
    train_embeddings(corpus, FAST_PARAMETERS, seed=1)
    events = weakref.ref(corpus.shards[0].events)
    del corpus
    gc.collect()
    assert events() is None
