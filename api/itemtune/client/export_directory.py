"""The file names of a model export, and the detection of an earlier export's files."""

from collections.abc import Iterable
from pathlib import Path
from typing import get_args

from itemtune.client.output_directory import (
    OutputDirectory,
    find_unmodified_files,
    read_json_object,
)
from itemtune_trainer.errors import InputError
from itemtune_trainer.models.export.files import FORMATS, MANIFEST, SAVED_MODEL, ModelFile

_REQUIRED_MANIFEST_FIELDS = {"format_version", "itemtune_version", "kernel_version", "params"}


def get_export_directory(path: Path) -> OutputDirectory:
    return OutputDirectory(path, MANIFEST, _find_exported_files)


def list_export_file_names(
    formats: Iterable[str] = (), *, has_vectors: bool = True, has_top_k: bool = False
) -> list[str]:
    """Return the names of the files that an export writes.

    Args:
        formats: The requested formats. If it is empty, the model's vectors and top-K table are
            exported as Parquet.
        has_vectors: Whether the model has vectors.
        has_top_k: Whether the model has a top-K table.

    Raises:
        InputError: A format is unknown.
    """
    selected_formats = list(formats)
    if not selected_formats:
        if has_vectors:
            selected_formats.append("parquet")
        if has_top_k:
            selected_formats.append("top-k")

    file_names: list[str] = []
    for format_name in dict.fromkeys(selected_formats):
        if format_name not in FORMATS:
            raise InputError(f"Unknown format {format_name!r}; choose from {', '.join(FORMATS)}.")
        file_names.extend(FORMATS[format_name])
    return [*file_names, SAVED_MODEL, MANIFEST]


def _find_exported_files(directory: Path) -> set[str]:
    manifest = read_json_object(directory / MANIFEST)
    if not _REQUIRED_MANIFEST_FIELDS.issubset(manifest):
        return set()
    if "files" in manifest:
        return {MANIFEST} | find_unmodified_files(directory, manifest["files"], get_args(ModelFile))

    # A manifest has no `files` if version 0.1.0 wrote it, or if it was downloaded separately.
    from itemtune_trainer.models.export.provenance import (
        find_model_files,  # Numba is slow to import.
    )

    return {MANIFEST} | find_model_files(directory, manifest)
