"""The `users` and `tokens` command groups."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

import click

from itemtune.cli import options
from itemtune.cli.connection import connect_to_service
from itemtune.cli.output.console import OutputBlock, TextTable, print_result

if TYPE_CHECKING:
    from itemtune import Client

_ROLE = click.Choice(["administrator", "member", "viewer"])

_max_cores_option = click.option(
    "--max-cores", type=int, help="The core limit for all of the user's studies; 0 for no limit."
)


@click.group("users")
def users_group() -> None:
    """Manage a service's users."""


@users_group.command("list")
@options.connection_options
@options.json_option
def list_users(as_json: bool, **connection_flags: Any) -> None:
    """List the users, with their roles and core limits."""
    with _connect(connection_flags) as client:
        print_result(client.users(), _format_records, as_json=as_json)


@users_group.command("add")
@click.argument("name")
@click.option("--role", type=_ROLE, default="member", show_default=True)
@_max_cores_option
@options.connection_options
def add_user(name: str, role: str, max_cores: int | None, **connection_flags: Any) -> None:
    """Add a user. Then create the user's token with `itemtune tokens issue`."""
    with _connect(connection_flags) as client:
        user = client.create_user(name, role, max_cores or None)
    print_result([user], _format_records, as_json=False)


@users_group.command("change")
@click.argument("name")
@click.option("--role", type=_ROLE)
@_max_cores_option
@options.connection_options
def change_user(
    name: str, role: str | None, max_cores: int | None, **connection_flags: Any
) -> None:
    """Change a user's role or core limit."""
    changes: dict[str, object] = {}
    if role is not None:
        changes["role"] = role
    if max_cores is not None:
        changes["max_cores"] = max_cores or None  # The API removes the limit for null.
    with _connect(connection_flags) as client:
        user = client.change_user(name, **changes)
    print_result([user], _format_records, as_json=False)


@click.group("tokens")
def tokens_group() -> None:
    """Manage a user's tokens."""


@tokens_group.command("list")
@click.argument("user")
@options.connection_options
@options.json_option
def list_tokens(user: str, as_json: bool, **connection_flags: Any) -> None:
    """List the names of a user's tokens."""
    with _connect(connection_flags) as client:
        print_result(client.tokens(user), _format_records, as_json=as_json)


@tokens_group.command("issue")
@click.argument("user")
@click.argument("name")
@options.connection_options
def issue_token(user: str, name: str, **connection_flags: Any) -> None:
    """Create a token and print it. It cannot be shown again."""
    with _connect(connection_flags) as client:
        click.echo(client.issue_token(user, name)["token"])


@tokens_group.command("revoke")
@click.argument("user")
@click.argument("name")
@options.connection_options
def revoke_token(user: str, name: str, **connection_flags: Any) -> None:
    """Invalidate a token immediately."""
    with _connect(connection_flags) as client:
        client.revoke_token(user, name)


def _connect(connection_flags: dict[str, Any]) -> AbstractContextManager[Client]:
    return connect_to_service(**connection_flags, needs_scheduler=False)


def _format_records(records: Sequence[Mapping[str, Any]]) -> Iterator[OutputBlock]:
    """Yield a table with a column for each field of `records`."""
    field_names = list(records[0]) if records else []
    header = [name.replace("_", " ").capitalize() for name in field_names]
    rows = [[record[name] or "" for name in field_names] for record in records]
    yield TextTable(header, rows)
