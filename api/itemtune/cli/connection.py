"""The connection of a command to a remote service, or to a temporary local one."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, Any

from itemtune.cli.output.unfinished_work import print_unfinished_work
from itemtune.client.request_building import omit_none
from itemtune.errors import ServiceError

if TYPE_CHECKING:
    from itemtune import Client
    from itemtune_service.service import Service
    from itemtune_service.settings import Settings


def load_settings(**overrides: Any) -> Settings:
    """Read the service's settings from the environment. Overrides that are None are ignored."""
    from itemtune_service.settings import Settings

    return Settings(**omit_none(overrides))


def has_service(url: str | None = None, token: str | None = None, home: Path | None = None) -> bool:
    """Return whether there is a service to ask, so that a mistyped path creates no new home."""
    return bool(url) or load_settings(home=home).home.exists()


@contextmanager
def connect_to_service(
    url: str | None = None,
    token: str | None = None,
    home: Path | None = None,
    *,
    needs_scheduler: bool = True,
) -> Iterator[Client]:
    """Yield a client of the service at `url`, or of a local service that stops on exit.

    If `itemtune serve` is running on the same home directory, its scheduler holds the lease and
    runs the tasks.

    Args:
        url: The URL of a running service. If it is None, a local service is started.
        token: The API token. For a local service, it defaults to the administrator's token.
        home: The local service's home directory.
        needs_scheduler: Whether a local service starts its scheduler and Ray. A command that only
            reads or updates records needs neither.
    """
    from itemtune import Client

    if url:
        with Client(url, token) as client:
            yield client
        return

    from itemtune.server import start_service

    settings = load_settings(home=home, host="127.0.0.1", port=0, log_level="warning")
    with (
        start_service(settings, with_scheduler=needs_scheduler) as (service, local_url),
        Client(local_url, token or _read_admin_token(service)) as client,
    ):
        if needs_scheduler:
            print_unfinished_work(client, home)
        yield client


def _read_admin_token(service: Service) -> str:
    """Return the administrator's token from its file.

    A missing file is not created, because the database would not have the new token.
    """
    token_file = service.settings.admin_token_file
    if token_file.exists():
        token = token_file.read_text(errors="replace").strip()
        if token and service.users.authenticate_token(token):
            return token
        reason = "contains a token that is not in the database"
    else:
        reason = "is missing"
    quoted_home = shlex.quote(str(service.settings.home))
    raise ServiceError(
        f"{token_file} {reason}. Run `itemtune token --reset --home {quoted_home}`, "
        "or pass --token.",
        HTTPStatus.UNAUTHORIZED,
    )
