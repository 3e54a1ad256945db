"""The `studies` command group."""

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from itemtune.cli import options
from itemtune.cli.client_command import add_client_command
from itemtune.cli.connection import connect_to_service
from itemtune.cli.model_parameters import parameter_options
from itemtune.cli.output.console import print_result
from itemtune.cli.output.evaluations import format_comparison
from itemtune.cli.output.studies import (
    format_effects,
    format_report,
    format_studies,
    format_study,
    format_trial,
    format_trials,
)
from itemtune.cli.study_spec import BUDGET_NAMES, budget_options
from itemtune.cli.waiting import wait_for_report
from itemtune.client.output_directory import check_replaceable, read_json_object
from itemtune.client.request_building import omit_none
from itemtune.client.responses import (
    ComparedStudyDict,
    EffectsDict,
    ReportDict,
    StudyDict,
    TrialDict,
)

if TYPE_CHECKING:
    from itemtune import Client

_ROUTES_BY_SUFFIX = {
    ".csv": "files/trials.csv",
    ".parquet": "files/trials.parquet",
    ".log": "files/optuna.log",
    ".html": "report.html",
}
_REQUIRED_MANIFEST_FIELDS = {"study", "itemtune_version"}


@click.group("studies")
def studies_group() -> None:
    """List, inspect and manage studies."""


@add_client_command(studies_group, "list", format_studies)
@options.limit_option
@click.option("--state", help="List only studies in this state.")
@click.option("--owner", help="List only this user's studies.")
@click.option("--dataset", help="List only studies of this dataset.")
@click.option("--tag", help="List only studies with this tag.")
@click.option("--name", help="List only studies whose name contains this text.")
def list_studies(client: Client, limit: int, **filters: str | None) -> list[StudyDict]:
    """List studies, newest first."""
    return list(islice(client.studies(**filters), limit))


@add_client_command(studies_group, "show", format_study)
@options.id_argument
def show_study(client: Client, id: str) -> StudyDict:
    """Show a study's state and progress."""
    return client.study(id)


@add_client_command(studies_group, "report", format_report)
@options.id_argument
def show_report(client: Client, id: str) -> ReportDict:
    """Show a completed study's report."""
    return client.report(id)


@add_client_command(studies_group, "trials", format_trials)
@options.id_argument
@options.limit_option
@click.option(
    "--order",
    default="score",
    help="The sort key: score (the default), number, cpu_seconds, sample or a parameter.",
)
@click.option("--reverse", is_flag=True, help="Reverse the order.")
def list_trials(client: Client, id: str, limit: int, order: str, reverse: bool) -> list[TrialDict]:
    """List a study's trials, best first."""
    return list(islice(client.trials(id, order=order, reverse=reverse), limit))


@add_client_command(studies_group, "effects", format_effects)
@options.id_argument
def show_effects(client: Client, id: str) -> EffectsDict:
    """Show each parameter's effect on the objective."""
    return client.effects(id)


@add_client_command(studies_group, "compare", format_comparison)
@click.argument("ids", nargs=-1, required=True, metavar="ID ID...")
@click.option("--row", help="The row of each report.  [default: its winner]")
def compare_studies(
    client: Client, ids: tuple[str, ...], row: str | None
) -> list[ComparedStudyDict]:
    """Show studies side by side, paired with the first where they share their test pairs."""
    return client.compare_studies(ids, row)


@add_client_command(studies_group, "save")
@options.id_argument
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def save_study(client: Client, id: str, file: Path) -> None:
    """Save the trials (.csv, .parquet, or .log for Optuna) or the report (.html)."""
    suffix = file.suffix.lower()
    if suffix not in _ROUTES_BY_SUFFIX:
        raise click.UsageError(f"FILE must end in one of {', '.join(_ROUTES_BY_SUFFIX)}.")
    study_id = client.study(id)["id"]
    destinations = {_ROUTES_BY_SUFFIX[suffix]: file}
    if suffix == ".csv":  # The other formats embed the manifest.
        manifest_path = file.with_suffix(".manifest.json")
        is_study_manifest = _REQUIRED_MANIFEST_FIELDS.issubset(read_json_object(manifest_path))
        if not is_study_manifest:
            check_replaceable(file.parent, [manifest_path.name], managed_names=())
        destinations["files/manifest.json"] = manifest_path
    for route, destination in destinations.items():
        client.download(f"/studies/{study_id}/{route}", destination)


@add_client_command(studies_group, "change", format_study)
@options.id_argument
@budget_options
@click.option("--name", help="The study's name.")
@click.option("--tag", "tags", multiple=True, help="Replace the tags. Repeat for several.")
@click.option("--priority", type=int, help="The priority among the owner's studies.")
@click.option("--max-cores", type=int, help="The maximum number of cores that the study uses.")
def change_study(client: Client, id: str, tags: tuple[str, ...], **flags: Any) -> StudyDict:
    """Change a study's budgets, name, tags, priority or core limit."""
    budgets = options.pop_provided_flags(flags, *BUDGET_NAMES)
    changes = omit_none(flags)
    if tags:
        changes["tags"] = tags
    return client.change(id, search=budgets, **changes)


@add_client_command(studies_group, "enqueue", format_trial)
@options.id_argument
@parameter_options
def enqueue_trial(client: Client, id: str, **params: float | str | None) -> TrialDict:
    """Add a trial with the provided parameter values."""
    return client.enqueue(id, **omit_none(params))


@add_client_command(studies_group, "pause", format_study)
@options.id_argument
def pause_study(client: Client, id: str) -> StudyDict:
    """Stop starting a study's trials."""
    return client.pause(id)


@studies_group.command("resume")
@options.id_argument
@click.option("--wait", is_flag=True, help="Wait for the report, and print it.")
@options.json_option
@options.connection_options
def resume_study(id: str, wait: bool, as_json: bool, **connection_flags: Any) -> None:
    """Resume a paused study."""
    with connect_to_service(**connection_flags, needs_scheduler=wait) as client:
        study = client.resume(id)
        if wait:
            report = wait_for_report(client, study)
            print_result(report, format_report, as_json=as_json)
        else:
            print_result(study, format_study, as_json=as_json)


@add_client_command(studies_group, "cancel", format_study)
@options.id_argument
def cancel_study(client: Client, id: str) -> StudyDict:
    """Stop a study permanently."""
    return client.cancel(id)


@add_client_command(studies_group, "retry", format_study)
@options.id_argument
def retry_failed_trials(client: Client, id: str) -> StudyDict:
    """Run a study's failed trials again."""
    return client.retry(id)


@add_client_command(studies_group, "clone", format_study)
@options.id_argument
def clone_study(client: Client, id: str) -> StudyDict:
    """Start a new study with the same spec."""
    return client.clone(id)


@add_client_command(studies_group, "delete")
@options.id_argument
def delete_study(client: Client, id: str) -> None:
    """Delete a study with its trials and its report."""
    client.delete_study(id)
