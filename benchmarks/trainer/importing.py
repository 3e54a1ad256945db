"""Times the import of a shuffled CSV log against pandas' read, sort and group into lists.

    python -m benchmarks importing DIRECTORY [--events 5000000 50000000]

The logs are generated into DIRECTORY on first use. Each run has a new process, for its peak memory.
"""

import argparse
import multiprocessing
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.support.memory import read_process_memory
from itemtune_trainer.importer.pipeline import import_dataset

ITEM_COUNT = 200_000
MEAN_SESSION_LENGTH = 10
BATCH_SIZE = 1_000_000


def write_log(path: Path, event_count: int) -> None:
    """Write a shuffled log: the session of every row is drawn independently.

    A session lasts up to an hour of 2024 and stays near one item, which gives a model something to
    learn.
    """
    rng = np.random.default_rng(0)
    session_count = event_count // MEAN_SESSION_LENGTH
    starts = np.datetime64("2024-01-01", "s") + rng.integers(365 * 86_400, size=session_count)
    topics = (ITEM_COUNT * rng.random(session_count) ** 3).astype(np.int64)
    schema = pa.schema({"session_id": "int64", "item_id": "int64", "timestamp": "timestamp[s]"})
    with pyarrow.csv.CSVWriter(path, schema) as writer:
        for offset in range(0, event_count, BATCH_SIZE):
            row_count = min(BATCH_SIZE, event_count - offset)
            session = rng.integers(session_count, size=row_count)
            item = (topics[session] + rng.geometric(0.1, row_count)) % ITEM_COUNT
            timestamp = starts[session] + rng.integers(3600, size=row_count)
            writer.write(pa.table([session, item, timestamp], schema=schema))


def read_with_itemtune(path: Path) -> int:
    with tempfile.TemporaryDirectory() as directory:
        return import_dataset(path, Path(directory)).sessions


def read_with_pandas(path: Path) -> int:
    import pandas as pd

    log = pd.read_csv(path, parse_dates=["timestamp"])
    log = log.sort_values("timestamp", kind="stable")
    return len(log.groupby("session_id")["item_id"].agg(list))


def measure_reader(reader: Callable[[Path], int], path: Path) -> tuple[int, float, float]:
    """Return the session count, the seconds and the peak resident memory in GB (Linux only)."""
    start = time.perf_counter()
    session_count = reader(path)
    seconds = time.perf_counter() - start
    return session_count, seconds, read_process_memory("VmHWM") / 1e9


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--events", type=int, nargs="+", default=[5_000_000, 50_000_000])
    options = parser.parse_args(arguments)
    options.directory.mkdir(parents=True, exist_ok=True)

    print("| events | reader | sessions | seconds | peak GB |\n|---|---|---|---|---|")
    for event_count in options.events:
        path = options.directory / f"events-{event_count}.csv"
        if not path.exists():
            write_log(temporary_path := path.with_suffix(".partial"), event_count)
            temporary_path.rename(path)
        with path.open("rb") as file:  # so that the first reader does not pay for a cold disk
            while file.read(1 << 20):
                pass
        for name, reader in {"itemtune": read_with_itemtune, "pandas": read_with_pandas}.items():
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                session_count, seconds, peak_gigabytes = process.submit(
                    measure_reader, reader, path
                ).result()
            counts = f"{event_count:,} | {name} | {session_count:,}"
            print(f"| {counts} | {seconds:.1f} | {peak_gigabytes:.2f} |", flush=True)


if __name__ == "__main__":
    main()
