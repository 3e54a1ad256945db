"""The time and HR@10 of `fit` with one and with several threads, on 30music's tuned setting."""

import argparse
import time
from pathlib import Path
from statistics import fmean

from benchmarks.support import word2vec as common
from benchmarks.support.word2vec import ReferenceSetting, print_header, print_row
from itemtune import fit
from itemtune_trainer.models.sgns.training.linear_decay import warm_up_training

SETTING = ReferenceSetting("30music", 3, 110, 1e-5, -0.5)
SEEDS = (1, 2, 3)


def main(data_directory: Path, threads: int) -> None:
    warm_up_training()
    holdout = common.load_holdout(data_directory, SETTING.dataset)
    sessions = common.drop_last_items(common.read_sessions(data_directory, SETTING.dataset))
    times: dict[int, list[float]] = {1: [], threads: []}
    scores: dict[int, list[float]] = {1: [], threads: []}
    for seed in SEEDS:
        for thread_count in times:
            start_time = time.perf_counter()
            model = fit(sessions, seed=seed, threads=thread_count, **SETTING.parameters.to_dict())
            times[thread_count].append(time.perf_counter() - start_time)
            embeddings = common.build_embeddings(holdout.train, model.items, model.vectors)
            scores[thread_count].append(common.compute_hit_rate(embeddings, holdout))

    print_header("threads", "mean time, s", "speed", "mean HR@10")
    for thread_count, durations in times.items():
        speedup = sum(times[1]) / sum(durations)
        print_row(
            thread_count,
            f"{fmean(durations):.2f}",
            f"{speedup:.2f}×",
            f"{fmean(scores[thread_count]):.2f}",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path, help="the directory that contains 30music.txt")
    parser.add_argument("--threads", type=int, default=2)
    main(**vars(parser.parse_args()))
