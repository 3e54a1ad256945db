"""The dependencies and query parameters that routes share."""

from typing import Annotated

from fastapi import Depends, Header, Query, Request

from itemtune_service.schemas.base import Name
from itemtune_service.schemas.responses import UserView
from itemtune_service.service import Service


async def _get_service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _get_caller(request: Request) -> UserView:
    caller: UserView = request.state.caller  # set by `AuthMiddleware`
    return caller


ServiceDependency = Annotated[Service, Depends(_get_service)]
Caller = Annotated[UserView, Depends(_get_caller)]
Limit = Annotated[int, Query(ge=1, le=1000, description="The maximum number of items on a page.")]
Cursor = Annotated[
    str, Query(pattern=r"^[0-9]{0,9}$", description="The `next` value of the previous page.")
]
SearchText = Annotated[str, Query(max_length=200, pattern=r"^[^\x00]*$")]
IdempotencyKey = Annotated[Name | None, Header()]
