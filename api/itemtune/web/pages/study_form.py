"""The form for a new study, which is empty or filled from a study to clone."""

from typing import Any

from fastapi import APIRouter, Response

from itemtune.web.form_fields import build_form_fields
from itemtune.web.page_context import MemberContext
from itemtune.web.pages.datasets import list_ready_datasets
from itemtune_service.schemas.base import Id
from itemtune_service.schemas.study_spec import SearchSpec, StudySpec
from itemtune_trainer.evaluation.protocol import ProtocolSettings
from itemtune_trainer.models.registry import get_family

router = APIRouter()


@router.get("/studies/new", name="new_study_page")
def show_study_form(
    context: MemberContext, dataset: Id | None = None, clone: Id | None = None
) -> Response:
    service = context.service
    original = service.studies.get_study(clone) if clone else None
    spec = service.studies.get_spec(clone) if clone else None
    family = spec.model_family if spec else get_family()
    values: dict[str, Any] = spec.model_dump(mode="json") if spec else {}
    declarations = family.parameters_type.get_declarations()

    space = values.get("space")
    space_name = next((name for name, axes in family.named_spaces.items() if axes == space), "")
    if spec and space == {}:  # without any value, the form would ask for the default space
        space = {name: spec.defaults[name] for name in list(declarations)[:1]}
    return context.render_page(
        "studies/form.html",
        original=original,
        datasets=list_ready_datasets(service),
        selected_dataset_id=dataset or values.get("dataset"),
        family=family,
        declarations=declarations,
        spec_fields=build_form_fields(StudySpec, values=values),
        search_fields=build_form_fields(SearchSpec, "search.", values.get("search")),
        protocol_fields=build_form_fields(ProtocolSettings, "protocol.", values.get("protocol")),
        provided_pairs=spec.protocol.model_dump(include={"validation", "test"}, exclude_none=True)
        if spec
        else {},
        space_name=space_name,
        space={} if space_name else space or {},
        current=values.get("current") or {},
    )
