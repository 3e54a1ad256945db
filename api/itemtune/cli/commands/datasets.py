"""The `datasets` command group."""

from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from itemtune.cli import options
from itemtune.cli.client_command import add_client_command
from itemtune.cli.output.datasets import format_dataset, format_datasets
from itemtune.client.responses import DatasetDict

if TYPE_CHECKING:
    from itemtune import Client


@click.group("datasets")
def datasets_group() -> None:
    """Import, list and delete datasets."""


@add_client_command(datasets_group, "list", format_datasets)
@options.limit_option
def list_datasets(client: Client, limit: int) -> list[DatasetDict]:
    """List the service's datasets."""
    return list(islice(client.datasets(), limit))


@add_client_command(datasets_group, "import", format_dataset, needs_scheduler=True)
@click.argument("path")
@options.import_options
def import_dataset(client: Client, path: str, **flags: Any) -> DatasetDict:
    """Import a PATH under one of the service's import prefixes, without an upload."""
    return client.import_path(path, **options.pop_import_options(flags))


@add_client_command(datasets_group, "delete")
@options.id_argument
def delete_dataset(client: Client, id: str) -> None:
    """Delete a dataset, or cancel its import. Its finished studies keep their reports."""
    client.delete_dataset(id)
