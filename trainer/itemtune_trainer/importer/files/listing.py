"""Selects the files that an import reads, and determines their order."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path, PurePath

from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.files.delta_lake import (
    DELTA_LOG,
    build_table_error,
    list_delta_files,
)
from itemtune_trainer.importer.files.partitions import (
    get_partition_names,
    get_table_root,
    parse_partition_values,
)

# Documentation, and the marker files of Spark, Office and file managers.
_AUXILIARY_NAME = re.compile(
    r"(readme|licen[cs]e)(\..*)?|.*\.(md|crc)|thumbs\.db|\.ds_store|(~\$|\._|\.~).*"
    r"|_(success|(common_)?metadata|(started|committed)_.*)",
    re.IGNORECASE,
)
_UPLOAD_DIRECTORY_NAME = re.compile(r"itemtune-input-\d+")


def list_input_files(paths: Sequence[Path]) -> list[Path]:
    """Return the files to read: `paths` in their order, with each directory expanded."""
    files = []
    for path in paths:
        if path.is_dir():
            files += _list_directory_files(path)
        elif not _AUXILIARY_NAME.fullmatch(path.name):  # a shell's `logs/*` also matches these
            files.append(path)
    return files or list(paths)


def build_upload_name(index: int, file: Path) -> str:
    """Return a relative path that preserves a file's position, name and partition columns.

    Args:
        index: The position of the file in the upload.
        file: The local path of the file.
    """
    return "/".join([f"itemtune-input-{index}", *get_partition_names(file), file.name])


def list_uploaded_files(directory: Path) -> list[Path]:
    """Return the files uploaded to `directory`. Those from `build_upload_name` are not filtered."""
    files = [path for path in directory.rglob("*") if path.is_file()]
    is_preselected = all(
        _UPLOAD_DIRECTORY_NAME.fullmatch(entry.name) for entry in directory.iterdir()
    )
    if len(files) == 1 or is_preselected:
        return sorted(files, key=lambda path: _get_natural_key(str(path)))
    return _list_directory_files(directory)


def is_data_name(name: str) -> bool:
    """Return whether the directory entry `name` is read. `_day=1` is a partition, not hidden."""
    is_hidden = name.startswith((".", "~")) or (name.startswith("_") and "=" not in name)
    return not is_hidden and not _AUXILIARY_NAME.fullmatch(name)


def drop_link_duplicates[P: PurePath](files: Iterable[P], resolve: Callable[[P], P]) -> list[P]:
    """Return `files` without the duplicates that directory links, such as `latest`, cause.

    Args:
        files: The paths. Of a file's paths, the one most similar to its real path is kept.
        resolve: Returns the real path of a directory.
    """
    files = list(files)
    real_directories = {parent: resolve(parent) for parent in {file.parent for file in files}}

    def count_renamed_parts(file: P) -> int:
        names = reversed(file.parent.parts)
        real_names = reversed(real_directories[file.parent].parts)
        return sum(
            1 for name, real_name in zip(names, real_names, strict=False) if name != real_name
        )

    files_by_real_path: dict[P, P] = {}
    for file in sorted(files, key=count_renamed_parts):
        files_by_real_path.setdefault(real_directories[file.parent] / file.name, file)
    unique_files = set(files_by_real_path.values())
    return [file for file in files if file in unique_files]


def _list_directory_files(directory: Path) -> list[Path]:
    """Return the data files at any depth, in natural order or a Delta Lake table's write order."""
    try:
        files = drop_link_duplicates(_walk_directory(directory, frozenset()), Path.resolve)
    except OSError as error:
        name = Path(error.filename or directory).name
        raise InputError(f"{name} cannot be read: {error.strerror}. Check the path.") from None
    if not files:
        raise InputError(
            f"The directory {directory.name} has no events: it contains no data files."
        )
    return files


def _walk_directory(directory: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    real_directory = directory.resolve()
    if real_directory in ancestors:  # a link cycle
        return
    for table_root in (directory, get_table_root(directory)):
        if (table_root / DELTA_LOG).is_dir():
            table_files = _list_delta_table(table_root)
            yield from (file for file in table_files if file.is_relative_to(directory))
            return
        if (table_root / ".hoodie").is_dir() or any(table_root.glob("metadata/*.metadata.json")):
            reason = "is a Hudi or Iceberg table, which keeps deleted rows"
            raise build_table_error(table_root, reason)
    entries = [path for path in directory.iterdir() if is_data_name(path.name)]
    for path in sorted(entries, key=_get_entry_key):
        if path.is_dir():
            yield from _walk_directory(path, ancestors | {real_directory})
        elif path.stat().st_size and path.is_file():  # `stat` raises for a broken link
            yield path


def _list_delta_table(table_root: Path) -> list[Path]:
    files = list_delta_files(table_root)
    for file in files:
        if set(file.partition_columns) - set(parse_partition_values(file.path)):
            reason = "has partition values that are not in its directory names"
            raise build_table_error(table_root, reason)
    files.sort(key=lambda file: (file.modification_time, _get_natural_key(str(file.path))))
    return [file.path for file in files]


def _get_entry_key(entry: Path) -> tuple[str, str]:
    """Return a sort key that orders directory entries as their files' full paths are ordered."""
    return _get_natural_key(f"{entry.name}/" if entry.is_dir() else entry.name)


def _get_natural_key(name: str) -> tuple[str, str]:
    """Return a sort key that puts `part-2` before `part-10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name
