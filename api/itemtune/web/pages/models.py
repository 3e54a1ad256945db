"""The list of models, a model's page, and a study's models side by side."""

from collections.abc import Iterable, Sequence

from fastapi import APIRouter, Response

from itemtune.web.model_summaries import summarize_models
from itemtune.web.page_context import UserContext
from itemtune.web.pages.datasets import get_dataset_names, list_ready_datasets
from itemtune.web.recommendation_panel import PanelQuery, build_panel
from itemtune_service.schemas.base import Id
from itemtune_service.schemas.report import Report
from itemtune_service.schemas.responses import DatasetView, ModelView
from itemtune_service.service import Service
from itemtune_trainer.models.export.files import FORMATS

_DEFAULT_TOP_K = 10
_MAX_ITEMS_FOR_DEFAULT_TOP_K = 100_000
"""The time to compute every item's top K is quadratic in the number of items."""

router = APIRouter()


@router.get("/models", name="model_list_page")
def show_models(context: UserContext) -> Response:
    service = context.service
    return context.render_page(
        "models/list.html",
        summaries=summarize_models(service, service.models.list_models(None)),
        names=service.model_names.list_names(),
        evaluations=service.model_evaluations.list_evaluations(None),
        dataset_names=get_dataset_names(service),
    )


@router.get("/models/{id}", name="model_page")
def show_model(id: Id, state: PanelQuery, context: UserContext) -> Response:
    """`id` may be a name, such as `production`."""
    service = context.service
    model = service.models.get_model(id)
    summaries = summarize_models(service, [model])
    return context.render_page(
        "models/detail.html",
        summary=summaries[model.id],
        summaries=summaries,
        names=service.model_names.list_names(),
        panel=build_panel(service.models, [model], state),
        unavailable_reasons=_get_unavailable_reasons(service, [model]),
        formats=FORMATS,
    )


@router.get("/studies/{id}/models", name="models_page")
def show_study_models(id: Id, state: PanelQuery, context: UserContext) -> Response:
    service = context.service
    study, report = service.studies.get_study(id), service.studies.get_report(id)
    models = service.models.list_models(id)
    models_by_row = _select_compared_models(report, models, study.dataset)
    compared_models = list(filter(None, models_by_row.values()))
    datasets = list_ready_datasets(service)
    dataset = next((each for each in datasets if each.id == study.dataset), None)
    return context.render_page(
        "models/of_study.html",
        study=study,
        report=report,
        summaries=summarize_models(service, models),
        compared_ids=[model.id for model in compared_models],
        untrained_rows=[row for row, model in models_by_row.items() if model is None],
        panel=build_panel(service.models, compared_models, state),
        dataset=dataset,
        datasets=datasets,
        default_top_k=_get_default_top_k(dataset),
        unavailable_reasons=_get_unavailable_reasons(service, compared_models),
        formats=FORMATS,
    )


def _get_unavailable_reasons(
    service: Service, models: Iterable[ModelView]
) -> dict[str, dict[str, str | None]]:
    """Return why a file cannot be downloaded, by the id of a ready model and the file's name."""
    return {
        model.id: {
            file.name: file.unavailable_reason
            for file in service.model_files.list_model_files(model.id)
        }
        for model in models
        if model.state == "ready"
    }


def _select_compared_models(
    report: Report, models: Sequence[ModelView], dataset_id: str
) -> dict[str, ModelView | None]:
    """Return the newest model of each compared row, from `models`, which are newest first."""

    def is_current_model(model: ModelView, row: str) -> bool:
        if model.row != row or model.dataset != dataset_id or model.state == "failed":
            return False
        # A model from before the study was reopened can have other parameters.
        return not model.manifest or model.manifest.params == report.rows[row].params

    return {
        row: next((model for model in models if is_current_model(model, row)), None)
        for row in (report.winner, report.default_export, "best", "defaults")
        if row in report.rows
    }


def _get_default_top_k(dataset: DatasetView | None) -> int:
    if dataset and dataset.profile and dataset.profile.items <= _MAX_ITEMS_FOR_DEFAULT_TOP_K:
        return _DEFAULT_TOP_K
    return 0
