"""A hybrid's training time, memory and file size at ten times the events (Linux only)."""

import argparse
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

import itemtune
from benchmarks.support.memory import read_process_memory, reset_peak_memory
from benchmarks.support.word2vec import generate_events, print_header, print_row
from itemtune.data_sources import TrainingSessions
from itemtune_trainer.data.corpus import Corpus, Shard
from itemtune_trainer.evaluation.protocol import Protocol
from itemtune_trainer.models.hybrid.training import warm_up_hybrid

SESSION_LENGTH = 10


def measure_training(event_count: int, item_count: int) -> tuple[float, int, int]:
    """Return the CPU seconds, the peak bytes that training adds, and the saved model's bytes."""
    offsets = np.arange(0, event_count + 1, SESSION_LENGTH)
    shard = Shard(generate_events(event_count, item_count), offsets[:-1], offsets[1:])
    corpus = Corpus(pa.table({"id": pa.array(np.arange(item_count)).cast(pa.string())}), (shard,))
    sessions = TrainingSessions(corpus, Protocol(query="session", ties="file_order"), {})
    warm_up_hybrid()
    reset_peak_memory()
    initial_bytes, start_seconds = read_process_memory("VmRSS"), time.process_time()
    model = itemtune.fit(sessions, family="hybrid")
    seconds = time.process_time() - start_seconds
    peak_bytes = read_process_memory("VmHWM") - initial_bytes
    with TemporaryDirectory() as directory:
        model.save(path := Path(directory, "model.parquet"))
        return seconds, peak_bytes, path.stat().st_size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--items", type=int, default=43_000)
    arguments = parser.parse_args()
    print_header("events", "CPU s", "peak added, MB", "saved model, MB")
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        for event_count in arguments.events:
            seconds, *sizes = pool.submit(measure_training, event_count, arguments.items).result()
            print_row(f"{event_count:,}", f"{seconds:.1f}", *(f"{n / 1e6:,.0f}" for n in sizes))


if __name__ == "__main__":
    main()
