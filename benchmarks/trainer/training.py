"""Training time beside gensim's on the reference settings, from lists of ids to vectors.

Both use one core. gensim needs about 20 minutes; `--shorten` divides the epochs of the long runs.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean, median

from llvmlite.binding import get_host_cpu_name

from benchmarks.support import word2vec as common
from benchmarks.support.word2vec import (
    REFERENCE_SETTINGS,
    Sessions,
    measure_seconds,
    print_header,
    print_row,
)
from itemtune import fit
from itemtune_trainer.models.sgns.parameters import SgnsParameters
from itemtune_trainer.simd.target import LANES

SCHEMES = ("position", "window", "pair")
MIN_SHORTENED_EPOCHS = 10


def measure_fit(sessions: Sessions, parameters: SgnsParameters) -> float:
    """Return the seconds of `fit`. For a run of under two seconds, it is the median of three."""
    fit([["a", "b"]], **replace(parameters, subsample=0).to_dict())  # compiles
    times: list[float] = []
    while not times or (times[0] < 2 and len(times) < 3):
        times.append(measure_seconds(lambda: fit(sessions, **parameters.to_dict()).vectors))
    return median(times)


def main(data_directory: Path, shorten: int) -> None:
    print(f"{get_host_cpu_name()}, vectors of {32 * LANES} bits")
    common.train_gensim([["a", "b"]], SgnsParameters())
    print_header("data", "L, n, t, α", "gensim, s", *(f"`{name}`, s (ratio)" for name in SCHEMES))
    ratios = []
    for setting in REFERENCE_SETTINGS:
        epochs = max(setting.epochs // shorten, min(setting.epochs, MIN_SHORTENED_EPOCHS))
        setting = setting._replace(epochs=epochs)
        sessions = common.drop_last_items(common.read_sessions(data_directory, setting.dataset))
        gensim_seconds = common.train_gensim(sessions, setting.parameters).total_seconds
        durations = [
            measure_fit(sessions, replace(setting.parameters, negatives_per=scheme))
            for scheme in SCHEMES
        ]
        ratios.append([gensim_seconds / duration for duration in durations])
        print_row(
            setting,
            f"{gensim_seconds:.1f}",
            *(f"{duration:.2f} ({gensim_seconds / duration:.1f}×)" for duration in durations),
        )
    means = (f"{geometric_mean(column):.1f}×" for column in zip(*ratios, strict=True))
    print_row("geometric mean", "", "", *means)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path, help="the directory of the four data sets")
    parser.add_argument("--shorten", type=int, default=1, help="divide long runs' epochs by this")
    main(**vars(parser.parse_args()))
