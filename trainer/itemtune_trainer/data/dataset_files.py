"""A dataset on disk: a flat directory with a manifest, an item table and shards of sessions.

Each table is an uncompressed Arrow IPC file with one record batch, so a worker can memory-map it
and the kernels can read its buffers without a copy.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from itemtune_trainer.data.arrays import to_arrow
from itemtune_trainer.data.corpus import Corpus, Shard
from itemtune_trainer.errors import InputError

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
ITEM_TABLE = "items.arrow"


class DatasetWriter:
    """Writes a dataset into `directory`, one shard at a time.

    The manifest is written last, so a directory that has one is complete.
    """

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._shard_names: list[str] = []

    def add_shard(self, shard: Shard) -> None:
        """Write `shard`, whose sessions must be contiguous and start at offset 0."""
        offsets = to_arrow(np.append(0, shard.ends).astype(np.int32))
        columns = {"events": shard.events, "times": shard.times}
        list_columns = {
            name: pa.ListArray.from_arrays(offsets, to_arrow(values))
            for name, values in columns.items()
            if values is not None
        }
        self._shard_names.append(f"shard-{len(self._shard_names):05}.arrow")
        _write_table(self._directory / self._shard_names[-1], pa.Table.from_pydict(list_columns))

    def write_metadata(self, items: pa.Table, *, has_dates: bool) -> None:
        """Complete the dataset by writing the item table `items` and the manifest."""
        _write_table(self._directory / ITEM_TABLE, items.combine_chunks())
        manifest = {
            "format_version": FORMAT_VERSION,
            "items": ITEM_TABLE,
            "shards": self._shard_names,
            "has_dates": has_dates,
        }
        (self._directory / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", newline="\n")

    def delete_files(self) -> None:
        """Delete every file that this writer has written."""
        for name in (MANIFEST, ITEM_TABLE, *self._shard_names):
            (self._directory / name).unlink(missing_ok=True)


def load_corpus(directory: Path) -> Corpus:
    """Memory-map the dataset in `directory`.

    Raises:
        InputError: The dataset's format version is newer than `FORMAT_VERSION`.
    """
    manifest = _read_manifest(directory)
    tables = [_map_table(directory / name) for name in manifest["shards"]]
    shards = (Shard.from_arrow(*(column.chunk(0) for column in table.columns)) for table in tables)
    # 0.1.0 stored times only if they were dates.
    has_dates = manifest.get("has_dates", all("times" in table.column_names for table in tables))
    return Corpus(_map_table(directory / manifest["items"]), tuple(shards), has_dates)


def _read_manifest(directory: Path) -> dict[str, Any]:
    manifest: dict[str, Any] = json.loads((directory / MANIFEST).read_text())
    if manifest["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"This dataset is stored in format {manifest['format_version']}, and this itemtune "
            f"reads formats up to {FORMAT_VERSION}. Upgrade itemtune, or import the data again."
        )
    return manifest


def _write_table(path: Path, table: pa.Table) -> None:
    with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, table.schema) as writer:
        writer.write_table(table)


def _map_table(path: Path) -> pa.Table:
    return pa.ipc.open_file(pa.memory_map(str(path))).read_all()
