"""The arguments and options that several commands share.

A command receives the values of a group of options in `**flags`. The `pop_*` functions remove
one group from that dict.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import click
from pydantic import BaseModel

from itemtune.cli.output.flags import format_flag_name
from itemtune.client.request_building import omit_none
from itemtune_trainer.importer.options import ImportOptions

type CommandFunction = Callable[..., Any]
type Decorator = Callable[[CommandFunction], CommandFunction]

INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
DIRECTORY = click.Path(file_okay=False, path_type=Path)


def combine_options(*decorators: Decorator) -> Decorator:
    """Return one decorator that adds all of `decorators`, listed in this order in the help."""

    def add_options(function: CommandFunction) -> CommandFunction:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return add_options


def pop_provided_flags(flags: dict[str, Any], *names: str) -> dict[str, Any]:
    """Remove `names` from `flags`, and return the entries that the user provided."""
    return omit_none({name: flags.pop(name) for name in names})


def pop_connection_flags(flags: dict[str, Any]) -> dict[str, Any]:
    """Remove the values of `connection_options` from `flags`, and return the provided ones."""
    return pop_provided_flags(flags, "url", "token", "home")


def pop_import_options(flags: dict[str, Any]) -> dict[str, Any]:
    """Remove the values of `import_options` from `flags`, and return the provided ones.

    They are validated here, so that an invalid value is reported before Ray starts.
    """
    provided_options = pop_provided_flags(flags, *ImportOptions.model_fields)
    ImportOptions.model_validate(provided_options)
    return provided_options


def build_field_option(model: type[BaseModel], name: str) -> Decorator:
    """Return a flag for the field `name` of `model`. Its value is None unless it is provided."""
    field = model.model_fields[name]
    flag = format_flag_name(name)
    if field.annotation is bool:
        negated_flag = format_flag_name(f"no_{name}")
        return click.option(f"{flag}/{negated_flag}", default=None, help=field.description)

    value_type: Any = field.annotation
    if get_origin(value_type) is Union:  # An optional field's type is `T | None`.
        value_type = get_args(value_type)[0]
    if get_origin(value_type) is Annotated:
        value_type = get_args(value_type)[0]
    if get_origin(value_type) is Literal:
        value_type = click.Choice(get_args(value_type))
    return click.option(flag, type=value_type, default=None, help=field.description)


id_argument = click.argument("id")
files_argument = click.argument(
    "files",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, path_type=Path),
    metavar="FILE...",
)
home_option = click.option(
    "--home", type=DIRECTORY, help="The local service's home directory.  [default: ~/.itemtune]"
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
limit_option = click.option("--limit", default=30, help="The maximum number of results.")
side_option = click.option(
    "--side", type=INPUT_FILE, help="Side information: a table of items and values."
)
connection_options = combine_options(
    click.option(
        "--url",
        envvar="ITEMTUNE_URL",
        help="The URL of a running service. By default, a local service is started.",
    ),
    click.option(
        "--token", envvar="ITEMTUNE_TOKEN", help="The API token. Prefer setting ITEMTUNE_TOKEN."
    ),
    home_option,
)
import_options = combine_options(
    *(build_field_option(ImportOptions, name) for name in ImportOptions.model_fields)
)
