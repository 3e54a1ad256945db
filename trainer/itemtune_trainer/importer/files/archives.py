"""Extracts the only data file of a ZIP archive."""

import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.files.listing import is_data_name
from itemtune_trainer.importer.files.validation import build_corrupt_file_error, check_expansion

_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}  # Office Open XML and OpenDocument
_MAX_LISTED_MEMBERS = 5


def is_workbook(path: Path, file_name: str) -> bool:
    """Return whether the ZIP file `path`, called `file_name` in errors, is a workbook."""
    with _open_archive(path, file_name) as archive:
        return not _WORKBOOK_MEMBERS.isdisjoint(archive.namelist())


def extract_data_file(path: Path, output_path: Path) -> None:
    """Write the only data file of the ZIP archive `path` to `output_path`."""
    with _open_archive(path, path.name) as archive:
        member = _select_member(archive, path.name)
        # `zipfile` reads no more than the declared size.
        check_expansion(path.name, path.stat().st_size, member.file_size)
        with archive.open(member) as input_file, output_path.open("wb") as output_file:
            shutil.copyfileobj(input_file, output_file)


@contextmanager
def _open_archive(path: Path, file_name: str) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except zipfile.BadZipFile, zlib.error, EOFError:
        raise build_corrupt_file_error(file_name, "ZIP or Excel") from None
    except RuntimeError:  # which includes NotImplementedError
        raise InputError(
            f"{file_name} is an encrypted archive, or has an unusual compression. Extract it first."
        ) from None


def _select_member(archive: zipfile.ZipFile, file_name: str) -> zipfile.ZipInfo:
    members = [
        member
        for member in archive.infolist()
        if member.file_size and all(map(is_data_name, PurePosixPath(member.filename).parts))
    ]
    if not members:
        raise InputError(f"{file_name} has no events: the archive contains no data files.")
    if len(members) > 1:
        names = ", ".join(repr(member.filename) for member in members[:_MAX_LISTED_MEMBERS])
        raise InputError(
            f"{file_name} is an archive of {len(members):,} files, such as {names}. Extract it, "
            "and import the file or the directory of the events."
        )
    return members[0]
