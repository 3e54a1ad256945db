"""The routes for datasets."""

from typing import Annotated

from fastapi import APIRouter, File, Query, UploadFile

from itemtune.rest.dependencies import Caller, Limit, SearchText, ServiceDependency
from itemtune.rest.problem_details import describe_problems
from itemtune_service.resources.uploads import Upload
from itemtune_service.schemas.base import Id, Name, Page
from itemtune_service.schemas.requests import DatasetChange, PathImport
from itemtune_service.schemas.responses import DatasetView
from itemtune_trainer.importer.options import ImportOptions

router = APIRouter(prefix="/datasets", tags=["datasets"])


class UploadForm(ImportOptions):
    file: list[UploadFile]
    """Sessions or an event log. Repeat the field for a log in several files."""
    side: UploadFile | None = None
    """Side information: a table of items and their values."""
    name: Name | None = None


@router.post("", status_code=201, responses=describe_problems(507))
def upload_dataset(
    form: Annotated[UploadForm, File()], service: ServiceDependency, caller: Caller
) -> DatasetView:
    """Start an import. Identical files and options return the existing dataset, `is_duplicate`."""
    files = [_convert_upload(file) for file in form.file]
    side = _convert_upload(form.side) if form.side else None
    return service.datasets.create_from_upload(caller, files, side, form, form.name)


@router.post("/from-path", status_code=201, responses=describe_problems(507))
def import_path(request: PathImport, service: ServiceDependency, caller: Caller) -> DatasetView:
    """Start an import of files that the workers can read directly, without an upload."""
    return service.datasets.create_from_path(caller, request)


@router.get("")
def list_datasets(
    service: ServiceDependency,
    limit: Limit = 100,
    cursor: Annotated[str, Query(pattern=r"^[0-9a-f]{0,64}$")] = "",
    search: SearchText = "",
) -> Page[DatasetView]:
    """Return datasets, newest first. Each word of `search` is in the name, or is the id."""
    return service.datasets.list_datasets(limit, cursor, search)


@router.get("/{id}")
def get_dataset(id: Id, service: ServiceDependency, caller: Caller) -> DatasetView:
    return service.datasets.get_dataset(id, caller)


@router.patch("/{id}")
def change_dataset(
    id: Id, change: DatasetChange, service: ServiceDependency, caller: Caller
) -> DatasetView:
    return service.datasets.change_dataset(caller, id, change)


@router.post("/{id}/reimport", status_code=201, responses=describe_problems(507))
def reimport_dataset(
    id: Id, options: ImportOptions, service: ServiceDependency, caller: Caller
) -> DatasetView:
    """Import a rejected upload with other options. The new dataset replaces the failed one."""
    return service.datasets.reimport_dataset(caller, id, options)


@router.delete("/{id}", status_code=204)
def delete_dataset(id: Id, service: ServiceDependency, caller: Caller) -> None:
    """Delete a dataset's shards, or cancel its import. Its finished studies keep their reports."""
    service.datasets.delete_dataset(caller, id)


def _convert_upload(file: UploadFile) -> Upload:
    return Upload(file.filename or "", file.file)
