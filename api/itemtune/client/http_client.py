"""The HTTP layer of the client: authentication, errors, pagination, polling and downloads."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import httpx

from itemtune.client.proxies import build_http_transport
from itemtune.client.request_building import omit_none
from itemtune.client.responses import (
    PolledResource,
    get_error_template,
)
from itemtune.errors import FailedError, ServiceError
from itemtune_trainer.atomic_files import write_atomically
from itemtune_trainer.errors import InputError

_DEFAULT_URL = "http://127.0.0.1:8000"
_REQUEST_TIMEOUT = httpx.Timeout(600, connect=10)
_PAGE_SIZE = 1000
_MIN_POLL_INTERVAL_SECONDS = 0.02
_MAX_POLL_INTERVAL_SECONDS = 0.5
_POLL_BACKOFF_FACTOR = 1.03
_OUTAGE_TIMEOUT_SECONDS = 120
"""Polling tolerates transient errors for this long, so that it survives a service restart."""


class HttpClient:
    """An authenticated connection to a service. As a context manager, it closes on exit.

    Attributes:
        url: The service's base URL, without a trailing slash.
    """

    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        """Configure the connection, without sending a request.

        Args:
            url: The service's base URL. It defaults to `ITEMTUNE_URL`, then to
                `http://127.0.0.1:8000`.
            token: The API token. It defaults to `ITEMTUNE_TOKEN`.

        Raises:
            InputError: The token is missing, or the token, the URL or the proxy is invalid.
        """
        self.url = (url or os.environ.get("ITEMTUNE_URL") or _DEFAULT_URL).rstrip("/")
        token = (token or os.environ.get("ITEMTUNE_TOKEN") or "").strip()
        if not (token and token.isascii() and token.isprintable()):
            raise InputError("Pass a token, or set ITEMTUNE_TOKEN. `itemtune token` prints one.")
        api_url = _build_api_url(self.url)
        self._httpx_client = httpx.Client(
            base_url=api_url,
            headers={"Authorization": f"Bearer {token}"},
            timeout=_REQUEST_TIMEOUT,
            transport=build_http_transport(api_url),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._httpx_client.close()

    def call(self, method: str, path: str, **request: Any) -> Any:
        """Send a request to any route.

        Args:
            method: The HTTP method.
            path: The route's path under `/v1`, such as `/me`.
            **request: Keyword arguments of `httpx.request`, such as `json` or `params`.

        Returns:
            The decoded JSON body, or None if the body is empty.

        Raises:
            ServiceError: The service rejected the request, or could not be reached.
        """
        with self._stream_response(method, path, **request) as response:
            return response.json() if response.read() else None

    def download(self, path: str, file: str | os.PathLike[str], **params: str) -> Path:
        """Save the response body of any route.

        Args:
            path: The route's path under `/v1`.
            file: The destination. It is replaced only after the download has completed.
            **params: The query parameters.

        Returns:
            The path of the written file.

        Raises:
            ServiceError: The service rejected the request, or could not be reached.
        """
        with (
            self._stream_response("GET", path, params=params) as response,
            write_atomically(Path(file)) as temporary_path,
            temporary_path.open("wb") as stream,
        ):
            stream.writelines(response.iter_bytes())
        return Path(file)

    def _fetch_text(self, path: str) -> str:
        with self._stream_response("GET", path) as response:
            return response.read().decode()

    def _iterate_paginated(self, path: str, query: Mapping[str, Any]) -> Iterator[Any]:
        """Yield the items of a paginated route, requesting each page when it is needed."""
        cursor: str | None = ""
        while cursor is not None:
            params = omit_none(query) | {"limit": _PAGE_SIZE, "cursor": cursor}
            page = self.call("GET", path, params=params)
            yield from page["items"]
            cursor = page["next"]

    def _poll_until_state[Resource: PolledResource](
        self, path: str, target_state: str, on_update: Callable[[Resource], None]
    ) -> Resource:
        """Poll the resource at `path` until it has `target_state`, and return it."""
        poll_interval = _MIN_POLL_INTERVAL_SECONDS
        last_response_time = time.monotonic()
        while True:
            try:
                resource: Resource = self.call("GET", path)
            except ServiceError as error:
                outage_seconds = time.monotonic() - last_response_time
                if not error.is_transient or outage_seconds > _OUTAGE_TIMEOUT_SECONDS:
                    raise
            else:
                last_response_time = time.monotonic()
                on_update(resource)
                if resource["state"] == target_state:
                    return resource
                if resource["state"] in ("failed", "cancelled"):
                    raise FailedError(get_error_template(resource) or "The study was cancelled.")
            poll_interval = min(_POLL_BACKOFF_FACTOR * poll_interval, _MAX_POLL_INTERVAL_SECONDS)
            time.sleep(poll_interval)

    @contextmanager
    def _stream_response(self, method: str, path: str, **request: Any) -> Iterator[httpx.Response]:
        """Yield a successful response whose body is unread, or raise `ServiceError`."""
        try:
            with self._httpx_client.stream(method, path, **request) as response:
                if not response.is_success:
                    raise self._read_error(response)
                yield response
        except httpx.TransportError as error:
            raise ServiceError(
                f"No response from {self.url} ({error}). Is `itemtune serve` running there?"
            ) from error

    def _read_error(self, response: httpx.Response) -> ServiceError:
        response.read()
        if response.headers.get("content-type") == "application/problem+json":
            problem = response.json()
            template = problem.get("detail_template") or problem["detail"]
            return ServiceError(template, response.status_code, problem.get("type"))
        message = f"{self.url} responded with {response.status_code} {response.reason_phrase}."
        return ServiceError(message, response.status_code)


def _build_api_url(service_url: str) -> httpx.URL:
    if not service_url.startswith(("http://", "https://")):
        raise InputError(f"The service's URL must begin with http:// or https://: {service_url}")
    try:
        return httpx.URL(f"{service_url}/v1")
    except httpx.InvalidURL as error:
        raise InputError(f"The service's URL is not valid ({error}): {service_url}") from None
