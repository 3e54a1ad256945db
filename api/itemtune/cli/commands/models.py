"""The `export` and `train` commands."""

from pathlib import Path
from typing import Any

import click

from itemtune.cli import options
from itemtune.cli.connection import connect_to_service
from itemtune.cli.export_plan import DEFAULT_TOP_K, plan_export, run_export
from itemtune.cli.inherited_options import inherit_import_options
from itemtune.cli.model_parameters import needs_side_information
from itemtune.cli.output.console import print_result
from itemtune.cli.output.datasets import print_import_summary
from itemtune.cli.output.models import format_model
from itemtune_trainer.models.export.files import FORMATS

# The names of these options' values are the names of the parameters of `plan_export`.
_export_options = options.combine_options(
    click.option(
        "--to",
        "output_directory",
        type=options.DIRECTORY,
        required=True,
        help="The output directory.",
    ),
    click.option(
        "--row",
        "row_name",
        help="A row of the report.  [default: hybrid if it beats best, else best]",
    ),
    click.option(
        "--as",
        "formats",
        type=click.Choice(list(FORMATS)),
        multiple=True,
        help="An export format. Repeat for several.  [default: parquet]",
    ),
    click.option("--top-k", type=int, help=f"K of the top-K table.  [default: {DEFAULT_TOP_K}]"),
)


@click.command("export")
@click.argument("study_id", metavar="STUDY")
@_export_options
@options.json_option
@options.connection_options
def export_model(study_id: str, as_json: bool, **flags: Any) -> None:
    """Train a study's best model on all of its data, and save it."""
    with connect_to_service(**options.pop_connection_flags(flags)) as client:
        plan = plan_export(client, study_id, **flags)
        model = run_export(client, plan)
        print_result(model, format_model, as_json=as_json)


@click.command("train")
@options.files_argument
@click.option("--from", "study_id", required=True, help="The study whose parameters to use.")
@click.option("--no-inherit", is_flag=True, help="Ignore the study's import options.")
@_export_options
@options.json_option
@options.connection_options
@options.side_option
@options.import_options
def train_model(
    files: tuple[Path, ...],
    study_id: str,
    side: Path | None,
    no_inherit: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Train on new data with a study's best parameters, without a search.

    FILE is read with the study's import options, except its period and sample. Flags override them.
    """
    import_options = options.pop_import_options(flags)
    with connect_to_service(**options.pop_connection_flags(flags)) as client:
        plan = plan_export(client, study_id, **flags)
        if not no_inherit:
            import_options = inherit_import_options(
                client,
                study_id,
                import_options,
                has_side_file=side is not None,
                needs_side_information=needs_side_information(plan.params),
            )
        dataset = client.upload(files, side=side, **import_options)
        print_import_summary(dataset)
        model = run_export(client, plan, dataset["id"])
        print_result(model, format_model, as_json=as_json)
