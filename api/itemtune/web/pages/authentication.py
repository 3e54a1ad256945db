"""Signing in with a token, and signing out."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from itemtune.rest.dependencies import ServiceDependency
from itemtune.rest.login_cookie import COOKIE_NAME, require_same_origin
from itemtune.web.rendering import render_page
from itemtune_service.resources.logins import LOGIN_SECONDS

_LOCAL_PATH_PATTERN = re.compile(r"/\w[ -~]*")

router = APIRouter()


@router.get("/sign-in", name="sign_in_page")
def show_sign_in_form() -> Response:
    return render_page("sign_in.html", is_token_invalid=False)


@router.post("/sign-in")
def sign_in(
    request: Request,
    service: ServiceDependency,
    token: Annotated[str, Form()] = "",
    write_key: Annotated[str, Form()] = "",
    next: str = "/",
) -> Response:
    origin = request.headers.get("origin", "")
    if origin:
        require_same_origin(request)
    secret = service.logins.sign_in(token.strip(), write_key)
    if secret is None:
        return render_page("sign_in.html", 401, is_token_invalid=True)
    if COOKIE_NAME in request.cookies:  # the new cookie replaces it, so its login must end now
        service.logins.sign_out(request.cookies[COOKIE_NAME])
    response = RedirectResponse(next if _LOCAL_PATH_PATTERN.fullmatch(next) else "/", 303)
    # `Origin` has the browser's scheme even behind a proxy that terminates TLS.
    is_https = (origin or request.url.scheme).startswith("https")
    response.set_cookie(
        COOKIE_NAME, secret, LOGIN_SECONDS, httponly=True, samesite="lax", secure=is_https
    )
    return response


@router.post("/sign-out")
def sign_out(request: Request, service: ServiceDependency) -> Response:
    require_same_origin(request)
    if secret := request.cookies.get(COOKIE_NAME):
        service.logins.sign_out(secret)
    response = RedirectResponse("/sign-in", 303)
    response.delete_cookie(COOKIE_NAME)
    return response
