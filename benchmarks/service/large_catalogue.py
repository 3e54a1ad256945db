"""Small CPU budgets on a generated log of ten million events and a million items."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.support.warm_service import start_warm_service
from benchmarks.support.word2vec import print_header, print_row
from itemtune.errors import ServiceError

SESSION_COUNT, SESSION_LENGTH = 1_000_000, 10
CLUSTER_COUNT, CLUSTER_SIZE = 50_000, 20
NOISE_FRACTION = 0.15


def write_sessions(path: Path) -> None:
    """Each session stays in one cluster of items, apart from some events at random."""
    rng, shape = np.random.default_rng(0), (SESSION_COUNT, SESSION_LENGTH)

    def draw_by_power_law(count: int, exponent: float, size: tuple[int, int]) -> np.ndarray:
        weights = np.arange(1, count + 1) ** -exponent
        return rng.choice(count, size, p=weights / weights.sum())

    clusters = draw_by_power_law(CLUSTER_COUNT, 0.6, (SESSION_COUNT, 1))
    items = clusters * CLUSTER_SIZE + draw_by_power_law(CLUSTER_SIZE, 0.3, shape)
    noise = rng.integers(CLUSTER_COUNT * CLUSTER_SIZE, size=shape)
    np.savetxt(path, np.where(rng.random(shape) < NOISE_FRACTION, noise, items), "i%d")


def main(budgets: list[float]) -> None:
    with TemporaryDirectory() as directory, start_warm_service() as client:
        write_sessions(path := Path(directory, "sessions.txt"))
        dataset = client.upload(path)["id"]
        print_header("budget, s", "used, s", "defaults", "tuned", "hybrid")
        for budget in budgets:
            try:
                study = client.create_study({"dataset": dataset, "search": {"cpu_seconds": budget}})
            except ServiceError as error:
                print_row(f"{budget:g}", error)
                continue
            report = client.wait(study["id"])
            cells = (
                report["unavailable"].get(row)
                or f"{100 * report['rows'][row]['validation']['hr@10']:.1f}"
                for row in ("defaults", "best", "hybrid")
            )
            print_row(f"{budget:g}", f"{report['cpu_seconds']:.1f}", *cells)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("budgets", type=float, nargs="+", help="CPU seconds, one for each study")
    main(**vars(parser.parse_args()))
