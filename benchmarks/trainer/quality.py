"""Our HR@10 beside gensim's: on the reference settings, and in how both rank varied settings.

gensim needs about an hour and a half for all parts. Its vectors are kept in the cache directory.
"""

import argparse
import csv
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import pyarrow as pa
from scipy.stats import spearmanr

from benchmarks.support import word2vec as common
from benchmarks.support.word2vec import (
    REFERENCE_SETTINGS,
    ReferenceSetting,
    compute_hit_rate,
    load_holdout,
    print_header,
    print_row,
)
from itemtune_trainer.models.sgns.training.linear_decay import train_embeddings

SEEDS = (1, 2, 3)
SCHEMES = ("window", "position")
# Each axis cycles through its values with its own stride, so all 24 settings differ.
VARIED_VALUES = [
    (
        (2, 3, 5, 7)[i % 4],
        (3, 5, 10, 15, 20, 30)[i // 4],
        (1e-5, 1e-4, 1e-3)[i % 3],
        (-1, -0.5, 0, 0.5, 0.75, 1, 1.4)[i % 7],
    )
    for i in range(24)
]
META_SETTING = ReferenceSetting("30music", 3, 10, 1e-3, 0.75)


def score_itemtune(
    data_directory: Path, setting: ReferenceSetting, seed: int, scheme: str = "window"
) -> float:
    holdout = load_holdout(data_directory, setting.dataset)
    parameters = replace(setting.parameters, negatives_per=scheme)
    return compute_hit_rate(train_embeddings(holdout.train, parameters, seed=seed), holdout)


def score_gensim(
    data_directory: Path,
    cache_directory: Path,
    setting: ReferenceSetting,
    seed: int,
    sides: dict[str, str] | None = None,
) -> float:
    return compute_hit_rate(
        common.get_gensim_embeddings(data_directory, cache_directory, setting, seed, sides),
        load_holdout(data_directory, setting.dataset),
    )


def format_scores(scores: Iterable[float]) -> str:
    return ", ".join(f"{score:.2f}" for score in scores)


def compare_reference_settings(data_directory: Path, cache_directory: Path) -> None:
    print_header(
        "data", "L, n, t, α", "gensim, by seed", *(f"`{name}`, by seed" for name in SCHEMES)
    )
    differences: dict[str, list[float]] = {scheme: [] for scheme in SCHEMES}
    for setting in REFERENCE_SETTINGS:
        gensim_scores = [
            score_gensim(data_directory, cache_directory, setting, seed) for seed in SEEDS
        ]
        cells = []
        for scheme in SCHEMES:
            scores = [score_itemtune(data_directory, setting, seed, scheme) for seed in SEEDS]
            differences[scheme].append(fmean(scores) - fmean(gensim_scores))
            cells.append(f"{format_scores(scores)} ({differences[scheme][-1]:+.2f})")
        print_row(setting, format_scores(gensim_scores), *cells)
    print_row("mean", "", "", *(f"{fmean(each):+.2f}" for each in differences.values()))


def compare_rank_correlation(data_directory: Path, cache_directory: Path) -> None:
    print_header("data", "Spearman, ours with gensim", "gensim with its other seed", "difference")
    for name in ("ecommerce", "kosarak"):
        settings = [ReferenceSetting(name, *values) for values in VARIED_VALUES]
        itemtune_scores = [score_itemtune(data_directory, setting, 1) for setting in settings]
        first, second = (
            [score_gensim(data_directory, cache_directory, setting, seed) for setting in settings]
            for seed in (1, 2)
        )
        correlations = (
            f"{spearmanr(scores, first).statistic:.3f}" for scores in (itemtune_scores, second)
        )
        print_row(name, *correlations, f"{fmean(itemtune_scores) - fmean(first):+.2f}")


def compare_meta_models(data_directory: Path, cache_directory: Path) -> None:
    with (data_directory / "30music_artists.csv").open(newline="") as file:
        sides = dict(csv.reader(file))
    holdout = load_holdout(data_directory, META_SETTING.dataset)
    column = pa.array([sides[item] for item in holdout.train.items["id"].to_pylist()])
    corpus = common.add_side_column(holdout.train, column)

    print_header("30music with artists (3, 10, 0.001, 0.75)", "HR@10, by seed")
    gensim_scores = [
        score_gensim(data_directory, cache_directory, META_SETTING, seed, sides) for seed in SEEDS
    ]
    print_row("gensim, interleaved sessions", format_scores(gensim_scores))
    for model in ("meta_interleaved", "meta_original", "sgns"):
        parameters = replace(META_SETTING.parameters, model=model)
        print_row(
            model,
            format_scores(
                compute_hit_rate(train_embeddings(corpus, parameters, seed=seed), holdout)
                for seed in SEEDS
            ),
        )


PARTS = {
    "rows": compare_reference_settings,
    "order": compare_rank_correlation,
    "meta": compare_meta_models,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory of the four data sets")
    parser.add_argument("cache", type=Path, help="the directory for gensim's vectors")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    for part in arguments.parts:
        PARTS[part](arguments.data, arguments.cache)
