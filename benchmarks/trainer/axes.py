"""Training time beside gensim's, with one parameter at a time set to its extreme values.

Both train the same number of pairs in expectation. gensim's time excludes building its vocabulary.
Ours is all of `train_embeddings`, including its counts and tables.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from benchmarks.support import word2vec as common
from benchmarks.support.word2vec import Sessions, measure_seconds, print_header, print_row
from itemtune_trainer.data.sessions import build_corpus
from itemtune_trainer.models.parameters import Value
from itemtune_trainer.models.sgns.gensim_call import GENSIM_MAX_SESSION_LENGTH
from itemtune_trainer.models.sgns.parameters import SgnsParameters
from itemtune_trainer.models.sgns.training.linear_decay import train_embeddings

EPOCHS = 2
EXTREME_VALUES: dict[str, tuple[Value, ...]] = {
    "dim": (16, 17, 300),
    "negatives": (1, 20),
    "window": (1, 15),
    "subsample": (0,),
    "ns_exponent": (-1.4, 1.4),
}


def iter_cases(data_directory: Path) -> Iterator[tuple[str, Sessions, dict[str, Value]]]:
    ecommerce = common.read_sessions(data_directory, "ecommerce")
    yield "ecommerce (3,684 items)", ecommerce, {}
    for name, values in EXTREME_VALUES.items():
        yield from ((f"{name} {value}", ecommerce, {name: value}) for value in values)
    yield "subsample 1e-05", ecommerce, {"subsample": 1e-5, "epochs": 20}
    yield (
        "window all, on diginetica",
        common.read_sessions(data_directory, "diginetica"),
        {"window": "all"},
    )
    events = [item for session in ecommerce for item in session]
    for length in (2, 50_000):
        yield f"sessions of {length:,}", split_sessions([events], length), {"epochs": 5}
    events = list(map(str, common.generate_events(6_000_000, 5_000_000).tolist()))
    yield "5 million items", split_sessions([events], 10), {"epochs": 1}


def split_sessions(sessions: Sessions, length: int) -> Sessions:
    return [
        session[start : start + length]
        for session in sessions
        for start in range(0, len(session), length)
    ]


def measure_gensim_seconds(sessions: Sessions, parameters: SgnsParameters) -> float:
    """Return gensim's training time. It truncates long sessions, so they are split first."""
    return common.train_gensim(
        split_sessions(sessions, GENSIM_MAX_SESSION_LENGTH), parameters
    ).training_seconds


def main(data_directory: Path, only: str) -> None:
    print_header("setting", "gensim, s", "ours, s", "ratio")
    for name, sessions, overrides in iter_cases(data_directory):
        if only in name:
            parameters = SgnsParameters.from_dict({"epochs": EPOCHS} | overrides)
            corpus = build_corpus(sessions)
            gensim_seconds = measure_gensim_seconds(sessions, parameters)
            # A first run compiles this shape; it has its own corpus, as counts are cached.
            train_embeddings(build_corpus(sessions), parameters, seed=1)
            itemtune_seconds = measure_seconds(train_embeddings, corpus, parameters, seed=1)
            print_row(
                name,
                f"{gensim_seconds:.1f}",
                f"{itemtune_seconds:.3f}",
                f"{gensim_seconds / itemtune_seconds:.1f}×",
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path, help="the directory of the four data sets")
    parser.add_argument("--only", default="", help="run the rows whose names contain this text")
    main(**vars(parser.parse_args()))
