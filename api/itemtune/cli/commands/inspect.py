"""The `inspect` command."""

from pathlib import Path
from typing import Any, cast

import click

from itemtune.cli import options
from itemtune.cli.output.console import print_result
from itemtune.cli.output.datasets import format_profile
from itemtune.client.responses import ProfileDict
from itemtune_trainer.importer.options import ImportOptions


@click.command("inspect")
@options.files_argument
@options.json_option
@options.side_option
@options.import_options
def inspect_files(files: tuple[Path, ...], side: Path | None, as_json: bool, **flags: Any) -> None:
    """Show what an import would read from FILE, without starting a service."""
    from itemtune_trainer.importer.pipeline import inspect_source

    import_options = ImportOptions(**options.pop_import_options(flags))
    profile = inspect_source(list(files), import_options, side=side)
    profile_dict = cast(ProfileDict, profile.model_dump(mode="json"))
    print_result(profile_dict, format_profile, as_json=as_json)
