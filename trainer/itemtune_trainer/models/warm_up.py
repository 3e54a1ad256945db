"""Loads the code that serving and exporting need, ahead of the first call."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

from itemtune_trainer.data.arrays import to_arrow
from itemtune_trainer.models.export.files import SAVED_MODEL
from itemtune_trainer.models.export.writers import VECTOR_WRITERS
from itemtune_trainer.models.loading import load
from itemtune_trainer.models.model import Model
from itemtune_trainer.models.recipe import ModelRecipe
from itemtune_trainer.ranking.embedding_ranker import create_tiny_ranker, warm_up_ranking


def warm_up_serving() -> None:
    """Save, load, query and export a tiny embedding."""
    warm_up_ranking()
    ranker = create_tiny_ranker()
    ids = to_arrow(np.arange(len(ranker.items))).cast(pa.string())
    catalogue = pa.table({"id": ids, "label": ids, "count": to_arrow(ranker.counts)})
    with TemporaryDirectory(prefix="itemtune-") as directory:
        path = Path(directory, SAVED_MODEL)
        Model(catalogue, ModelRecipe().build_manifest({}), ranker).save(path)
        model = load(path)
        model.recommend(model.find_items("0", 1)["id"].to_pylist())
        for write_file in VECTOR_WRITERS.values():
            write_file(model, path)
