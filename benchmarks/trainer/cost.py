"""Checks the estimated time of random settings, and refits the cost model's coefficients."""

import argparse
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy.optimize import nnls

from benchmarks.support.word2vec import (
    DATASET_NAMES,
    add_side_column,
    load_holdout,
    measure_seconds,
)
from itemtune_trainer.data.corpus import Corpus
from itemtune_trainer.data.corpus_summary import summarize_corpus
from itemtune_trainer.data.sessions import build_corpus
from itemtune_trainer.models.parameters import Value
from itemtune_trainer.models.sgns import cost_model
from itemtune_trainer.models.sgns.parameters import SgnsParameters
from itemtune_trainer.models.sgns.training.linear_decay import train_embeddings

SETTINGS_PER_DATASET = 20
MIN_SECONDS, MAX_SECONDS = 0.1, 0.6
CHOICES: dict[str, list[Value]] = {
    "window": [1, 3, 5, 7, 15, "all"],
    "epochs": [1, 2, 4, 8, 16],
    "subsample": [1e-5, 1e-4, 1e-3, 0],
    "ns_exponent": [-1, 0, 0.75, 1.4],
    "dim": [16, 50, 50, 128, 256],
    "negatives": [1, 5, 5, 15],
    "context": ["both", "next"],
    "negatives_per": ["window", "position"] * 3 + ["pair"],
    "model": ["sgns"] * 6 + ["meta_interleaved", "meta_original"],
}


def add_synthetic_sides(corpus: Corpus) -> Corpus:
    sides = pa.array(np.arange(corpus.items.num_rows) // 8).cast(pa.string())
    return add_side_column(corpus, sides)


def print_ratios(name: str, ratios: np.ndarray) -> None:
    low, median, high = np.quantile(ratios, [0.05, 0.5, 0.95])
    print(f"{name}: predicted / measured is {median:.2f}; 9 in 10 lie from {low:.2f} to {high:.2f}")


def main(data_directory: Path) -> None:
    coefficients = cost_model.NANOSECONDS_PER_OPERATION
    rng = random.Random(1)
    warm_up_corpus = add_synthetic_sides(build_corpus([["a", "b"]]))
    samples = []  # operation counts per measured nanosecond, so that errors are relative
    for dataset_count, name in enumerate(DATASET_NAMES, start=1):
        corpus = add_synthetic_sides(load_holdout(data_directory, name).train)
        summary = summarize_corpus(corpus)
        while len(samples) < dataset_count * SETTINGS_PER_DATASET:
            point = SgnsParameters.from_dict(
                {key: rng.choice(values) for key, values in CHOICES.items()}
            )
            if MIN_SECONDS < cost_model.estimate_training_seconds(summary, point) < MAX_SECONDS:
                # The first call compiles the kernel for this point.
                train_embeddings(warm_up_corpus, replace(point, subsample=0), seed=1)
                counts = cost_model.estimate_operation_counts(summary, point)
                nanoseconds = 1e9 * measure_seconds(train_embeddings, corpus, point, seed=1)
                samples.append([counts[operation] / nanoseconds for operation in coefficients])

    matrix = np.array(samples)
    column_means = matrix.mean(axis=0)
    fitted_coefficients = nnls(matrix / column_means, np.ones(len(matrix)))[0] / column_means
    print_ratios("current coefficients", matrix @ list(coefficients.values()))
    print_ratios("fitted coefficients", matrix @ fitted_coefficients)
    rounded_coefficients = [float(f"{coefficient:.2g}") for coefficient in fitted_coefficients]
    print(dict(zip(coefficients, rounded_coefficients, strict=True)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory of the four data sets")
    main(parser.parse_args().data)
