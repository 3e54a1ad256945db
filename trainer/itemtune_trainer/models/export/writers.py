"""A model's vectors in the formats that other programs read."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from itemtune_trainer.data.arrays import iter_slices, matrix_to_arrow
from itemtune_trainer.models.export.float_text import format_rows
from itemtune_trainer.models.export.id_checks import check_word2vec_ids
from itemtune_trainer.models.model import Model
from itemtune_trainer.ranking.matrices import Matrix

MAX_BATCH_VALUES = 1 << 16
"""Vectors are written in batches, as all of them can be twice as large as the model."""


def write_vectors(model: Model, path: Path) -> None:
    def build_batch(rows: slice) -> dict[str, pa.Array]:
        queries, items = map(matrix_to_arrow, model.ranker.get_index_vectors(model.scoring, rows))
        columns = {name: model.catalogue[name][rows] for name in ("id", "label")}
        return columns | {"query_vector": queries, "item_vector": items}

    model.write_parquet(map(build_batch, _iter_vector_batches(model)), path)


def write_word2vec(model: Model, path: Path, *, as_queries: bool, binary: bool) -> None:
    """Write the query vectors or the item vectors in word2vec's text or binary format."""
    check_word2vec_ids(model.catalogue["id"])
    width = _get_vector_width(model)
    encode_rows = _pack_rows if binary else format_rows
    with path.open("wb") as file:
        file.write(b"%d %d\n" % (len(model.catalogue), width))
        for rows in _iter_vector_batches(model):
            ids = model.catalogue["id"][rows].to_pylist()
            query_vectors, item_vectors = model.ranker.get_index_vectors(model.scoring, rows)
            vectors = query_vectors if as_queries else item_vectors
            lines = zip(map(str.encode, ids), encode_rows(vectors), strict=True)
            file.write(b"".join(b"%s%s\n" % line for line in lines))


VECTOR_WRITERS: dict[str, Callable[[Model, Path], None]] = {
    "vectors.parquet": write_vectors,
    "queries.txt": partial(write_word2vec, as_queries=True, binary=False),
    "queries.bin": partial(write_word2vec, as_queries=True, binary=True),
    "items.txt": partial(write_word2vec, as_queries=False, binary=False),
    "items.bin": partial(write_word2vec, as_queries=False, binary=True),
}


def _pack_rows(matrix: Matrix) -> list[bytes]:
    return [b" " + row.tobytes() for row in matrix.astype("<f4")]


def _iter_vector_batches(model: Model) -> Iterator[slice]:
    return iter_slices(len(model.catalogue), MAX_BATCH_VALUES // _get_vector_width(model))


def _get_vector_width(model: Model) -> int:
    return int(model.ranker.get_index_vectors(model.scoring, slice(1))[0].shape[1])
