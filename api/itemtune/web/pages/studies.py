"""The list of studies, their comparison and a study's page."""

import math
from typing import Annotated, Literal, get_args

from fastapi import APIRouter, Query, Response

from itemtune.rest.dependencies import Cursor, SearchText
from itemtune.web.form_fields import build_form_fields
from itemtune.web.page_context import UserContext
from itemtune.web.pages.datasets import get_dataset_names
from itemtune.web.pages.report import TRIALS_PER_PAGE, load_study_variables
from itemtune_service.schemas.base import Id, Name
from itemtune_service.schemas.parameter_fields import Order
from itemtune_service.schemas.requests import MAX_COMPARED_STUDIES, StudyFilter
from itemtune_service.schemas.responses import StudyView
from itemtune_service.schemas.states import StudyState, TrialState
from itemtune_service.schemas.study_spec import Budgets, StudySpec

_PAGE_SIZE = 50
_MAX_SELECTABLE_STUDIES = 500
_REDRAW_FACTOR = 1.25
"""A running study's figures are redrawn when its trial count has grown by this factor."""

router = APIRouter()


@router.get("/", name="studies_page")
def show_studies(
    context: UserContext,
    search: SearchText = "",
    state: StudyState | Literal[""] = "",
    owner: Name | Literal[""] = "",
    tag: Name | Literal[""] = "",
    cursor: Cursor = "",
) -> Response:
    service = context.service
    study_filter = StudyFilter(search=search, state=state or None, owner=owner, tag=tag)
    page = service.studies.list_studies(study_filter, _PAGE_SIZE, cursor)
    return context.render_page(
        "studies/list.html",
        page=page,
        cursor=cursor,
        filters={"search": search, "state": state, "owner": owner, "tag": tag},
        states=get_args(StudyState),
        has_data=bool(page.items or service.datasets.list_datasets(1, "").items),
    )


@router.get("/studies/compare", name="comparison_page")
def show_comparison(
    context: UserContext,
    study: Annotated[tuple[Id, ...], Query(max_length=MAX_COMPARED_STUDIES)] = (),
    row: Id | Literal[""] = "",
) -> Response:
    """Compare each `study` with the first, by the report's `row` or else by its winner."""
    studies, ids = context.service.studies, list(dict.fromkeys(study))
    reports = {id: studies.get_report(id) for id in ids}
    shared_rows = {
        name: first_row.title
        for name, first_row in (reports[ids[0]].rows.items() if ids else ())
        if all(name in report.rows for report in reports.values())
    }
    row = row if row in shared_rows else ""  # a study that was just added may lack it
    completed = studies.list_studies(StudyFilter(state="completed"), _MAX_SELECTABLE_STUDIES, "")
    return context.render_page(
        "studies/comparison.html",
        query={"study": ids, "row": row},
        compared=studies.compare_studies(ids, row or None) if ids else [],
        reports=reports,
        shared_rows=shared_rows,
        dataset_names=get_dataset_names(context.service),
        selectable=[each for each in completed.items if each.id not in ids],
        can_add=len(ids) < MAX_COMPARED_STUDIES,
    )


@router.get("/studies/{id}", name="study_page")
def show_study(
    id: Id,
    context: UserContext,
    order: Order = Order["score"],
    reverse: bool = False,
    state: TrialState | None = None,
    cursor: Cursor = "",
    x: Id | None = None,
    y: Id | None = None,
) -> Response:
    service = context.service
    variables = load_study_variables(service, id)
    return context.render_page(
        "studies/detail.html",
        **variables,
        trials=service.trials.list_trials(id, TRIALS_PER_PAGE, cursor, state, order, reverse),
        query={
            "order": order,
            "reverse": reverse,
            "state": state,
            "cursor": cursor,
            "x": x,
            "y": y,
        },
        spec_fields=build_form_fields(StudySpec, values=dict(variables["study"])),
        budget_fields=build_form_fields(Budgets, "search.", dict(variables["spec"].search)),
        figure_revision=_get_figure_revision(variables["study"]),
    )


def _get_figure_revision(study: StudyView) -> str:
    """Return a cache-busting value for the figures' URLs, which changes when a redraw is due."""
    if study.finished_at:  # a reopened study finishes again
        return f"final-{study.finished_at.timestamp()}"
    return str(int(math.log(1 + study.progress.completed, _REDRAW_FACTOR)))
