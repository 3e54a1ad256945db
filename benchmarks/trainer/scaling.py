"""One epoch's time and memory at ten times the events, and at ten times the items (Linux only)."""

import argparse
import math
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from statistics import fmean

import numpy as np
import pyarrow as pa

from benchmarks.support.memory import read_process_memory, reset_peak_memory
from benchmarks.support.word2vec import generate_events, measure_seconds, print_header, print_row
from itemtune_trainer.data.corpus import Corpus, Shard
from itemtune_trainer.data.corpus_summary import summarize_corpus
from itemtune_trainer.data.sessions import build_corpus
from itemtune_trainer.models.sgns.cost_model import estimate_memory_bytes
from itemtune_trainer.models.sgns.parameters import SgnsParameters
from itemtune_trainer.models.sgns.training.linear_decay import train_embeddings

SIZES = [(6_000_000, 50_000), (60_000_000, 50_000), (6_000_000, 500_000), (6_000_000, 5_000_000)]
TIMED_EVENT_COUNT = 60_000_000
SESSION_LENGTH = 10
PARAMETERS = SgnsParameters(epochs=1)


def measure_epoch(event_count: int, item_count: int) -> tuple[float, int, int]:
    """Return the seconds, the peak bytes that training adds, and the estimated bytes."""
    offsets = np.arange(0, event_count + 1, SESSION_LENGTH)
    shard = Shard(generate_events(event_count, item_count), offsets[:-1], offsets[1:])
    corpus = Corpus(pa.table({"id": pa.array(np.arange(item_count)).cast(pa.string())}), (shard,))
    train_embeddings(build_corpus([range(item_count // 4)]), PARAMETERS, seed=1)  # compiles
    reset_peak_memory()
    initial_bytes = read_process_memory("VmRSS")
    # Short runs are repeated, each on a copy of the corpus, whose statistics are not cached.
    runs = range(math.ceil(TIMED_EVENT_COUNT / event_count))
    elapsed_seconds = fmean(
        measure_seconds(train_embeddings, replace(corpus), PARAMETERS, seed=1) for _ in runs
    )
    return (
        elapsed_seconds,
        read_process_memory("VmHWM") - initial_bytes,
        estimate_memory_bytes(summarize_corpus(corpus), PARAMETERS),
    )


def main() -> None:
    print_header(
        "events", "items", "time, s", "two matrices, MB", "peak added, MB", "predicted, MB"
    )
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        for event_count, item_count in SIZES:
            elapsed_seconds, *memory = pool.submit(measure_epoch, event_count, item_count).result()
            megabytes = (
                f"{size / 1e6:,.0f}" for size in (8 * item_count * PARAMETERS.dim, *memory)
            )
            print_row(f"{event_count:,}", f"{item_count:,}", f"{elapsed_seconds:.2f}", *megabytes)


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    main()
