"""The files that a stored model is downloaded as."""

import shutil
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, get_args

from itemtune_service.database.connection import Database
from itemtune_service.database.tables import StoredModel
from itemtune_service.errors import ConflictError
from itemtune_service.resources.download_names import build_download_name
from itemtune_service.resources.models.model_cache import ModelCache
from itemtune_service.resources.models.stored_models import get_ready_model
from itemtune_service.schemas.responses import ModelFileView
from itemtune_trainer.errors import InputError
from itemtune_trainer.models.export.files import MANIFEST, SAVED_MODEL, TOP_K, ModelFile
from itemtune_trainer.ranking.ranker import NO_VECTORS_MESSAGE
from itemtune_workers.storage.keys import get_model_key
from itemtune_workers.storage.store import Store

SHORT_ID_LENGTH = 8


class ModelFiles:
    def __init__(self, database: Database, store: Store, cache: ModelCache) -> None:
        self._database = database
        self._store = store
        self._cache = cache
        self._find_invalid_id = lru_cache(maxsize=1024)(self._scan_ids)

    def list_model_files(self, id: str) -> list[ModelFileView]:
        """Return every file name, with the reason if this model cannot be written as that file."""
        from itemtune_trainer.models.export.id_checks import ID_CHECKS

        row = self._get_ready_row(id)
        files = []
        for name in get_args(ModelFile):
            reason = _find_missing_part(row, name)
            if not reason and name in ID_CHECKS:
                reason = self._find_invalid_id(row.storage_id, ID_CHECKS[name])
            files.append(ModelFileView(name=name, unavailable_reason=reason))
        return files

    def get_download_name(self, id: str, name: ModelFile) -> str:
        row = self._get_ready_row(id)
        dataset_name = row.recipe.dataset_name or ""
        return build_download_name(dataset_name, row.row, row.id[:SHORT_ID_LENGTH], file_name=name)

    def write_model_file(self, id: str, name: ModelFile, path: Path) -> None:
        from itemtune_trainer.models.export import top_k_table, writers

        row = self._get_ready_row(id)
        assert row.manifest, "A ready model has a manifest."
        if reason := _find_missing_part(row, name):
            raise ConflictError(reason)
        directory = self._store.fetch_entry(get_model_key(row.storage_id))
        if name == MANIFEST:
            path.write_text(row.manifest.model_dump_json(indent=2), encoding="utf-8")
        elif name in (SAVED_MODEL, TOP_K):
            shutil.copyfile(directory / name, path)
        elif name == "top_k.csv":
            top_k_table.convert_top_k_to_csv(directory / TOP_K, path)
        else:
            writers.VECTOR_WRITERS[name](self._cache.fetch_model(row.storage_id), path)

    def _scan_ids(self, storage_id: str, check_ids: Callable[[Any], None]) -> str | None:
        """Return the reason if `check_ids` rejects one of the model's ids."""
        ids = self._cache.fetch_model(storage_id).catalogue["id"]
        try:
            check_ids(ids)
        except InputError as error:
            return str(error)
        return None

    def _get_ready_row(self, id: str) -> StoredModel:
        with self._database.begin_read() as db:
            return get_ready_model(db, id)


def _find_missing_part(row: StoredModel, name: ModelFile) -> str | None:
    """Return the reason if the model lacks what the file `name` is made from."""
    assert row.manifest, "A ready model has a manifest."
    if name.startswith("top_k"):
        return None if row.top_k else "This model has no top-K table. Ask for one with `top_k`."
    needs_vectors = name not in (MANIFEST, SAVED_MODEL)
    return NO_VECTORS_MESSAGE if needs_vectors and not row.manifest.has_vectors else None
