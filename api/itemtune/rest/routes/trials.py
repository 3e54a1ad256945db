"""The routes for a study's trials."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Body, Path
from fastapi.concurrency import run_in_threadpool

from itemtune.rest.dependencies import Caller, Cursor, Limit, ServiceDependency
from itemtune.rest.indexed_reads import run_indexed_read
from itemtune_service.schemas.base import Id, Page
from itemtune_service.schemas.parameter_fields import Order, UncheckedPoint
from itemtune_service.schemas.responses import TrialDetail, TrialView
from itemtune_service.schemas.states import TrialState

router = APIRouter(prefix="/studies/{id}/trials", tags=["trials"])


@router.get("")
async def list_trials(
    id: Id,
    service: ServiceDependency,
    limit: Limit = 100,
    cursor: Cursor = "",
    state: TrialState | None = None,
    order: Order = Order["number"],
    reverse: bool = False,
) -> Page[TrialView]:
    """Return the search's trials by ascending `order`, or the completed ones by best `score`."""
    read = partial(service.trials.list_trials, id, limit, cursor, state, order, reverse)
    is_indexed = order == "number" or (order == "score" and not state)
    return await (run_indexed_read(service, read) if is_indexed else run_in_threadpool(read))


@router.post("", status_code=201)
def enqueue_trial(
    id: Id,
    params: Annotated[UncheckedPoint, Body(embed=True)],
    service: ServiceDependency,
    caller: Caller,
) -> TrialView:
    """Run a point in addition to the budget of trials. A completed study is reopened."""
    return service.study_lifecycle.enqueue_trial(caller, id, params)


@router.get("/{number}")
def get_trial(
    id: Id, number: Annotated[int, Path(ge=0, lt=2**31)], service: ServiceDependency
) -> TrialDetail:
    """Return a trial with its attempts, and its metrics under each scoring."""
    return service.trials.get_trial(id, number)
