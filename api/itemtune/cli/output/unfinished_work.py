"""The notice about unfinished imports, studies and trainings that a local scheduler resumes."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from itemtune.cli.output.console import print_status
from itemtune.cli.output.flags import format_connection_flags
from itemtune.client.responses import ModelDict

if TYPE_CHECKING:
    from itemtune import Client


def print_unfinished_work(client: Client, home: Path | None) -> None:
    """Print the unfinished work in the home directory, and how to stop it.

    Nothing is stopped here, because the work may belong to `itemtune serve` or another command.
    """
    home_flag = format_connection_flags(None, home)
    lines = list(_describe_unfinished_work(client, home_flag))
    if lines:
        print_status("Unfinished work in this home directory runs alongside this command:")
    for line in lines:
        print_status(f"  {line}")


def _describe_unfinished_work(client: Client, home_flag: str) -> Iterator[str]:
    for dataset in client.datasets():
        if dataset["state"] == "importing":
            yield f"The import of {dataset['name']}"
            yield f"  To cancel it: itemtune datasets delete {dataset['id']}{home_flag}"
    for state in ("running", "queued"):
        for study in client.studies(state=state):
            yield f"Study {study['id']} ({study['name']})"
            yield f"  To stop it: itemtune studies pause {study['id']}{home_flag}"
            yield f"  To finish it: itemtune studies resume {study['id']} --wait{home_flag}"
    models: list[ModelDict] = client.call("GET", "/models")
    for model in models:
        if model["state"] == "training":
            yield f"The training of model {model['id']}, from study {model['study']}"
            yield "  To cancel it: delete the model on the study's page, under `itemtune serve`"
