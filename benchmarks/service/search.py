"""The default search, given a part of the CPU time of one gensim run, against that run's model."""

import argparse
import math
from pathlib import Path
from statistics import fmean

from benchmarks.support.one_item_queries import rank_pairs
from benchmarks.support.warm_service import start_warm_service
from benchmarks.support.word2vec import (
    REFERENCE_SETTINGS,
    ReferenceSetting,
    get_gensim_embeddings,
    print_header,
    print_row,
    read_sessions,
)
from itemtune import Client
from itemtune_trainer.data.sessions import build_corpus
from itemtune_trainer.evaluation.evaluator import rank_cases
from itemtune_trainer.evaluation.protocol import MAX_PAIRS, Protocol
from itemtune_trainer.evaluation.splits import Split, make_split
from itemtune_trainer.models.family import ModelFamily, TrainingSettings
from itemtune_trainer.models.parameters import Parameters
from itemtune_trainer.models.registry import get_baselines, get_family
from itemtune_trainer.models.sgns.parameters import SgnsParameters

TUNED_ROWS = {
    row.dataset: row for row in REFERENCE_SETTINGS
}  # each data set's last row is its tuned one


def score_point(family: ModelFamily, parameters: Parameters, split: Split, seed: int) -> float:
    """Train again, and return HR@10 on more test pairs than a small budget could pay to rank."""
    ranker = family.fit_model(split.train, parameters, TrainingSettings(seed))
    return (rank_cases(ranker, split.test, [parameters.get_scoring()], split.protocol) > 0).mean()


def compare_with_gensim(
    client: Client,
    data: Path,
    cache: Path | None,
    row: ReferenceSetting,
    budget: float,
    splits: int,
) -> None:
    corpus = build_corpus(read_sessions(data, row.dataset))
    peer = cache and get_gensim_embeddings(data, cache, row, seed=1)
    spec = {
        "dataset": client.upload(data / f"{row.dataset}.txt")["id"],
        "search": {"cpu_seconds": budget},
        "max_cores": 1,
        "reranker": False,
    }
    studies = {seed: client.create_study(spec | {"seed": seed}) for seed in range(1, 1 + splits)}
    scores, used_fractions = [], []
    for seed, study in studies.items():
        report = client.wait(study["id"])
        split = make_split(corpus, Protocol(test_size=MAX_PAIRS), seed)
        assert len(split.validation) == report["pairs"]["validation"]
        peer_score = math.nan
        if peer:
            peer_score = (rank_pairs(peer, split.test.pairs, "euclidean", [0], 10) > 0).mean()
        best = report["rows"]["best"]
        parameters = SgnsParameters.from_dict(best["params"])
        tuned_score = score_point(get_family(), parameters, split, best["seeds"][0])
        counting_score = max(
            score_point(family, baseline.parameters, split, seed)
            for family, baseline in get_baselines().values()
        )
        scores.append((peer_score, tuned_score, counting_score))
        used_fractions.append(report["cpu_seconds"] / budget)
    means = (f"{100 * fmean(column):.1f}" for column in zip(*scores, strict=True))
    print_row(
        row, f"{budget:.0f}", f"{min(used_fractions):.0%} to {max(used_fractions):.0%}", *means
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory with the session files")
    parser.add_argument("cache", type=Path, help="the directory for gensim's vectors")
    parser.add_argument("--without-peer", action="store_true", help="leave gensim out")
    parser.add_argument(
        "budgets",
        nargs="+",
        metavar="NAME=SECONDS",
        help="a data set, and the CPU budget of each of its studies",
    )
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--home", type=Path, help="keeps the studies, to look at their trials")
    arguments = parser.parse_args()
    with start_warm_service(arguments.home) as client:
        print_header("data", "L, n, t, α", "CPU s", "used", "gensim", "tuned", "best counting")
        for name, _, budget in (entry.partition("=") for entry in arguments.budgets):
            compare_with_gensim(
                client,
                arguments.data,
                None if arguments.without_peer else arguments.cache,
                TUNED_ROWS[name],
                float(budget),
                arguments.splits,
            )


if __name__ == "__main__":
    main()
