"""Ranking 10,000 pairs against 82,000 items on one core, beside blocked NumPy products.

    python -m benchmarks ranking DATA_DIRECTORY

The directory contains 30music.txt, with one session a line. NumPy scores each unique query once,
from precomputed vectors; our times are whole calls. Each time is the minimum of two.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from benchmarks.support.one_item_queries import find_top_items, rank_pairs
from benchmarks.support.word2vec import print_header, print_row, read_sessions
from itemtune_trainer.data.pairs import Pairs, find_indices
from itemtune_trainer.data.sessions import build_corpus
from itemtune_trainer.evaluation.holdout import hold_out_last_items
from itemtune_trainer.models.sgns.parameters import SgnsParameters
from itemtune_trainer.models.sgns.training.linear_decay import train_embeddings
from itemtune_trainer.ranking.embedding_ranker import warm_up_ranking
from itemtune_trainer.ranking.embeddings import Embeddings
from itemtune_trainer.ranking.matrices import Matrix
from itemtune_trainer.ranking.scoring import build_index_vectors

PAIR_COUNT = 10_000
CUTOFF = 10
NUMPY_BLOCK_SIZE = 256
SMALL_PARAMETERS = SgnsParameters(window=3, epochs=110, subsample=1e-5, ns_exponent=-0.5)
LARGE_PARAMETERS = SgnsParameters(
    window=3, epochs=30, ns_exponent=0.5, dim=256, negatives=15, learning_rate=0.05
)
SIX_WEIGHTS = [0, 0.1, 0.25, 0.5, 0.75, 1]


class Case(NamedTuple):
    name: str
    model: Embeddings
    pairs: Pairs
    scoring: str


def iter_cases(data_directory: Path) -> Iterator[Case]:
    corpus = build_corpus(read_sessions(data_directory, "30music"))
    last_pairs = []
    for _ in range(4):  # one pair for each session would be too few
        holdout = hold_out_last_items(corpus)
        corpus = holdout.train
        last_pairs.append(holdout.validation[~holdout.validation.is_repeat])
    pairs = Pairs.from_parts(last_pairs)[-PAIR_COUNT:]

    small = train_embeddings(corpus, SMALL_PARAMETERS, seed=1)
    yield Case("dim 50, euclidean", small, pairs, "euclidean")
    yield Case("dim 50, cosine", small, pairs, "cosine")
    large = train_embeddings(corpus, LARGE_PARAMETERS, seed=1)
    yield Case("dim 256, cosine", large, pairs, "cosine")
    yield Case("dim 256, symmetric", large, pairs, "symmetric")

    # Our worst case: no query repeats, no pair drops out, and no bound is tight.
    random_vectors = np.random.default_rng(1).standard_normal(small.inputs.shape, np.float32)
    model, queries = (
        Embeddings(small.items, small.counts, random_vectors, random_vectors),
        small.items[:PAIR_COUNT],
    )
    nearest = find_top_items(model, queries, "cosine", 0, 1)[0][:, 0]
    yield Case("dim 50, random, all hits", model, Pairs.from_items(queries, nearest), "cosine")


def find_hits_with_numpy(
    case: Case, query_vectors: Matrix, item_vectors: Matrix
) -> NDArray[np.bool_]:
    queries = find_indices(case.model.items, case.pairs.queries)
    targets = find_indices(case.model.items, case.pairs.targets)
    unique_rows, inverse = np.unique(queries, return_inverse=True)
    top_k = np.empty((len(unique_rows), CUTOFF), np.intp)
    for start in range(0, len(unique_rows), NUMPY_BLOCK_SIZE):
        rows = unique_rows[start : start + NUMPY_BLOCK_SIZE]
        scores = query_vectors[rows] @ item_vectors.T
        scores[np.arange(len(rows)), rows] = -np.inf
        top_k[start : start + NUMPY_BLOCK_SIZE] = np.argpartition(scores, -CUTOFF)[:, -CUTOFF:]
    return (top_k[inverse] == targets[:, None]).any(axis=1) & (queries >= 0)


def measure_min_seconds[Result](function: Callable[[], Result]) -> tuple[float, Result]:
    seconds = []
    for _ in range(2):
        start_time = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - start_time)
    return min(seconds), result


def benchmark_case(case: Case) -> None:
    name, model, pairs, scoring = case
    vectors = build_index_vectors(model, scoring, 0)
    numpy_seconds, hits = measure_min_seconds(lambda: find_hits_with_numpy(case, *vectors))
    ranking_seconds, ranks = measure_min_seconds(
        lambda: rank_pairs(model, pairs, scoring, [0], CUTOFF)
    )
    six_weights_seconds, _ = measure_min_seconds(
        lambda: rank_pairs(model, pairs, scoring, SIX_WEIGHTS, CUTOFF)
    )
    top_k_seconds, _ = measure_min_seconds(
        lambda: find_top_items(model, pairs.queries, scoring, 0, CUTOFF)
    )
    mismatch_count = np.count_nonzero(hits != (ranks[0] > 0))
    counts = f"{len(model.items):,}", f"{hits.sum():,} of {len(pairs):,}", mismatch_count
    times = (
        f"{numpy_seconds:.2f}",
        f"{ranking_seconds:.2f}",
        f"{numpy_seconds / ranking_seconds:.1f}",
        f"{six_weights_seconds:.2f}",
        f"{top_k_seconds:.2f}",
    )
    print_row(name, *counts, *times)


def main(data_directory: Path) -> None:
    warm_up_ranking()
    time_columns = "NumPy, s", "ours, s", "ratio", "ours, six weights, s", "ours, top lists, s"
    print_header("model", "items", "hits", "hits that differ", *time_columns)
    with threadpool_limits(1):
        for case in iter_cases(data_directory):
            benchmark_case(case)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory that contains 30music.txt")
    main(parser.parse_args().data)
