"""The dependencies of the pages that need a signed-in user."""

from dataclasses import dataclass
from typing import Annotated
from urllib.parse import urlencode

from fastapi import Depends, HTTPException, Request, Response

from itemtune.rest.dependencies import ServiceDependency
from itemtune.rest.login_cookie import COOKIE_NAME
from itemtune.web.rendering import render_page
from itemtune_service.resources.permissions import is_owner, require_member
from itemtune_service.schemas.responses import UserView
from itemtune_service.service import Service


@dataclass(frozen=True)
class PageContext:
    """The service, the signed-in user and their permissions. Templates get it as `context`."""

    service: Service
    user: UserView

    def can_modify(self, owner: str) -> bool:
        """Return whether the user may change or delete a resource of the user named `owner`."""
        return is_owner(self.user, owner)

    @property
    def can_create(self) -> bool:
        return self.can_modify(self.user.name)

    @property
    def is_administrator(self) -> bool:
        return self.user.role == "administrator"

    def render_page(
        self, template_name: str, status: int = 200, /, **variables: object
    ) -> Response:
        """Render a template with `variables`, this context and the service's status."""
        variables |= {"context": self, "service_status": self.service.get_status()}
        return render_page(template_name, status, **variables)


def find_context(request: Request, service: Service) -> PageContext | None:
    """Return the context of the request's login, if it has one."""
    user = service.logins.authenticate_login(request.cookies.get(COOKIE_NAME, ""))
    return PageContext(service, user) if user else None


def _get_user_context(request: Request, service: ServiceDependency) -> PageContext:
    """Return the context of the request's login, or redirect to the sign-in page."""
    if context := find_context(request, service):
        return context
    requested_url = f"{request.url.path}?{request.url.query}".removesuffix("?")
    sign_in_url = f"/sign-in?{urlencode({'next': requested_url})}"
    raise HTTPException(303, "Sign in.", {"Location": sign_in_url})


UserContext = Annotated[PageContext, Depends(_get_user_context)]


def _get_member_context(context: UserContext) -> PageContext:
    require_member(context.user)
    return context


MemberContext = Annotated[PageContext, Depends(_get_member_context)]
