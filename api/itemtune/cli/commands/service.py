"""The operator's commands: `serve`, `node`, `ray` and `token`."""

import os
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NoReturn

import click

from itemtune.cli import options
from itemtune.cli.connection import load_settings
from itemtune.cli.output.console import print_status
from itemtune_trainer.errors import InputError

_READINESS_POLL_INTERVAL_SECONDS = 0.2
_ARROW_POOL_VARIABLE = "ARROW_DEFAULT_MEMORY_POOL"


@click.command("serve")
@options.home_option
@click.option("--host", help="The address to listen on.  [default: 127.0.0.1]")
@click.option("--port", type=int, help="The port to listen on.  [default: 8000]")
@click.option("--cores", type=int, help="The number of cores for the embedded Ray.  [default: all]")
def run_service(**setting_overrides: Any) -> None:
    """Run the service, by default with embedded Ray and SQLite."""
    _select_system_allocator()
    from itemtune.server import start_service

    settings = load_settings(**setting_overrides)
    with suppress(KeyboardInterrupt), start_service(settings) as (service, url):
        print_status(f"itemtune is listening on {url} (API docs: {url}/docs)")
        _warm_up_serving()  # while Ray starts
        while not (status := service.get_status()).ready:
            time.sleep(_READINESS_POLL_INTERVAL_SECONDS)
        print_status(f"Ready, with {status.cores} cores.")
        if status.dashboard_url:
            print_status(f"Ray's dashboard: {status.dashboard_url} (`itemtune token --ray`)")
        _sleep_until_interrupted()


@click.command("node", context_settings={"ignore_unknown_options": True})
@options.home_option
@click.option(
    "--head", is_flag=True, help="Run the head node, which has the dashboard and runs no trials."
)
@click.option("--cores", type=int, help="The number of cores for trials.  [default: all]")
@click.argument("ray_arguments", nargs=-1, type=click.UNPROCESSED)
def run_node(head: bool, ray_arguments: tuple[str, ...], **setting_overrides: Any) -> None:
    """Run a node of the cluster at ITEMTUNE_RAY_ADDRESS.

    Other arguments are passed to `ray start`.
    """
    from itemtune_service.runtime.log_config import configure_logging
    from itemtune_service.runtime.node import supervise_node

    settings = load_settings(**setting_overrides)
    configure_logging(settings)
    core_count = 0 if head else settings.cores
    with (
        suppress(KeyboardInterrupt),
        supervise_node(settings, cores=core_count, head=head, extra_arguments=ray_arguments),
    ):
        _sleep_until_interrupted()


@click.command(
    "ray", context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False}
)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def run_ray_command(arguments: tuple[str, ...]) -> None:
    """Run Ray's command line, with the cluster's token and no requests to external addresses."""
    settings = load_settings()
    address_variable = {"RAY_ADDRESS": settings.ray_address} if settings.ray_address else {}
    command = [sys.executable, "-P", "-m", "ray.scripts.scripts", *arguments]
    os.execve(sys.executable, command, settings.build_ray_environment() | address_variable)


@click.command("token")
@options.home_option
@click.option("--ray", is_flag=True, help="Print the token for Ray's dashboard instead.")
@click.option("--reset", is_flag=True, help="Replace a token that was lost, leaked or revoked.")
def print_token(home: Path | None, ray: bool, reset: bool) -> None:
    """Print the local administrator's token."""
    from itemtune_service.runtime.secret_files import read_or_create_secret

    settings = load_settings(home=home)
    if ray:
        if reset:
            raise click.UsageError("To replace Ray's token, set ITEMTUNE_RAY_TOKEN and restart.")
        click.echo(settings.ensure_ray_token())
        return

    token_file = settings.admin_token_file
    if reset or not token_file.exists():
        from itemtune_service.service import Service

        # Constructing the service creates the token if the database is new.
        with closing(Service(settings)) as service:
            if reset:
                service.users.reset_local_token(token_file)
        if not token_file.exists():
            raise InputError(f"{settings.home} has no token. `itemtune token --reset` creates one.")
    click.echo(read_or_create_secret(token_file))


def _warm_up_serving() -> None:
    from itemtune_trainer.models.warm_up import warm_up_serving

    with suppress(OSError):  # on a full disk, the service must still start
        warm_up_serving()


def _select_system_allocator() -> None:
    """Select Arrow's allocator for this process alone. It must not have been imported yet.

    Its default, mimalloc, keeps tens of megabytes after each load or download of a model.
    """
    if _ARROW_POOL_VARIABLE not in os.environ:
        os.environ[_ARROW_POOL_VARIABLE] = "system"
        import pyarrow as pa

        pa.default_memory_pool()
        del os.environ[_ARROW_POOL_VARIABLE]


def _sleep_until_interrupted() -> NoReturn:
    while True:
        # A signal that is delivered to another thread is handled only after the sleep ends.
        time.sleep(1)
