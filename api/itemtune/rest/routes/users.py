"""The routes for users and their tokens."""

from fastapi import APIRouter

from itemtune.rest.dependencies import Caller, ServiceDependency
from itemtune_service.schemas.base import Handle
from itemtune_service.schemas.requests import NewUser, TokenRequest, UserChange
from itemtune_service.schemas.responses import NewToken, TokenView, UserView

router = APIRouter(tags=["users"])


@router.get("/me")
def get_caller(caller: Caller) -> UserView:
    return caller


@router.get("/users")
def list_users(service: ServiceDependency) -> list[UserView]:
    return service.users.list_users()


@router.post("/users", status_code=201)
def create_user(user: NewUser, service: ServiceDependency, caller: Caller) -> UserView:
    return service.users.create_user(caller, user)


@router.patch("/users/{user}")
def change_user(
    user: Handle, change: UserChange, service: ServiceDependency, caller: Caller
) -> UserView:
    return service.users.change_user(caller, user, change)


@router.get("/users/{user}/tokens")
def list_tokens(user: Handle, service: ServiceDependency, caller: Caller) -> list[TokenView]:
    return service.users.list_tokens(caller, user)


@router.post("/users/{user}/tokens", status_code=201)
def issue_token(
    user: Handle, token: TokenRequest, service: ServiceDependency, caller: Caller
) -> NewToken:
    return service.users.issue_token(caller, user, token)


@router.delete("/users/{user}/tokens/{name}", status_code=204)
def revoke_token(user: Handle, name: Handle, service: ServiceDependency, caller: Caller) -> None:
    service.users.revoke_token(caller, user, name)
