"""Identifying a model's exported files by their content, where the manifest does not list them."""

import csv
import filecmp
import json
import math
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args

import pyarrow.parquet as pq

from itemtune_trainer.models.export.files import SAVED_MODEL, ModelFile
from itemtune_trainer.models.export.writers import VECTOR_WRITERS
from itemtune_trainer.models.loading import load
from itemtune_trainer.models.model import MANIFEST_KEY, Model

_IDENTITY_FIELDS = ("dataset", "params", "baseline", "seed", "kernel_version")


def find_model_files(directory: Path, manifest: dict[str, Any]) -> set[str]:
    """Return the names of the files in `directory` exported from the model of `manifest`."""
    files = [directory / name for name in get_args(ModelFile) if (directory / name).is_file()]
    names = {
        file.name
        for file in files
        if file.suffix == ".parquet" and _embeds_manifest(file, manifest)
    }
    other_files = [file for file in files if file.suffix not in (".parquet", ".json")]
    if SAVED_MODEL in names and other_files:
        model = load(directory)
        for file in other_files:
            matches_model = _matches_top_k if file.suffix == ".csv" else _matches_vectors
            if matches_model(file, model):
                names.add(file.name)
    return names


def _embeds_manifest(file: Path, manifest: dict[str, Any]) -> bool:
    try:
        with file.open("rb") as stream:
            embedded = json.loads((pq.read_schema(stream).metadata or {})[MANIFEST_KEY])
        return all(embedded[field] == manifest[field] for field in _IDENTITY_FIELDS)
    except ValueError, KeyError:
        return False


def _matches_vectors(file: Path, model: Model) -> bool:
    with file.open("rb") as stream:
        has_header = stream.read(32).startswith(b"%d " % len(model.catalogue))
    if not has_header or not model.manifest.has_vectors:
        return False
    with TemporaryDirectory(prefix="itemtune-") as directory:
        try:
            VECTOR_WRITERS[file.name](model, expected := Path(directory, file.name))
        except ValueError:  # the format cannot hold this model's ids
            return False
        return filecmp.cmp(file, expected, shallow=False)


def _matches_top_k(file: Path, model: Model) -> bool:
    """Compare the header and the first score only: recomputing the table takes quadratic time."""
    try:
        with file.open(encoding="utf-8", newline="") as stream:
            if stream.readline(64) != '"query","rank","item","score"\n':
                return False
            query, _, item, score = next(csv.reader(stream))
        [expected] = model.recommend(query, 1, [item])
        return math.isclose(float(score), expected.score, rel_tol=1e-4, abs_tol=1e-9)
    except ValueError, StopIteration, csv.Error:
        return False
