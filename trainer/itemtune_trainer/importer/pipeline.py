"""The importer's entry points, which stage, read, prepare and profile a source.

DuckDB is imported only when a table is read, so that session files load without that delay.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from itemtune_trainer.data.arrays import to_arrow, to_numpy
from itemtune_trainer.data.corpus import Corpus, Shard
from itemtune_trainer.data.dataset_files import DatasetWriter
from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.detection.format_detection import detect_session_separator
from itemtune_trainer.importer.files.listing import list_input_files
from itemtune_trainer.importer.files.staging import (
    StagedFile,
    create_temporary_directory,
    stage_file,
)
from itemtune_trainer.importer.options import ImportOptions
from itemtune_trainer.importer.profile import ImportMetadata, Profile
from itemtune_trainer.importer.sharding.preparation import prepare_shards
from itemtune_trainer.importer.sharding.profiler import Profiler
from itemtune_trainer.importer.sharding.session_lines import SessionLineReader
from itemtune_trainer.importer.sharding.shards import ProgressCallback, ShardReader

DEFAULT_OPTIONS = ImportOptions()

# The fractions of an import that are complete after each of its first two stages.
_PROGRESS_AFTER_STAGING = 0.1
_PROGRESS_AFTER_LOADING = 0.4


class Frame(Protocol):
    """A pandas or Polars data frame, or an Arrow table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


type ImportSource = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | Frame

type _SideValueReader = Callable[[pa.Table], pa.Table]
"""Takes the log's item table, and returns a table with the columns `id` and `side`."""


def import_dataset(
    source: ImportSource,
    output_directory: Path,
    options: ImportOptions = DEFAULT_OPTIONS,
    *,
    side: Path | None = None,
    threads: int | None = None,
    on_progress: ProgressCallback | None = None,
) -> Profile:
    """Import `source` as a stored dataset, and return its profile.

    Args:
        source: A file, a directory, a sequence of these, or a data frame.
        output_directory: An empty directory. It stays empty if the import fails.
        options: The import options.
        side: A file of items and their side information.
        threads: The number of DuckDB threads, or None for one per core.
        on_progress: Called with the completed fraction, from 0 to 1.

    Raises:
        InputError: The source is invalid or ambiguous.
    """
    writer = DatasetWriter(output_directory)
    try:
        items, profile = _run_import(source, options, side, writer.add_shard, threads, on_progress)
        writer.write_metadata(items, has_dates=profile.has_dates)
    except BaseException:
        writer.delete_files()
        raise
    return profile


def inspect_source(
    source: ImportSource, options: ImportOptions = DEFAULT_OPTIONS, *, side: Path | None = None
) -> Profile:
    """Return the profile that importing `source` would produce, without storing a dataset.

    Args:
        source: A file, a directory, a sequence of these, or a data frame.
        options: The import options.
        side: A file of items and their side information.
    """
    _, profile = _run_import(source, options, side, on_shard=lambda shard: None)
    return profile


def read_corpus(
    source: ImportSource,
    options: ImportOptions = DEFAULT_OPTIONS,
    *,
    side: Path | None = None,
    on_profile: Callable[[Profile], None] | None = None,
) -> Corpus:
    """Return the sessions of `source` as an in-memory corpus.

    Args:
        source: A file, a directory, a sequence of these, or a data frame.
        options: The import options.
        side: A file of items and their side information.
        on_profile: Called once with the profile.
    """
    shards: list[Shard] = []
    items, profile = _run_import(source, options, side, on_shard=shards.append)
    if on_profile:
        on_profile(profile)
    return Corpus(items, tuple(shards), profile.has_dates)


def _run_import(
    source: ImportSource,
    options: ImportOptions,
    side_path: Path | None,
    on_shard: Callable[[Shard], None],
    threads: int | None = None,
    on_progress: ProgressCallback | None = None,
) -> tuple[pa.Table, Profile]:
    """Pass each prepared shard to `on_shard`, and return the item table and the profile."""
    report_progress = on_progress or (lambda fraction: None)

    def report_shard_progress(fraction: float) -> None:
        report_progress(_PROGRESS_AFTER_LOADING + (1 - _PROGRESS_AFTER_LOADING) * fraction)

    metadata = ImportMetadata()
    profiler = Profiler()
    readers = _open_readers(source, options, side_path, metadata, threads, report_progress)
    with readers as (shard_reader, read_side_values):
        for shard in prepare_shards(shard_reader, options, metadata, report_shard_progress):
            on_shard(profiler.add_shard(shard))
        if not profiler.event_count:
            raise metadata.build_no_events_error()
        side_values = read_side_values(shard_reader.items) if read_side_values else None

    items = profiler.select_items(shard_reader.items)
    _note_equivalent_ids(items["id"], metadata)
    if side_values is not None:
        items = _join_side_values(items, side_values)
    return items, profiler.build_profile(items, metadata)


@contextmanager
def _open_readers(
    source: ImportSource,
    options: ImportOptions,
    side_path: Path | None,
    metadata: ImportMetadata,
    threads: int | None,
    report_progress: ProgressCallback,
) -> Iterator[tuple[ShardReader, _SideValueReader | None]]:
    """Yield the readers of the log and of the side file, and delete temporary files on exit."""
    with ExitStack() as stack:
        temporary_directory = stack.enter_context(create_temporary_directory())
        files = _stage_source(source, temporary_directory, options.encoding)
        readable_paths = [file.path for file in files]
        side_file = None
        log_options = options
        if side_path:
            side_file = stage_file(Path(side_path), temporary_directory / "side", options.encoding)
            readable_paths.append(side_file.path)
            log_options = options.model_copy(update={"side_column": None})
        encodings = {file.encoding for file in files if file.encoding}
        metadata.encoding = ", ".join(sorted(encodings)) or None
        report_progress(_PROGRESS_AFTER_STAGING)

        shard_reader: ShardReader | None = None
        if separator := detect_session_separator(files, log_options):
            metadata.format = "lines of sessions"
            shard_reader = SessionLineReader(files, separator, options, metadata)
            if side_file is None:
                yield shard_reader, None
                return

        from itemtune_trainer.importer.duckdb_connection import DuckDBConnection
        from itemtune_trainer.importer.loading.side_information import (
            open_side_table,
            read_side_values,
        )
        from itemtune_trainer.importer.readers.columnar import open_frame
        from itemtune_trainer.importer.readers.dispatch import open_tables
        from itemtune_trainer.importer.sharding.event_log import EventLogReader

        connection = DuckDBConnection(temporary_directory, readable_paths, threads)
        stack.enter_context(connection)
        side_reader = None
        if side_file:
            side_table = open_side_table(connection, side_file, options)
            side_reader = partial(read_side_values, connection, side_table, options, metadata)
        if shard_reader is None:
            tables = [table for file in files for table in open_tables(connection, file, options)]
            if not tables:
                tables = [open_frame(connection, source)]
            metadata.format = ", ".join(dict.fromkeys(table.format_name for table in tables))
            shard_reader = EventLogReader(connection, tables, log_options, metadata)
        report_progress(_PROGRESS_AFTER_LOADING)
        yield shard_reader, side_reader


def _stage_source(
    source: ImportSource, temporary_directory: Path, encoding: str | None
) -> list[StagedFile]:
    """Return the non-blank files of `source`, or the first file if all of them are blank."""
    files = [
        stage_file(path, temporary_directory / str(index), encoding)
        for index, path in enumerate(_list_source_files(source))
    ]
    return [file for file in files if not file.is_blank] or files[:1]


def _list_source_files(source: ImportSource) -> list[Path]:
    """Return the files of `source`. The list is empty for a data frame."""
    if hasattr(source, "__arrow_c_stream__"):
        return []
    paths = [source] if isinstance(source, str | os.PathLike) else source
    if not (
        isinstance(paths, Sequence)
        and paths
        and all(isinstance(path, str | os.PathLike) for path in paths)
    ):
        raise InputError(
            "The data must be a path, a list of paths, a data frame or an Arrow table."
        )
    return list_input_files([Path(path) for path in paths])


def _note_equivalent_ids(item_ids: pa.ChunkedArray, metadata: ImportMetadata) -> None:
    """Add a note if two ids look the same, because they differ only in Unicode normalization."""
    ids = item_ids.filter(pc.invert(pc.string_is_ascii(item_ids)))
    counts = pc.value_counts(pc.utf8_normalize(ids, "NFD"))
    is_duplicate = to_numpy(counts.field("counts")) > 1
    duplicates = counts.field("values").take(to_arrow(np.flatnonzero(is_duplicate)))
    if len(duplicates):
        metadata.add_note(
            f"Ids are kept as written, although {len(duplicates):,} of them, such as "
            f"{duplicates[0].as_py()[:60]!r}, also occur in another Unicode normalization form."
        )


def _join_side_values(items: pa.Table, side_values: pa.Table) -> pa.Table:
    """Return `items` with the column `side`, which is null for items without a value."""
    side_column = side_values["side"].take(pc.index_in(items["id"], side_values["id"]))
    if side_column.null_count == len(items):
        example_id = items["id"][0].as_py()
        raise InputError(
            f"The side file has a value for none of the items, such as {example_id!r}. "
            "Its item column must contain the same ids as the events."
        )
    return items.append_column("side", side_column)
