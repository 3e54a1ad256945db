"""The files of a new dataset, by their paths in the store's upload directory."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import BinaryIO, NamedTuple

from itemtune_service.schemas.requests import PathImport
from itemtune_trainer.errors import FieldError, InputError
from itemtune_workers.storage.import_sources import (
    LISTING_FILE_NAME,
    find_sources,
    serialize_listing,
)
from itemtune_workers.storage.keys import EVENTS_DIRECTORY, SIDE_DIRECTORY
from itemtune_workers.storage.store import PROGRESS_FILE_NAME, Store, StoredFile

MAX_DIRECTORY_DEPTH = 12
MAX_NAME_BYTES = 255

type UploadContents = dict[PurePosixPath, BinaryIO | Path]


class Upload(NamedTuple):
    name: str
    """It may contain directories, as Hive partitions do."""
    content: BinaryIO


def collect_uploaded_files(files: Sequence[Upload], side: Upload | None) -> UploadContents:
    contents: UploadContents = {
        EVENTS_DIRECTORY / sanitize_name(file.name): file.content for file in files
    }
    directories = {directory for path in contents for directory in path.parents}
    if len(contents) < len(files) or directories & contents.keys():
        raise FieldError("file", "two files have the same name; rename one")
    if side:
        contents[PurePosixPath(SIDE_DIRECTORY, sanitize_name(side.name).name)] = side.content
    return contents


def collect_source_listing(
    request: PathImport, store: Store, allowed_prefixes: Sequence[str]
) -> UploadContents:
    """Return only a listing of the files. A worker reads them from their location."""

    def find_files(field: str, location: str) -> dict[PurePosixPath, StoredFile]:
        try:
            files = find_sources(store, location, allowed_prefixes)
        except InputError as error:
            raise FieldError(field, error.template) from None
        return {sanitize_name(name): file for name, file in files.items()}

    sources = {EVENTS_DIRECTORY / p: file for p, file in find_files("path", request.path).items()}
    if request.side:
        side_files = find_files("side", request.side)
        if len(side_files) > 1:
            raise FieldError("side", "it must be one file")
        sources |= {SIDE_DIRECTORY / path: file for path, file in side_files.items()}
    return {PurePosixPath(LISTING_FILE_NAME): BytesIO(serialize_listing(sources))}


def collect_stored_files(upload_directory: Path) -> UploadContents:
    """Return the contents that an earlier upload was stored from."""
    return {
        PurePosixPath(path.relative_to(upload_directory)): path
        for path in upload_directory.rglob("*")
        if path.is_file() and path != upload_directory / PROGRESS_FILE_NAME
    }


@contextmanager
def open_content(content: BinaryIO | Path) -> Iterator[BinaryIO]:
    """Yield a stream at its start. Paths are opened one at a time, as there may be a thousand."""
    if isinstance(content, Path):
        with content.open("rb") as stream:
            yield stream
    else:
        content.seek(0)
        yield content


def hash_content(content: BinaryIO | Path) -> str:
    """Return the SHA-256 of a file."""
    with open_content(content) as stream:
        digest = hashlib.file_digest(stream, "sha256")  # type: ignore[call-overload]
    return str(digest.hexdigest())


def sanitize_name(name: str) -> PurePosixPath:
    """Return `name` as a relative path that cannot leave the upload directory."""
    parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".", "..")]
    has_long_part = any(len(part.encode()) > MAX_NAME_BYTES for part in parts)
    if "\0" in name or len(parts) > MAX_DIRECTORY_DEPTH or has_long_part:
        raise FieldError("file", f"{name!r:.80} is not a valid file name; rename the file")
    return PurePosixPath(*parts or ["upload"])
