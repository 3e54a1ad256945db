"""Reading a saved model."""

import json
import os
import re
from pathlib import Path

import pyarrow as pa

from itemtune_trainer.data.arrays import column_to_numpy
from itemtune_trainer.errors import InputError
from itemtune_trainer.models.export.files import SAVED_MODEL
from itemtune_trainer.models.manifest import FORMAT_VERSION, Manifest
from itemtune_trainer.models.model import MANIFEST_KEY, Model
from itemtune_trainer.models.recipe import ModelRecipe
from itemtune_trainer.models.table_reader import read_table

WORD2VEC_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?(\d+)[ \t]+(\d+)\s*\n")
"""The first line of a word2vec file: the number of vectors, and their size."""
_CATALOGUE_COLUMNS = ["id", "label", "count"]


def load(path: str | os.PathLike[str]) -> Model:
    """Return a saved model.

    Args:
        path: A file from `Model.save`, an export's `model.parquet`, or an export's directory.

    Raises:
        InputError: The file is not a complete saved model, or its family is not installed.
    """
    file_path = Path(path, SAVED_MODEL) if Path(path).is_dir() else Path(path)
    try:
        with file_path.open("rb") as file:
            if WORD2VEC_HEADER.fullmatch(file.readline(64)):
                raise InputError(
                    f"{file_path.name} is a word2vec file, and not a saved model. Pass its path to "
                    f"evaluate to score it; to recommend, load an export's {SAVED_MODEL}."
                )
            model = _build_model(read_table(file), file_path.name)
        pa.default_memory_pool().release_unused()
        return model
    except InputError:
        raise
    except pa.ArrowException, KeyError, ValueError:
        raise InputError(
            f"{file_path.name} is not a complete saved model. Of an export's files, load "
            f"{SAVED_MODEL}. To evaluate a gensim model, write it with wv.save_word2vec_format."
        ) from None


def _build_model(table: pa.Table, file_name: str) -> Model:
    manifest_values = json.loads((table.schema.metadata or {})[MANIFEST_KEY])
    if manifest_values["format_version"] > FORMAT_VERSION:
        raise InputError(f"{file_name} was saved by a newer itemtune. Upgrade this one.")
    manifest = Manifest.model_validate(manifest_values)
    catalogue = table.select(_CATALOGUE_COLUMNS)
    counts = column_to_numpy(catalogue["count"])
    family, parameters = ModelRecipe.model_validate(manifest).resolve_family()
    return Model(catalogue, manifest, family.load_ranker(counts, table, parameters))
