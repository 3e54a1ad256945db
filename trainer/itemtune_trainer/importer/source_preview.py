"""The first rows of a source, from which a user can choose the options of an import."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice, zip_longest
from pathlib import Path

import duckdb

from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.detection.text_sample import TextSample
from itemtune_trainer.importer.duckdb_connection import DuckDBConnection
from itemtune_trainer.importer.files.listing import list_input_files
from itemtune_trainer.importer.files.staging import (
    StagedFile,
    create_temporary_directory,
    stage_file,
)
from itemtune_trainer.importer.options import ImportOptions
from itemtune_trainer.importer.profile import SourcePreview
from itemtune_trainer.importer.readers.dispatch import open_tables

_MAX_ROW_COUNT = 8
_MAX_COLUMN_COUNT = 100
_MAX_CELL_LENGTH = 200


def preview_source(paths: Sequence[Path], options: ImportOptions) -> SourcePreview:
    """Return the first rows of the first file: as a table if possible, or else as lines."""
    with suppress(InputError), create_temporary_directory() as directory:
        file = stage_file(list_input_files(paths)[0], directory / "preview", options.encoding)
        with suppress(InputError, duckdb.Error):
            return _preview_table(file, directory, options)
        with suppress(InputError, duckdb.Error):  # the error may be that the header is uncertain
            preview = _preview_table(file, directory, options.model_copy(update={"header": "no"}))
            numbers = [str(index + 1) for index in range(len(preview.columns))]
            if len(numbers) > 1:
                return SourcePreview(columns=numbers, rows=preview.rows)
        if file.file_type == "text":
            lines = filter(str.strip, TextSample.from_file(file, options).lines)
            return _build_preview([], ([line] for line in lines))
    return SourcePreview()


def _preview_table(file: StagedFile, directory: Path, options: ImportOptions) -> SourcePreview:
    with DuckDBConnection(directory, [file.path], threads=1) as connection:
        columns = open_tables(connection, file, options)[0].columns
    rows = zip_longest(*(column.sample for column in columns))
    return _build_preview([column.name for column in columns], rows)


def _build_preview(names: Sequence[str], rows: Iterable[Sequence[str | None]]) -> SourcePreview:
    def truncate_row(cells: Sequence[str | None]) -> list[str]:
        return [(cell or "")[:_MAX_CELL_LENGTH] for cell in cells[:_MAX_COLUMN_COUNT]]

    return SourcePreview(
        columns=truncate_row(names), rows=list(map(truncate_row, islice(rows, _MAX_ROW_COUNT)))
    )
