"""Validation and execution of a model export, for `export`, `train` and `tune --export`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from itemtune.cli.output.console import print_status
from itemtune.client.export_directory import get_export_directory, list_export_file_names
from itemtune.client.responses import ModelDict, ParameterValue
from itemtune_trainer.errors import InputError

if TYPE_CHECKING:
    from itemtune import Client

DEFAULT_TOP_K = 10


@dataclass(frozen=True)
class ExportPlan:
    """An export whose report row and output directory have been validated."""

    study_id: str
    row_name: str
    params: dict[str, ParameterValue]
    top_k: int
    formats: Sequence[str]
    output_directory: Path


def plan_export(
    client: Client,
    study_id: str,
    output_directory: Path,
    row_name: str | None = None,
    formats: Sequence[str] = (),
    top_k: int | None = None,
) -> ExportPlan:
    """Validate an export before any training starts. The report selects the default row.

    Raises:
        InputError: The report has no row `row_name`, or the files cannot be written.
    """
    report = client.report(study_id)
    rows, row_name = report["rows"], row_name or report.get("default_export", "best")
    if row_name not in rows:
        raise InputError(f"row: the report's rows are {', '.join(rows)}")
    params = rows[row_name]["params"]
    if (has_vectors := rows[row_name].get("has_vectors")) is None:
        has_vectors = bool(params)  # In 0.1.0, only a counting baseline had no vectors.
    if not top_k:
        requests_top_k = any(format_name.startswith("top-k") for format_name in formats)
        top_k = DEFAULT_TOP_K if requests_top_k or not has_vectors else 0
    file_names = list_export_file_names(formats, has_vectors=has_vectors, has_top_k=top_k > 0)
    get_export_directory(output_directory).check_writable(file_names)
    return ExportPlan(study_id, row_name, params, top_k, formats, output_directory)


def run_export(client: Client, plan: ExportPlan, dataset_id: str | None = None) -> ModelDict:
    """Train the model on `dataset_id` (by default, the study's dataset), and download its files."""
    print_status(f"Training the row {plan.row_name} on all of the data.")
    model = client.train(plan.study_id, row=plan.row_name, dataset=dataset_id, top_k=plan.top_k)
    paths = client.export(model["id"], plan.output_directory, plan.formats)
    file_names = ", ".join(path.name for path in paths)
    print_status(f"Wrote {file_names} to {plan.output_directory}.")
    for note in model["manifest"].get("notes", []) if model["manifest"] else []:
        print_status(f"Note: {note}")
    return model
