"""The hybrid against the best counting baseline, as the mean test HR@10 of several splits."""

import argparse
from pathlib import Path
from statistics import fmean

from benchmarks.support.warm_service import start_warm_service
from benchmarks.support.word2vec import print_header, print_row
from itemtune import Client

DATASETS = ("ecommerce", "kosarak", "30music", "diginetica")
ROWS = ("best", "hybrid_without_embeddings", "hybrid")


def run_split(client: Client, spec: dict) -> tuple[float, ...]:
    """Return the scores of the best baseline on test and of `ROWS`, and the CPU seconds."""
    report = client.wait(client.create_study(spec)["id"])
    scores = {name: 100 * row["test"]["hr@10"]["mean"] for name, row in report["rows"].items()}
    counting = max(scores[name] for name, row in report["rows"].items() if not row["seeds"])
    return counting, *(scores[name] for name in ROWS), report["cpu_seconds"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory with the session files")
    parser.add_argument("--datasets", nargs="+", default=DATASETS)
    parser.add_argument("--cpu-seconds", type=float, default=60)
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--home", type=Path, help="keeps the studies, to look at their trials")
    arguments = parser.parse_args()
    with start_warm_service(arguments.home) as client:
        print_header("data", "query", "best counting", *ROWS, "gain", "CPU s")
        for name in arguments.datasets:
            dataset = client.upload(arguments.data / f"{name}.txt")["id"]
            for query in ("item", "session"):
                spec = {
                    "dataset": dataset,
                    "search": {"cpu_seconds": arguments.cpu_seconds},
                    "protocol": {"query": query},
                    "max_cores": 1,
                }
                seeds = range(1, 1 + arguments.splits)
                results = [run_split(client, spec | {"seed": seed}) for seed in seeds]
                *scores, seconds = zip(*results, strict=True)
                means = list(map(fmean, scores))
                cells = (f"{mean:.1f}" for mean in means)
                cpu_range = f"{min(seconds):.0f} to {max(seconds):.0f}"
                print_row(name, query, *cells, f"{means[-1] - means[0]:+.1f}", cpu_range)


if __name__ == "__main__":
    main()
