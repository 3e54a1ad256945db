"""The `tune` command, which imports data, runs a study and prints its report."""

from pathlib import Path
from typing import Any

import click

from itemtune.cli import options
from itemtune.cli.connection import connect_to_service
from itemtune.cli.export_plan import plan_export, run_export
from itemtune.cli.output.console import print_result
from itemtune.cli.output.datasets import print_import_summary
from itemtune.cli.output.studies import format_report, format_study_id
from itemtune.cli.study_spec import pop_study_spec, spec_options
from itemtune.cli.waiting import wait_for_report
from itemtune.client.export_directory import get_export_directory, list_export_file_names


@click.command("tune")
@options.files_argument
@spec_options
@click.option(
    "--export",
    "export_directory",
    type=options.DIRECTORY,
    help="Also export the hybrid, or the tuned model if that is better, to this directory.",
)
@click.option("--detach", is_flag=True, help="Print the study's id and exit without waiting.")
@options.json_option
@options.connection_options
@options.side_option
@options.import_options
def tune_model(
    files: tuple[Path, ...],
    side: Path | None,
    export_directory: Path | None,
    detach: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Import FILE, search for the best parameters, and print the report."""
    import_options = options.pop_import_options(flags)
    spec = pop_study_spec(flags)
    if detach and (export_directory or not flags["url"]):
        raise click.UsageError(
            "--detach needs a running service (--url), and cannot be combined with --export."
        )
    if export_directory:
        get_export_directory(export_directory).check_writable(list_export_file_names())

    with connect_to_service(**options.pop_connection_flags(flags)) as client:
        dataset = client.upload(files, side=side, **import_options)
        print_import_summary(dataset)
        study = client.create_study(spec | {"dataset": dataset["id"]})
        if detach:
            print_result(study, format_study_id, as_json=as_json)
            return
        report = wait_for_report(client, study)
        print_result(report, format_report, as_json=as_json)
        if export_directory:
            plan = plan_export(client, study["id"], export_directory)
            run_export(client, plan)
