"""A decorator for the subcommands that call the service and print the result."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from itemtune.cli import options
from itemtune.cli.connection import connect_to_service
from itemtune.cli.output.console import Formatter, print_result


def add_client_command[Result](
    group: click.Group,
    name: str,
    formatter: Formatter[Result] | None = None,
    *,
    needs_scheduler: bool = False,
) -> Callable[[Callable[..., Result | None]], click.Command]:
    """Return a decorator that adds a function to `group`, with `--json` and the connection options.

    The decorated function receives a connected `Client`, followed by its own options.

    Args:
        group: The parent command.
        name: The subcommand's name.
        formatter: Formats the function's result. If it is None, nothing is printed.
        needs_scheduler: Whether a local service must start its scheduler for this command.
    """

    def add_command(function: Callable[..., Result | None]) -> click.Command:
        @options.json_option
        @options.connection_options
        @wraps(function)
        def run_command(as_json: bool, **flags: Any) -> None:
            connection_flags = options.pop_connection_flags(flags)
            with connect_to_service(**connection_flags, needs_scheduler=needs_scheduler) as client:
                result = function(client, **flags)
                if formatter is not None and result is not None:
                    print_result(result, formatter, as_json=as_json)

        return group.command(name)(run_command)

    return add_command
