"""A published session benchmark: tune and export on one file, then answer every step of another."""

import argparse
import time
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import itemtune
from benchmarks.support.warm_service import start_warm_service
from benchmarks.support.word2vec import print_header, print_row

PROTOCOL = {"query": "session", "exclude": "none", "split": "last_sessions"}
CUTOFF = 20


def measure_model(model: itemtune.Model, cases: list[tuple[list[str], str]], singles: int):
    """Return HR and MRR in percent, and the milliseconds a query takes in a batch and alone."""
    queries = [query for query, _ in cases]
    model.recommend_batch(queries[:2])
    model.recommend_batch(queries[:1])
    start_seconds = time.process_time()
    lists = model.recommend_batch(queries, CUTOFF)
    batch_seconds = time.process_time() - start_seconds
    answered = [pair for pair in zip(queries, lists, strict=True) if not pair[1].is_fallback]
    start_seconds = time.process_time()
    single_lists = [model.recommend(query, CUTOFF) for query, _ in answered[:singles]]
    single_seconds = time.process_time() - start_seconds
    assert single_lists == [results for _, results in answered[:singles]]

    reciprocal_ranks = [
        sum(1 / rank for rank, each in enumerate(results, 1) if each.id == target)
        * (not results.is_fallback)
        for (_, target), results in zip(cases, lists, strict=True)
    ]
    return (
        100 * fmean(map(bool, reciprocal_ranks)),
        100 * fmean(reciprocal_ranks),
        1000 * batch_seconds / len(queries),
        1000 * single_seconds / len(single_lists),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path, help="sessions in time order, one on each line")
    parser.add_argument("test", type=Path, help="the sessions that follow them")
    parser.add_argument("--cpu-seconds", type=float, default=180)
    parser.add_argument("--rows", nargs="+", default=["hybrid"], help="the rows to export")
    parser.add_argument("--singles", type=int, default=5000, help="the queries to repeat singly")
    arguments = parser.parse_args()
    sessions = map(str.split, arguments.test.read_text().splitlines())
    cases = [(each[:end], each[end]) for each in sessions for end in range(1, len(each))]
    with TemporaryDirectory() as directory:
        with start_warm_service() as client:
            spec = {"search": {"cpu_seconds": arguments.cpu_seconds}, "protocol": PROTOCOL}
            study = client.create_study(spec | {"dataset": client.upload(arguments.train)["id"]})
            print(f"The study took {client.wait(study['id'])['cpu_seconds']:.0f} CPU seconds.")
            for row in arguments.rows:
                client.export(client.train(study["id"], row=row)["id"], Path(directory, row))
        print(f"{len(cases):,} cases")
        print_header("row", f"HR@{CUTOFF}", f"MRR@{CUTOFF}", "ms in a batch", "ms alone")
        for row in arguments.rows:
            figures = measure_model(itemtune.load(Path(directory, row)), cases, arguments.singles)
            print_row(row, *(f"{figure:.2f}" for figure in figures))


if __name__ == "__main__":
    main()
