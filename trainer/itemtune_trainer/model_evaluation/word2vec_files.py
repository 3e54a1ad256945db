"""Models to evaluate: an export, a saved model, or vectors in word2vec's format."""

import os
import re
import zlib
from functools import partial
from gzip import BadGzipFile, GzipFile
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from itemtune_trainer.errors import InputError
from itemtune_trainer.models.loading import WORD2VEC_HEADER, load
from itemtune_trainer.models.manifest import GensimCall, Manifest
from itemtune_trainer.models.model import Model
from itemtune_trainer.ranking.embedding_ranker import EmbeddingRanker
from itemtune_trainer.ranking.embeddings import Embeddings
from itemtune_trainer.ranking.matrices import Matrix

_MAX_DIM = 1 << 16
_MAX_CONTENT_BYTES = 16 << 30
_GZIP_MAGIC = b"\x1f\x8b"
_NUMBER = re.compile(rb"[-+.\deE]+|-?(?:nan|inf)")
_BINARY_ID = re.compile(rb"\n?([^ ]+) ")


def load_any_model(path: str | os.PathLike[str]) -> Model:
    """Return what `load` does or, for a word2vec file, a model that ranks by cosine similarity."""
    if Path(path).is_file():
        with Path(path).open("rb") as raw_file:
            file: Any = (
                GzipFile(fileobj=raw_file) if raw_file.peek(2).startswith(_GZIP_MAGIC) else raw_file
            )
            try:
                header = WORD2VEC_HEADER.fullmatch(file.readline(64))
            except (BadGzipFile, EOFError, zlib.error) as error:
                raise InputError(f"{Path(path).name} is a damaged gzip file: {error}.") from None
            if header:
                return _read_word2vec(file, int(header[1]), int(header[2]), Path(path).name)
    return load(path)


def _read_word2vec(file: BinaryIO, row_count: int, dim: int, name: str) -> Model:
    try:
        # The limit keeps a small compressed file from expanding far beyond its stated size.
        max_bytes = min(row_count * (1024 + 32 * dim), _MAX_CONTENT_BYTES)
        content = b"".join(islice(iter(partial(file.read, 1 << 20), b""), 1 + (max_bytes >> 20)))
        if not (0 < dim <= _MAX_DIM and 0 < 2 * row_count * dim < len(content)):
            raise ValueError("its first line states another size")
        first_row = content[: content.find(b"\n") + 1 or None]
        values = first_row.split()[-dim:]
        is_text = len(first_row.split()) > dim and all(map(_NUMBER.fullmatch, values))
        ids, vectors = (_parse_text if is_text else _parse_binary)(content, row_count, dim)
        if len(set(ids)) < len(ids):
            raise ValueError("an id occurs twice")
    except (ValueError, EOFError, OSError, zlib.error) as error:
        raise InputError(
            f"{name} is not a complete word2vec file of {row_count:,} vectors of {dim:,} values: "
            f"{error}."
        ) from None

    counts: NDArray[np.int64] = np.ones(row_count, np.int64)
    catalogue = pa.table({"id": ids, "label": pa.nulls(row_count, pa.string()), "count": counts})
    embeddings = Embeddings(np.arange(row_count, dtype=np.uint32), counts, vectors, vectors)
    gensim = GensimCall(call=None, differences=[])
    manifest = Manifest(family="sgns", kernel_version=0, has_vectors=True, gensim=gensim)
    return Model(catalogue, manifest, EmbeddingRanker(embeddings))


def _parse_text(content: bytes, row_count: int, dim: int) -> tuple[list[str], Matrix]:
    lines = content.strip().splitlines()
    if len(lines) != row_count:
        raise ValueError(f"it has {len(lines):,} rows")
    ids, vectors = [], np.empty((row_count, dim), np.float32)
    for index, line in enumerate(lines):
        id, *values = line.rsplit(None, dim)  # gensim writes an id's spaces as they are
        if len(values) != dim:
            raise ValueError(f"line {index + 2:,} has {len(values):,} values")
        ids.append(id.decode())
        vectors[index] = list(map(float, values))
    return ids, vectors


def _parse_binary(content: bytes, row_count: int, dim: int) -> tuple[list[str], Matrix]:
    ids, vectors, position = [], np.empty((row_count, dim), np.float32), 0
    for index in range(row_count):
        match = _BINARY_ID.match(content, position)
        if not match or match.end() + 4 * dim > len(content):
            raise ValueError(f"it ends after {index:,} of them")
        ids.append(match[1].decode())
        vectors[index] = np.frombuffer(content, "<f4", dim, match.end())
        position = match.end() + 4 * dim
    if content[position:].strip():
        raise ValueError("it has further content, or an id has a space")
    return ids, vectors
