"""Middleware for browsers: private caching, and errors as HTML pages."""

import json
from contextlib import suppress
from typing import Any

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from itemtune.rest.login_cookie import COOKIE_NAME
from itemtune.rest.problem_details import PROBLEM_MEDIA_TYPE
from itemtune.web.messages import get_problem_title, split_problem
from itemtune.web.page_context import find_context
from itemtune.web.rendering import render_page
from itemtune_service.database.errors import DatabaseError


class PrivateCacheMiddleware:
    """Keeps responses to a login cookie out of shared caches."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or COOKIE_NAME not in Request(scope).cookies:
            return await self._app(scope, receive, send)

        async def send_with_cache_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.setdefault("Cache-Control", "private, no-cache")
                headers["X-Content-Type-Options"] = "nosniff"
            await send(message)

        return await self._app(scope, receive, send_with_cache_headers)


class ErrorPageMiddleware:
    """Renders problem details as a page if the client accepts HTML, on API routes as well.

    The pages' scripts accept HTML too, and show that page's message in their form.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or "text/html" not in Headers(scope=scope).get("accept", ""):
            return await self._app(scope, receive, send)
        is_problem = False

        async def send_with_error_page(message: Message) -> None:
            nonlocal is_problem
            if message["type"] == "http.response.start" and message["status"] >= 400:
                is_problem = Headers(scope=message).get("content-type") == PROBLEM_MEDIA_TYPE
            if not is_problem:
                await send(message)
            elif message["type"] == "http.response.body":
                problem = json.loads(message["body"])
                response = await run_in_threadpool(_render_problem, Request(scope), problem)
                await response(scope, receive, send)

        return await self._app(scope, receive, send_with_error_page)


def _render_problem(request: Request, problem: dict[str, Any]) -> Response:
    status = problem["status"]
    variables = {
        "problem": problem,
        "title": get_problem_title(status),
        "parts": split_problem(problem),
    }
    with suppress(DatabaseError):  # the error may be that the database is unavailable
        if status != 401 and (context := find_context(request, request.app.state.service)):
            return context.render_page("problem.html", status, **variables)
    return render_page("problem.html", status, **variables)
