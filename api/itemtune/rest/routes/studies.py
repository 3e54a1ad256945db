"""The routes for studies."""

import asyncio
from collections.abc import AsyncIterable
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Depends
from fastapi.sse import EventSourceResponse

from itemtune.rest.dependencies import (
    Caller,
    Cursor,
    IdempotencyKey,
    Limit,
    SearchText,
    ServiceDependency,
)
from itemtune.rest.indexed_reads import run_indexed_read
from itemtune_service.database.errors import DatabaseUnavailableError
from itemtune_service.errors import NotFoundError
from itemtune_service.schemas.base import Id, Name, Page
from itemtune_service.schemas.report import Report
from itemtune_service.schemas.requests import StudyFilter
from itemtune_service.schemas.responses import Estimate, StudyView
from itemtune_service.schemas.states import UNFINISHED_STATES, StudyState
from itemtune_service.schemas.study_spec import StudyChange, StudySpec

_POLL_INTERVAL_SECONDS = 0.5

router = APIRouter(tags=["studies"])


@router.post("/estimates")
def estimate_study(spec: StudySpec, service: ServiceDependency) -> Estimate:
    """Estimate the size and the cost of a study, without starting it."""
    return service.studies.estimate_study(spec)


@router.post("/studies", status_code=201)
def create_study(
    spec: StudySpec,
    service: ServiceDependency,
    caller: Caller,
    idempotency_key: IdempotencyKey = None,
) -> StudyView:
    """Queue a study. A repeated `Idempotency-Key` returns the study that it first created."""
    return service.studies.create_study(caller, spec, idempotency_key)


@router.get("/studies")
async def list_studies(
    service: ServiceDependency,
    limit: Limit = 100,
    cursor: Cursor = "",
    state: StudyState | None = None,
    owner: Name | None = None,
    dataset: Id | None = None,
    tag: Name | None = None,
    name: Name | None = None,
    search: SearchText = "",
) -> Page[StudyView]:
    """Return studies, newest first. Letter case does not matter in `name` and `search`.

    `name` is a substring of the name. Each word of `search` is in the name or a tag, or is the id.
    """
    study_filter = StudyFilter(
        state=state, owner=owner, dataset=dataset, tag=tag, name=name, search=search
    )
    return await run_indexed_read(
        service, service.studies.list_studies, study_filter, limit, cursor
    )


@router.get("/studies/{id}")
async def get_study(id: Id, service: ServiceDependency) -> StudyView:
    return await run_indexed_read(service, service.studies.get_study, id)


@router.get("/studies/{id}/events", response_class=EventSourceResponse)
async def follow_study(
    study: Annotated[StudyView, Depends(get_study)], service: ServiceDependency
) -> AsyncIterable[StudyView]:
    """Stream the study as server-sent events: now, and after each change until it ends."""
    yield study
    # These errors end the stream. A client that reconnects receives them as a response.
    with suppress(NotFoundError, DatabaseUnavailableError):
        while study.state in UNFINISHED_STATES:
            await asyncio.sleep(_POLL_INTERVAL_SECONDS)
            previous = study
            study = await run_indexed_read(service, service.studies.get_study, study.id)
            if study != previous:
                yield study


@router.get("/studies/{id}/spec")
def get_spec(id: Id, service: ServiceDependency) -> dict[str, Any]:
    return service.studies.get_spec(id).model_dump(mode="json")


@router.get("/studies/{id}/report")
def get_report(id: Id, service: ServiceDependency) -> Report:
    return service.studies.get_report(id)


@router.patch("/studies/{id}")
def change_study(
    id: Id, change: StudyChange, service: ServiceDependency, caller: Caller
) -> StudyView:
    return service.study_lifecycle.change_study(caller, id, change)


@router.post("/studies/{id}/clone", status_code=201)
def clone_study(
    id: Id,
    service: ServiceDependency,
    caller: Caller,
    change: StudyChange | None = None,
    idempotency_key: IdempotencyKey = None,
) -> StudyView:
    """Queue a copy of the study, owned by the caller. Fields in the body override its spec."""
    return service.studies.clone_study(caller, id, change or StudyChange(), idempotency_key)


@router.post("/studies/{id}/pause")
def pause_study(id: Id, service: ServiceDependency, caller: Caller) -> StudyView:
    """Start no more trials. Running trials finish."""
    return service.study_lifecycle.pause_study(caller, id)


@router.post("/studies/{id}/resume")
def resume_study(id: Id, service: ServiceDependency, caller: Caller) -> StudyView:
    return service.study_lifecycle.resume_study(caller, id)


@router.post("/studies/{id}/cancel")
def cancel_study(id: Id, service: ServiceDependency, caller: Caller) -> StudyView:
    """Stop the study immediately and permanently. Finished trials are kept."""
    return service.study_lifecycle.cancel_study(caller, id)


@router.post("/studies/{id}/retry")
def retry_failed_trials(id: Id, service: ServiceDependency, caller: Caller) -> StudyView:
    return service.study_lifecycle.retry_failed_trials(caller, id)


@router.delete("/studies/{id}", status_code=204)
def delete_study(id: Id, service: ServiceDependency, caller: Caller) -> None:
    service.study_lifecycle.delete_study(caller, id)
