"""The table of each item's recommendations, as Parquet and as CSV."""

import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from itemtune_trainer.data.arrays import iter_slices, to_arrow
from itemtune_trainer.data.pairs import NO_ITEM
from itemtune_trainer.models.export.id_checks import check_csv_ids
from itemtune_trainer.models.model import Model
from itemtune_trainer.models.table_reader import open_parquet
from itemtune_trainer.ranking.ranker import TopK

MAX_BATCH_ROWS = 1 << 18
"""A top-K table is written in batches, as it can exceed the 2 GB of text in one Arrow column."""
_CSV_BATCH_ROWS = 4096
_MAX_PART_QUERIES = 12_000
"""The queries that a thread takes at once: enough to outweigh its own pass over the items."""


def write_top_k(model: Model, path: Path, k: int, threads: int = 1) -> None:
    """Write a Parquet table with a row for each query and rank. `threads` does not change it."""
    ids = model.catalogue["id"]
    rows, scores = _compute_top_k(model, k, threads)
    batch_size = max(MAX_BATCH_ROWS // k, 1)

    def build_batch(start: int) -> dict[str, pa.Array]:
        queries, positions = np.nonzero(rows[start : start + batch_size] != NO_ITEM)
        queries += start
        return {
            "query": ids.take(to_arrow(queries)),
            "rank": to_arrow(positions.astype(np.int32) + 1),
            "item": ids.take(to_arrow(rows[queries, positions])),
            "score": to_arrow(scores[queries, positions]),
        }

    model.write_parquet(map(build_batch, range(0, len(ids), batch_size)), path)


def convert_top_k_to_csv(parquet_path: Path, csv_path: Path) -> None:
    with parquet_path.open("rb") as file:
        parquet_file = open_parquet(file)
        with pyarrow.csv.CSVWriter(csv_path, parquet_file.schema_arrow) as writer:
            for batch in parquet_file.iter_batches(_CSV_BATCH_ROWS, use_threads=False):
                ids = pa.chunked_array([batch["query"], batch["item"]]).unique()
                check_csv_ids(ids)
                writer.write_batch(batch)


def _compute_top_k(model: Model, k: int, threads: int) -> TopK:
    """Return the list of each item. The kernels release the GIL."""
    rows = np.arange(len(model.catalogue), dtype=np.uint32)
    if threads == 1:  # only the main thread can be interrupted
        return model.get_top_k(rows, k)
    part_count = threads * math.ceil(len(rows) / threads / _MAX_PART_QUERIES)
    parts = list(iter_slices(len(rows), math.ceil(len(rows) / part_count)))
    top_k = TopK.create_empty(len(rows), min(k, len(rows)))

    def compute_part(part: slice) -> None:
        top_k.items[part], top_k.scores[part] = model.get_top_k(rows[part], k)

    with ThreadPoolExecutor(threads) as executor:
        list(executor.map(compute_part, parts))
    return top_k
