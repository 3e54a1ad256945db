"""Shared code of the training benchmarks: reference settings, data, gensim and scoring."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from benchmarks.support.gensim_client import call_gensim
from benchmarks.support.one_item_queries import rank_pairs
from itemtune_trainer.data.corpus import Corpus
from itemtune_trainer.data.sessions import build_corpus
from itemtune_trainer.evaluation.holdout import Holdout, hold_out_last_items
from itemtune_trainer.models.sgns.parameters import SgnsParameters
from itemtune_trainer.ranking.embeddings import Embeddings

Sessions = list[list[str]]

DATASET_NAMES = ("ecommerce", "kosarak", "30music", "diginetica")


class ReferenceSetting(NamedTuple):
    dataset: str
    window: int
    epochs: int
    subsample: float
    ns_exponent: float

    @property
    def parameters(self) -> SgnsParameters:
        return SgnsParameters.from_dict(dict(zip(self._fields[1:], self[1:], strict=True)))

    def __str__(self) -> str:
        return f"{self.dataset} | " + ", ".join(f"{value:g}" for value in self[1:])


REFERENCE_SETTINGS = [
    ReferenceSetting("ecommerce", 5, 5, 1e-3, 0.75),
    ReferenceSetting("ecommerce", 7, 10, 1e-4, -0.4),
    ReferenceSetting("ecommerce", 3, 140, 1e-3, 1),
    ReferenceSetting("kosarak", 5, 5, 1e-3, 0.75),
    ReferenceSetting("kosarak", 7, 150, 1e-5, -1),
    ReferenceSetting("30music", 5, 5, 1e-3, 0.75),
    ReferenceSetting("30music", 3, 110, 1e-5, -0.5),
    ReferenceSetting("diginetica", 5, 5, 1e-3, 0.75),
    ReferenceSetting("diginetica", 3, 30, 1e-4, -0.5),
]


def read_sessions(directory: Path, name: str) -> Sessions:
    return [line.split() for line in (directory / f"{name}.txt").read_text().splitlines()]


def drop_last_items(sessions: Sessions) -> Sessions:
    return [session[:-1] for session in sessions if len(session) > 1]


@cache
def load_holdout(directory: Path, name: str) -> Holdout:
    return hold_out_last_items(build_corpus(read_sessions(directory, name)))


def generate_events(event_count: int, item_count: int) -> NDArray[np.uint32]:
    """Return shuffled item indices: each occurs once, and the other events follow Zipf's law."""
    rng = np.random.default_rng(1)
    popular = (item_count ** rng.random(event_count - item_count)).astype(np.uint32) - 1
    return rng.permutation(np.concatenate([np.arange(item_count, dtype=np.uint32), popular]))


class GensimResult(NamedTuple):
    ids: list[str]
    vectors: NDArray[np.float32]
    total_seconds: float
    training_seconds: float
    """Excludes building the vocabulary."""


def train_gensim(sessions: Sessions, parameters: SgnsParameters, seed: int = 1) -> GensimResult:
    is_whole_session = parameters.window == "all"
    options = {
        "sg": 1,
        "window": max(map(len, sessions)) if is_whole_session else parameters.window,
        "shrink_windows": not is_whole_session,
        "epochs": parameters.epochs,
        "sample": parameters.subsample,
        "ns_exponent": parameters.ns_exponent,
        "vector_size": parameters.dim,
        "negative": parameters.negatives,
        "alpha": parameters.learning_rate,
        "min_count": parameters.min_count,
        "workers": 1,
        "seed": seed,
    }
    return GensimResult(**call_gensim("train_word2vec", sessions, options))


def get_gensim_embeddings(
    data_directory: Path,
    cache_directory: Path,
    setting: ReferenceSetting,
    seed: int,
    sides: dict[str, str] | None = None,
) -> Embeddings:
    """Train gensim on `setting`, or load its vectors from `cache_directory`.

    With `sides`, each item in the sessions is followed by its side value.
    """
    name = "{}-L{}-n{}-t{:g}-a{:g}".format(*setting) + ("-interleaved" if sides else "")
    path = cache_directory / f"{name}-seed{seed}.npz"
    if not path.exists():
        sessions = drop_last_items(read_sessions(data_directory, setting.dataset))
        if sides:
            sessions = [
                [token for item in session for token in (item, f"side {sides[item]}")]
                for session in sessions
            ]
        result = train_gensim(sessions, setting.parameters, seed)
        cache_directory.mkdir(parents=True, exist_ok=True)
        np.savez(path, items=np.array(result.ids), vectors=result.vectors)
    with np.load(path) as saved:
        ids, vectors = saved["items"].tolist(), saved["vectors"]
    return build_embeddings(load_holdout(data_directory, setting.dataset).train, ids, vectors)


def build_embeddings(corpus: Corpus, ids: list[str], vectors: Any) -> Embeddings:
    """Return the `vectors` of those `ids` that `corpus` has, for `rank_pairs`."""
    indices_by_id = {item: index for index, item in enumerate(corpus.items["id"].to_pylist())}
    rows = [row for row, item in enumerate(ids) if item in indices_by_id]
    items = np.array([indices_by_id[ids[row]] for row in rows], np.uint32)
    return Embeddings(items, np.ones(len(rows), np.int64), vectors[rows], vectors[rows])


def compute_hit_rate(embeddings: Embeddings, holdout: Holdout) -> float:
    """Return HR@10 in percent, by the paper's protocol, on the last pair of every session."""
    return 100 * float(
        np.mean(rank_pairs(embeddings, holdout.validation, "euclidean", [0], 10) > 0)
    )


def measure_seconds(function: Callable[..., object], *arguments: Any, **options: Any) -> float:
    start_time = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start_time


def add_side_column(corpus: Corpus, sides: pa.Array) -> Corpus:
    return replace(corpus, items=corpus.items.append_column("side", sides))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print("|---" * len(names) + "|")
