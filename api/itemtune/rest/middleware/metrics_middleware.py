"""The request duration metric and the audit log."""

import logging
import time

from prometheus_client import CollectorRegistry, Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

logger = logging.getLogger(__name__)


def create_duration_histogram(registry: CollectorRegistry) -> Histogram:
    """Register the histogram of request durations in `registry`, and return it."""
    return Histogram(
        "itemtune_request_seconds",
        "Time until a response starts.",
        ["route", "status"],
        buckets=(0.01, 0.025, 0.1, 0.25, 1, 10),
        registry=registry,
    )


class MetricsMiddleware:
    """Times each request and logs its caller. Headers and query strings are never logged.

    The label `route` is the route's name, which is also its operation id. A route's function can
    therefore be renamed only if its decorator keeps the name with `name=`.
    """

    def __init__(self, app: ASGIApp, durations: Histogram) -> None:
        self._app = app
        self._durations = durations

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start_time = time.perf_counter()

        async def send_and_record(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._record_response(scope, message["status"], start_time)
            await send(message)

        try:
            await self._app(scope, receive, send_and_record)
        except Exception:
            self._record_response(scope, 500, start_time)
            raise

    def _record_response(self, scope: Scope, status: int, start_time: float) -> None:
        route_name = getattr(scope.get("route"), "name", "none")
        self._durations.labels(route_name, status).observe(time.perf_counter() - start_time)
        if caller := scope.get("state", {}).get("caller"):
            level = logging.DEBUG if scope["method"] == "GET" else logging.INFO
            logger.log(level, "%s: %s %r %d", caller.name, scope["method"], scope["path"], status)
