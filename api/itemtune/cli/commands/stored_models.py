"""The `models` command group."""

from typing import TYPE_CHECKING

import click

from itemtune.cli import options
from itemtune.cli.client_command import add_client_command
from itemtune.cli.output.models import format_model_name, format_model_names, format_models
from itemtune.client.responses import ModelDict, ModelNameDict

if TYPE_CHECKING:
    from itemtune import Client


@click.group("models")
def models_group() -> None:
    """List stored models, and give them names such as production."""


@add_client_command(models_group, "list", format_models)
@options.limit_option
@click.option("--study", help="List only this study's models.")
def list_models(client: Client, limit: int, study: str | None) -> list[ModelDict]:
    """List stored models, newest first."""
    return client.models(study)[:limit]


@add_client_command(models_group, "names", format_model_names)
def list_names(client: Client) -> list[ModelNameDict]:
    """List the names of models."""
    return client.model_names()


@add_client_command(models_group, "name", format_model_name)
@click.argument("name")
@click.argument("model")
def set_name(client: Client, name: str, model: str) -> ModelNameDict:
    """Make NAME stand for MODEL, wherever a model's id does."""
    return client.set_model_name(name, model)


@add_client_command(models_group, "rollback", format_model_name)
@click.argument("name")
def roll_back_name(client: Client, name: str) -> ModelNameDict:
    """Move NAME back to its previous model."""
    return client.roll_back_model_name(name)


@add_client_command(models_group, "unname")
@click.argument("name")
def delete_name(client: Client, name: str) -> None:
    """Delete NAME. Its model stays."""
    client.delete_model_name(name)
