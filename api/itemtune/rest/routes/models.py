"""The routes for trained models."""

from functools import partial

from fastapi import APIRouter
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from itemtune.rest.dependencies import Caller, Limit, SearchText, ServiceDependency
from itemtune.rest.downloads import FILE_ROUTE_OPTIONS, build_file_response
from itemtune_service.schemas.base import Id
from itemtune_service.schemas.requests import (
    BatchRecommendationRequest,
    ModelRequest,
    RecommendationRequest,
)
from itemtune_service.schemas.responses import Item, ModelFileView, ModelView, Recommended
from itemtune_trainer.models.export.files import ModelFile

router = APIRouter(prefix="/models", tags=["models"])


@router.post("", status_code=201)
def train_model(request: ModelRequest, service: ServiceDependency, caller: Caller) -> ModelView:
    """Train a row of a report on all of the study's data, or on newer data."""
    return service.models.create_model(caller, request)


@router.get("")
def list_models(service: ServiceDependency, study: Id | None = None) -> list[ModelView]:
    """Return the newest 1,000 models."""
    return service.models.list_models(study)


@router.get("/{id}")
def get_model(id: Id, service: ServiceDependency) -> ModelView:
    return service.models.get_model(id)


@router.delete("/{id}", status_code=204)
def delete_model(id: Id, service: ServiceDependency, caller: Caller) -> None:
    service.models.delete_model(caller, id)


@router.post("/{id}/recommendations", name="recommend")
async def recommend_items(
    id: Id, request: RecommendationRequest, service: ServiceDependency
) -> list[Recommended]:
    """Return the items most likely to come next, as the study evaluated them.

    If the model knows no item of the query, the problem's type is `urn:itemtune:unknown-item`.
    """
    # FastAPI would take a second thread for the response of a synchronous route.
    return await run_in_threadpool(service.models.recommend_items, id, request)


@router.post("/{id}/recommendations/batch")
def recommend_batch(
    id: Id, request: BatchRecommendationRequest, service: ServiceDependency
) -> list[list[Recommended]]:
    """Return a list for each query. One without a known item gets the most frequent items."""
    return service.models.recommend_batch(id, request)


@router.get("/{id}/items")
def find_items(
    id: Id,
    service: ServiceDependency,
    search: SearchText = "",
    limit: Limit = 20,
) -> list[Item]:
    """Return the item whose id is `search`, then the most frequent that have all of its words."""
    return service.models.find_items(id, search, limit)


@router.get("/{id}/files")
def list_model_files(id: Id, service: ServiceDependency) -> list[ModelFileView]:
    """Return every file name, with the reason if this model cannot be downloaded as that file."""
    return service.model_files.list_model_files(id)


@router.get("/{id}/files/{name}", **FILE_ROUTE_OPTIONS)
def get_model_file(id: Id, name: ModelFile, service: ServiceDependency) -> FileResponse:
    download_name = service.model_files.get_download_name(id, name)
    write_file = partial(service.model_files.write_model_file, id, name)
    return build_file_response(download_name, write_file)
