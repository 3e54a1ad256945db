"""Admission of requests: authentication, the rate limit and the limits on the body."""

import math

from fastapi import HTTPException, Request
from fastapi.security.utils import get_authorization_scheme_param
from starlette.types import ASGIApp, Receive, Scope, Send

from itemtune.rest.indexed_reads import run_indexed_read
from itemtune.rest.login_cookie import COOKIE_NAME, WRITE_KEY_HEADER, require_same_origin
from itemtune.rest.middleware.body_limits import MAX_BODY_BYTES, limit_body
from itemtune.rest.middleware.rate_limiter import RateLimiter
from itemtune.rest.problem_details import convert_error_to_response
from itemtune_service.database.errors import DatabaseUnavailableError
from itemtune_service.errors import ForbiddenError
from itemtune_service.resources.permissions import require_member
from itemtune_service.schemas.responses import UserView
from itemtune_service.service import Service

_UPLOAD_ROUTES = {("POST", "/v1/datasets"), ("POST", "/v1/evaluations/from-files")}


class AuthMiddleware:
    """Checks a request's credentials, rate and declared size before any of its body is read."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._service = service
        self._rate_limiter = RateLimiter(service.settings.requests_per_minute)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http":
            request = Request(scope, receive)
            try:
                receive = await self._admit_request(request)
            except (HTTPException, ForbiddenError, DatabaseUnavailableError) as error:
                app = convert_error_to_response(request, error)
        await app(scope, receive, send)

    async def _admit_request(self, request: Request) -> Receive:
        """Set `request.state.caller` for a `/v1` route, and return the size-limited `receive`."""
        path = request.scope["path"]
        is_api_request = path.startswith("/v1")
        if is_api_request:
            caller = await self._authenticate_request(request)
            self._check_rate_limit(caller)
            request.state.caller = caller
        if (request.method, path) in _UPLOAD_ROUTES:
            require_member(request.state.caller)
            return limit_body(request, self._service.settings.upload_bytes, is_json=False)
        return limit_body(request, MAX_BODY_BYTES, is_json=is_api_request)

    async def _authenticate_request(self, request: Request) -> UserView:
        scheme, token = get_authorization_scheme_param(request.headers.get("authorization"))
        service, caller = self._service, None
        if scheme.lower() == "bearer":
            caller = await run_indexed_read(service, service.users.authenticate_token, token)
        elif not scheme and COOKIE_NAME in request.cookies:
            caller = await self._authenticate_login(request)
        if not caller:
            raise HTTPException(
                401,
                "Send a valid token as `Authorization: Bearer TOKEN`. "
                "`itemtune token` prints the local administrator's.",
                {"WWW-Authenticate": "Bearer"},
            )
        return caller

    async def _authenticate_login(self, request: Request) -> UserView | None:
        write_key = None
        if request.method not in ("GET", "HEAD"):
            require_same_origin(request)
            write_key = request.headers.get(WRITE_KEY_HEADER, "")
        service, secret = self._service, request.cookies[COOKIE_NAME]
        return await run_indexed_read(service, service.logins.authenticate_login, secret, write_key)

    def _check_rate_limit(self, caller: UserView) -> None:
        if retry_after_seconds := self._rate_limiter.try_acquire(caller.name):
            limit = self._rate_limiter.requests_per_minute
            raise HTTPException(
                429,
                f"{caller.name} is over the limit of {limit:,} requests a minute.",
                {"Retry-After": str(math.ceil(retry_after_seconds))},
            )
