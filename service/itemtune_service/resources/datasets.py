"""Creating, listing, renaming and deleting datasets."""

import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import PurePosixPath

from itemtune_service.database.connection import Database
from itemtune_service.database.tables import Dataset, generate_storage_suffix
from itemtune_service.errors import ConflictError
from itemtune_service.resources.permissions import is_owner, require_member, require_owner
from itemtune_service.resources.uploads import (
    Upload,
    UploadContents,
    collect_source_listing,
    collect_stored_files,
    collect_uploaded_files,
    hash_content,
    open_content,
)
from itemtune_service.schemas.base import Page, is_blank
from itemtune_service.schemas.requests import DatasetChange, PathImport
from itemtune_service.schemas.responses import DatasetView, UserView
from itemtune_service.schemas.states import USABLE_DATASET_STATES
from itemtune_trainer.importer import READING_VERSION
from itemtune_trainer.importer.options import ImportOptions, split_comma_list
from itemtune_workers.storage.keys import compute_digest, get_dataset_key, get_upload_key
from itemtune_workers.storage.store import Store


class Datasets:
    """The same files under the same options are the same dataset, which is imported once."""

    def __init__(self, database: Database, store: Store, import_prefixes: str = "") -> None:
        self._database = database
        self._store = store
        self._import_prefixes = split_comma_list(import_prefixes)

    def create_from_upload(
        self,
        caller: UserView,
        files: Sequence[Upload],
        side: Upload | None,
        options: ImportOptions,
        name: str | None,
    ) -> DatasetView:
        require_member(caller)
        contents = collect_uploaded_files(files, side)
        return self._create_dataset(caller, contents, options, name or next(iter(contents)).name)

    def create_from_path(self, caller: UserView, request: PathImport) -> DatasetView:
        require_member(caller)
        contents = collect_source_listing(request, self._store, self._import_prefixes)
        name = request.name or PurePosixPath(request.path).name
        return self._create_dataset(caller, contents, request, name)

    def reimport_dataset(self, caller: UserView, id: str, options: ImportOptions) -> DatasetView:
        """Import a rejected dataset's files with `options`. The result replaces that dataset."""
        with self._database.begin_read() as db:
            rejected = db.datasets.get_dataset(id)
            require_owner(caller, rejected.owner)
            if rejected.source_preview is None:
                raise ConflictError("This dataset's files are not kept. Upload them again.")
            upload_key, name = get_upload_key(rejected.storage_id), rejected.name
        contents = collect_stored_files(self._store.fetch_entry(upload_key))
        dataset = self._create_dataset(caller, contents, options, name)
        if dataset.id != id:
            with suppress(ConflictError):  # a paused study still refers to it
                self.delete_dataset(caller, id)
        return dataset

    def change_dataset(self, caller: UserView, id: str, change: DatasetChange) -> DatasetView:
        with self._database.begin_write() as db:
            dataset = db.datasets.get_dataset(id)
            require_owner(caller, dataset.owner)
            dataset.name = change.name
        return self._build_view(dataset)

    def get_dataset(self, id: str, caller: UserView | None = None) -> DatasetView:
        """Return a dataset, with its `source_preview` only if `caller` may reimport it."""
        with self._database.begin_read() as db:
            dataset = db.datasets.get_dataset(id)
            view = self._build_view(dataset)
            if caller and is_owner(caller, dataset.owner):
                view.source_preview = dataset.source_preview
        return view

    def list_datasets(self, limit: int, cursor: str = "", search: str = "") -> Page[DatasetView]:
        """Return a page of datasets, newest first."""
        with self._database.begin_read() as db:
            datasets = db.datasets.list_newest(search, cursor, limit + 1)
        rows = [dict(self._build_view(dataset)) for dataset in datasets]
        return Page[DatasetView].from_rows(rows, limit, cursor_field="id")

    def delete_dataset(self, caller: UserView, id: str) -> None:
        """Free a dataset's files, or cancel its import. Its studies keep their reports."""
        with self._database.release_disk_reserve():
            storage_id = self._mark_deleted(caller, id)
            self._store.delete_entry(get_upload_key(storage_id))
            self._store.delete_entry(get_dataset_key(storage_id))

    def _create_dataset(
        self, caller: UserView, contents: UploadContents, options: ImportOptions, name: str
    ) -> DatasetView:
        hashes = {str(path): hash_content(content) for path, content in contents.items()}
        option_values = options.model_dump(
            mode="json", include=set(ImportOptions.model_fields), exclude_defaults=True
        )
        id = compute_digest(hashes, option_values, version("itemtune"), READING_VERSION)
        with self._database.begin_read() as db:
            existing = db.datasets.find_dataset(id)
            if existing and existing.state in USABLE_DATASET_STATES:
                return self._build_view(existing, is_duplicate=True)

        suffix = generate_storage_suffix()
        self._store_upload(id + suffix, contents)
        with self._database.begin_write() as db:
            dataset = db.datasets.find_dataset(id) or Dataset(id=id, options=option_values)
            is_duplicate = dataset.state in USABLE_DATASET_STATES  # a concurrent upload was first
            if is_duplicate:
                obsolete_storage_id: str | None = id + suffix
            else:
                obsolete_storage_id = dataset.storage_id if dataset.source_preview else None
                dataset.name = id if is_blank(name) else name  # a file's name can be blank
                dataset.owner, dataset.created_at = caller.name, time.time()
                dataset.state, dataset.error_template = "importing", None
                dataset.storage_suffix, dataset.source_preview = suffix, None
                db.add_row(dataset)
        if obsolete_storage_id:
            self._store.delete_entry(get_upload_key(obsolete_storage_id))
        return self._build_view(dataset, is_duplicate=is_duplicate)

    def _store_upload(self, storage_id: str, contents: UploadContents) -> None:
        with self._store.create_entry(get_upload_key(storage_id)) as directory:
            for path, content in contents.items():
                (directory / path).parent.mkdir(parents=True, exist_ok=True)
                with open_content(content) as stream, (directory / path).open("wb") as file:
                    shutil.copyfileobj(stream, file)

    def _mark_deleted(self, caller: UserView, id: str) -> str:
        """Return the dataset's storage id."""
        with self._database.begin_write() as db:
            # A deletion can be repeated, in case the store was unavailable the first time.
            dataset = db.datasets.get_dataset(id, include_deleted=True)
            require_owner(caller, dataset.owner)
            if study_id := db.studies.find_unfinished_id(id):
                raise ConflictError(f"Study {study_id} is using this dataset. Cancel it, or wait.")
            if model_id := db.models.find_training_id(id):
                raise ConflictError(f"Model {model_id} is training on this dataset. Wait for it.")
            if evaluation_id := db.model_evaluations.find_running_id(id):
                raise ConflictError(
                    f"Evaluation {evaluation_id} is using this dataset. Wait for it."
                )
            dataset.state, dataset.source_preview = "deleted", None
        return dataset.storage_id

    def _build_view(self, dataset: Dataset, *, is_duplicate: bool = False) -> DatasetView:
        view = DatasetView.model_validate(dataset)
        view.is_duplicate = is_duplicate
        view.source_preview = None  # it has every column, including those that no import reads
        if dataset.state == "importing":
            view.progress = float(
                self._store.read_progress(get_upload_key(dataset.storage_id)) or 0
            )
        return view
