"""The import options that `train --from` inherits from its study."""

from http import HTTPStatus
from typing import TYPE_CHECKING, Any

from itemtune.cli.output.console import print_status
from itemtune.cli.output.flags import spell_as_flag
from itemtune.errors import ServiceError
from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.options import SUBSET_OPTIONS
from itemtune_trainer.importer.profile import SIDE_FILE_REASON

if TYPE_CHECKING:
    from itemtune import Client


def inherit_import_options(
    client: Client,
    study_id: str,
    overrides: dict[str, Any],
    *,
    has_side_file: bool,
    needs_side_information: bool,
) -> dict[str, Any]:
    """Return the study's import options updated with `overrides`, and print the inherited ones.

    Raises:
        InputError: The model needs side information, and the new data has no source of it.
    """
    study = client.study(study_id)
    excluded_names = SUBSET_OPTIONS | overrides.keys()
    inherited = {
        name: value for name, value in study["import_options"].items() if name not in excluded_names
    }
    if not has_side_file and "side_column" not in overrides:
        # A `side_column` that named a column of a side file must not be applied to the log.
        if not needs_side_information:
            inherited.pop("side_column", None)
        elif "side_column" not in inherited or not _is_side_column_in_log(client, study["dataset"]):
            raise InputError(
                f"The parameters from study {study_id} need side information. Pass --side FILE, "
                "or --side-column if the log has such a column."
            )
    if inherited:
        flags = " ".join(spell_as_flag(name, str(value)) for name, value in inherited.items())
        print_status(f"Import options from study {study_id}: {flags}")
    return inherited | overrides


def _is_side_column_in_log(client: Client, dataset_id: str) -> bool:
    try:
        profile = client.dataset(dataset_id)["profile"]
    except ServiceError as error:
        if error.status != HTTPStatus.NOT_FOUND:
            raise
        return False  # The dataset was deleted, so the column's source is unknown.
    if profile is None:
        return False
    return not profile["columns"]["side"]["why"].startswith(SIDE_FILE_REASON)
