"""The `paper` command, which runs the experiments of "Hyperparameters Matter" on any data."""

import hashlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from itemtune.cli import options
from itemtune.cli.connection import connect_to_service
from itemtune.cli.output.console import print_status
from itemtune.cli.output.datasets import print_import_summary
from itemtune.cli.paper_directory import FIGURE_FORMATS, PAPER_FILE_NAMES, get_paper_directory
from itemtune.cli.study_spec import BUDGET_NAMES, pop_study_spec, spec_options
from itemtune.cli.waiting import wait_for_report
from itemtune.client.responses import ReportDict, StudyDict

if TYPE_CHECKING:
    from itemtune import Client

_SPEC_DEFAULTS = {"search": {"method": "grid"}, "protocol": {"preset": "paper"}}


@click.command("paper")
@options.files_argument
@click.option(
    "--to", "output_path", type=options.DIRECTORY, default="paper", help="The output directory."
)
@click.option("--full", is_flag=True, help="Also vary dim, negatives and the learning rate.")
@spec_options
@options.connection_options
@options.side_option
@options.import_options
def reproduce_paper(
    files: tuple[Path, ...], side: Path | None, output_path: Path, full: bool, **flags: Any
) -> None:
    """Generate the paper's tables and figures for FILE.

    Run it again to resume after an interruption, or with a higher budget. No trial is repeated.
    """
    from itemtune_service.reports.paper_tables import write_paper_tables
    from itemtune_service.schemas.report import Report
    from itemtune_trainer.models.sgns.spaces import build_paper_tables_space

    import_options = options.pop_import_options(flags)
    spec = pop_study_spec(flags, _SPEC_DEFAULTS)
    output_directory = get_paper_directory(output_path)
    output_directory.check_writable(PAPER_FILE_NAMES)

    with connect_to_service(**options.pop_connection_flags(flags)) as client:
        dataset = client.upload(files, side=side, **import_options)
        print_import_summary(dataset)
        profile = dataset["profile"]
        has_side_information = profile is not None and profile["side_values"] > 0
        spec.setdefault("space", build_paper_tables_space(full, has_side=has_side_information))
        spec["dataset"] = dataset["id"]
        study = _create_or_resume_study(client, spec)
        report = wait_for_report(client, study)

        with output_directory.replace_files() as staging_directory:
            markdown = write_paper_tables(
                Report.model_validate(report), dataset["name"], staging_directory
            )
            click.echo(markdown)
            _download_figures(client, study, report, staging_directory)
        print_status(f"The tables and figures are in {output_path}.")


def _create_or_resume_study(client: Client, spec: dict[str, Any]) -> StudyDict:
    """Resume the user's study that differs from `spec` at most in its budgets, or create one."""
    tag = _build_study_tag(spec)
    user_name = client.call("GET", "/me")["name"]
    for study in client.studies(tag=tag, owner=user_name):
        if study["state"] not in ("cancelled", "failed"):
            budgets = {name: spec["search"].get(name) for name in BUDGET_NAMES}
            updated_study = client.change(study["id"], search=budgets)
            if updated_study["state"] == "paused":
                return client.resume(study["id"])
            return updated_study
    return client.create_study(spec | {"tags": [*spec.get("tags", []), tag]})


def _build_study_tag(spec: dict[str, Any]) -> str:
    """Return a tag with a digest of `spec`, excluding its budgets."""
    search = {name: value for name, value in spec["search"].items() if name not in BUDGET_NAMES}
    canonical_json = json.dumps(spec | {"search": search}, sort_keys=True)
    digest = hashlib.sha256(canonical_json.encode()).hexdigest()
    return f"paper-{digest[:12]}"


def _download_figures(
    client: Client, study: StudyDict, report: ReportDict, directory: Path
) -> None:
    for suffix in FIGURE_FORMATS:
        counts_path = f"/datasets/{study['dataset']}/counts.{suffix}"
        client.download(counts_path, directory / f"figure1.{suffix}")
        if "fully_optimised" in report["rows"]:
            effects_path = f"/studies/{study['id']}/effects.{suffix}"
            client.download(
                effects_path, directory / f"figure2.{suffix}", parameter="ns_exponent", model="sgns"
            )
