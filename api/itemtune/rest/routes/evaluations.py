"""The routes for evaluations of finished models."""

from typing import Annotated

from fastapi import APIRouter, Depends, File, Request, UploadFile

from itemtune.rest.dependencies import Caller, IdempotencyKey, ServiceDependency
from itemtune.rest.problem_details import describe_problems
from itemtune_service.resources.uploads import Upload
from itemtune_service.schemas.base import Id
from itemtune_service.schemas.requests import EvaluationRequest
from itemtune_service.schemas.responses import ModelEvaluationView

router = APIRouter(prefix="/evaluations", tags=["evaluations"])


class EvaluationForm(EvaluationRequest):
    model_file: UploadFile | None = None
    """A saved model or a word2vec file, in place of `model`."""
    against_file: UploadFile | None = None
    """The same, in place of `against`."""


async def _list_form_fields(request: Request) -> set[str]:
    """FastAPI fills a form with its defaults, which would override the model's protocol."""
    return {name for name, value in (await request.form()).items() if value != ""}


@router.post("", status_code=201)
def evaluate_model(
    request: EvaluationRequest,
    service: ServiceDependency,
    caller: Caller,
    idempotency_key: IdempotencyKey = None,
) -> ModelEvaluationView:
    """Start evaluating a stored model on a dataset, alone or against another."""
    return service.model_evaluations.create_evaluation(caller, request, {}, idempotency_key)


@router.post("/from-files", status_code=201, responses=describe_problems(507))
def evaluate_files(
    form: Annotated[EvaluationForm, File()],
    field_names: Annotated[set[str], Depends(_list_form_fields)],
    service: ServiceDependency,
    caller: Caller,
) -> ModelEvaluationView:
    """Start an evaluation of uploaded models. Their files are deleted once it has ended."""
    uploads = {"model": form.model_file, "against": form.against_file}
    files = {role: Upload(file.filename or "", file.file) for role, file in uploads.items() if file}
    values = {
        name: getattr(form, name) for name in field_names & EvaluationRequest.model_fields.keys()
    }
    return service.model_evaluations.create_evaluation(caller, EvaluationRequest(**values), files)


@router.get("")
def list_evaluations(
    service: ServiceDependency, model: Id | None = None
) -> list[ModelEvaluationView]:
    """Return the newest 1,000 evaluations."""
    return service.model_evaluations.list_evaluations(model)


@router.get("/{id}")
def get_evaluation(id: Id, service: ServiceDependency) -> ModelEvaluationView:
    return service.model_evaluations.get_evaluation(id)


@router.delete("/{id}", status_code=204)
def delete_evaluation(id: Id, service: ServiceDependency, caller: Caller) -> None:
    """Delete an evaluation, or cancel it."""
    service.model_evaluations.delete_evaluation(caller, id)
