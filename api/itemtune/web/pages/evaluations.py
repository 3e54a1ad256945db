"""The form for evaluating a model, and an evaluation's page."""

from fastapi import APIRouter, Response

from itemtune.web.form_fields import build_form_fields
from itemtune.web.model_summaries import summarize_models
from itemtune.web.page_context import MemberContext, UserContext
from itemtune.web.pages.datasets import get_dataset_names, list_ready_datasets
from itemtune_service.schemas.base import Id
from itemtune_trainer.model_evaluation.schemas import EvaluationOptions

router = APIRouter(prefix="/evaluations")


@router.get("/new", name="new_evaluation_page")
def show_evaluation_form(context: MemberContext, model: Id | None = None) -> Response:
    service = context.service
    summaries = summarize_models(service, service.models.list_models(None))
    return context.render_page(
        "models/evaluation_form.html",
        summaries=[each for each in summaries.values() if each.model.state == "ready"],
        selected_model_id=model,
        datasets=list_ready_datasets(service),
        fields=build_form_fields(EvaluationOptions),
    )


@router.get("/{id}", name="evaluation_page")
def show_evaluation(id: Id, context: UserContext) -> Response:
    service = context.service
    return context.render_page(
        "models/evaluation.html",
        evaluation=service.model_evaluations.get_evaluation(id),
        summaries=summarize_models(service, service.models.list_models(None)),
        dataset_names=get_dataset_names(service),
    )
