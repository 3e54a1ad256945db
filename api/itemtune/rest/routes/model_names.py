"""The routes for the names of models."""

from fastapi import APIRouter

from itemtune.rest.dependencies import Caller, ServiceDependency
from itemtune_service.schemas.base import Id
from itemtune_service.schemas.requests import ModelNameRequest
from itemtune_service.schemas.responses import ModelNameView

router = APIRouter(prefix="/model-names", tags=["models"])


@router.get("")
def list_model_names(service: ServiceDependency) -> list[ModelNameView]:
    return service.model_names.list_names()


@router.put("/{name}")
def set_model_name(
    name: Id, request: ModelNameRequest, service: ServiceDependency, caller: Caller
) -> ModelNameView:
    """Create a name such as `production`, or move it. It stands wherever a model's id does."""
    return service.model_names.set_name(caller, name, request.model)


@router.post("/{name}/rollback")
def roll_back_model_name(name: Id, service: ServiceDependency, caller: Caller) -> ModelNameView:
    """Move a name back to the model that it stood for before its last move."""
    return service.model_names.roll_back_name(caller, name)


@router.delete("/{name}", status_code=204)
def delete_model_name(name: Id, service: ServiceDependency, caller: Caller) -> None:
    """Delete a name. Its model stays."""
    service.model_names.delete_name(caller, name)
