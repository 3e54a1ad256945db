"""The routes for comparisons, effects, figures and files of trials."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import FileResponse

from itemtune.rest.dependencies import ServiceDependency
from itemtune.rest.downloads import FILE_ROUTE_OPTIONS, build_file_response
from itemtune_service.schemas.analyses import Curve, Effects, HeatMap, ImageFormat, TrialFile
from itemtune_service.schemas.base import Id
from itemtune_service.schemas.report import ComparedStudy
from itemtune_service.schemas.requests import MAX_COMPARED_STUDIES

router = APIRouter(tags=["analysis"])

_MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png"}
_IMAGE_ROUTE_OPTIONS: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}}},
}

ParameterFilter = Annotated[Id | None, Query(description="Only this parameter.")]
ModelFilter = Annotated[
    Id | None, Query(description="Only the trials with this `model` parameter.")
]


@router.get("/study-comparison")
def compare_studies(
    study: Annotated[list[Id], Query(min_length=2, max_length=MAX_COMPARED_STUDIES)],
    service: ServiceDependency,
    row: Annotated[Id | None, Query(description="By default, each study's winner.")] = None,
) -> list[ComparedStudy]:
    """Return studies' settings and test scores, paired with the first's where they share pairs."""
    return service.studies.compare_studies(study, row)


@router.get("/studies/{id}/effects")
def get_effects(
    id: Id, service: ServiceDependency, parameter: ParameterFilter = None, model: ModelFilter = None
) -> Effects:
    """Return each parameter's best score by value, its importance and its loss at the default."""
    return service.analyses.get_effects(id, parameter, _build_filters(model))


@router.get("/studies/{id}/effects.{image}", **_IMAGE_ROUTE_OPTIONS)
def draw_effects(
    id: Id,
    image: ImageFormat,
    service: ServiceDependency,
    parameter: ParameterFilter = None,
    model: ModelFilter = None,
) -> Response:
    content = service.analyses.render_effects(id, parameter, _build_filters(model), image)
    return _build_image_response(content, image)


@router.get("/studies/{id}/heat-map")
def get_heat_map(id: Id, x: Id, y: Id, service: ServiceDependency) -> HeatMap:
    """Return the best score at each pair of values of two parameters."""
    return service.analyses.get_heat_map(id, x, y)


@router.get("/studies/{id}/heat-map.{image}", **_IMAGE_ROUTE_OPTIONS)
def draw_heat_map(id: Id, image: ImageFormat, x: Id, y: Id, service: ServiceDependency) -> Response:
    return _build_image_response(service.analyses.render_heat_map(id, x, y, image), image)


@router.get("/studies/{id}/curve")
def get_curve(id: Id, service: ServiceDependency) -> Curve:
    """Return the best score against the CPU time spent."""
    return service.analyses.get_curve(id)


@router.get("/studies/{id}/curve.{image}", **_IMAGE_ROUTE_OPTIONS)
def draw_curve(id: Id, image: ImageFormat, service: ServiceDependency) -> Response:
    return _build_image_response(service.analyses.render_curve(id, image), image)


@router.get("/datasets/{id}/counts.{image}", **_IMAGE_ROUTE_OPTIONS)
def draw_counts(id: Id, image: ImageFormat, service: ServiceDependency) -> Response:
    """Draw the profile's `count_distribution`, on log scales."""
    return _build_image_response(service.analyses.render_counts(id, image), image)


@router.get("/studies/{id}/files/{name}", **FILE_ROUTE_OPTIONS)
def get_trials_file(id: Id, name: TrialFile, service: ServiceDependency) -> FileResponse:
    """Download all trials. `optuna.log` is a journal storage, which optuna-dashboard opens."""
    download_name = service.analyses.get_download_name(id, name)
    return build_file_response(download_name, partial(service.analyses.write_trial_file, id, name))


def _build_filters(model: str | None) -> dict[str, str]:
    return {"model": model} if model else {}


def _build_image_response(content: bytes, image_format: ImageFormat) -> Response:
    return Response(content, media_type=_MEDIA_TYPES[image_format])
