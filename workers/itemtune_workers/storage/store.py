"""The interface of the store, and its implementation in a directory."""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple, override

from itemtune_trainer.atomic_files import create_directories, get_temporary_prefix, write_atomically

PROGRESS_FILE_NAME = "note"
"""This name is part of the stored layout, so it must not change."""

type LinkCheck = Callable[[str], object]
"""Called with each linked directory before it is listed. It raises to reject the link."""


class StoreError(OSError):
    """The store is unreachable, or denies access."""


class StoredFile(NamedTuple):
    """A file's path or URL, its size in bytes, and its modification time as a Unix timestamp."""

    location: str
    size: int
    modified_time: float


class Store(ABC):
    """The storage of uploads, datasets, checkpoints and models.

    An *entry* is a directory that is written once. Its *key* is a relative path from `keys.py`.
    A *location* is an absolute path or a URL in the store's file system, and can be outside the
    store. An implementation must be picklable, since it is sent to the workers with each job,
    and raises `StoreError` while it is unavailable.
    """

    @abstractmethod
    def create_entry(self, key: str, *, durable: bool = True) -> AbstractContextManager[Path]:
        """Yield an empty local directory, which is published atomically if no error is raised.

        Args:
            key: The entry's key. If the entry exists, it is kept.
            durable: Whether the files must be complete after a crash of the machine.
        """

    @abstractmethod
    def fetch_entry(self, key: str) -> Path:
        """Return a local directory with an entry's files.

        Open the files before this thread fetches another entry, which may evict them.

        Args:
            key: The entry's key.

        Raises:
            FileNotFoundError: The entry does not exist.
        """

    @abstractmethod
    def delete_entry(self, key: str) -> None:
        """Delete an entry if it exists, including the partial files of a killed writer.

        Args:
            key: The entry's key, or a parent directory of several keys.
        """

    @abstractmethod
    def write_progress(self, key: str, text: str) -> None:
        """Record a worker's progress for the service to read, on a best-effort basis.

        Args:
            key: The key of the entry that the worker is processing.
            text: The new value, which replaces the previous one.
        """

    @abstractmethod
    def read_progress(self, key: str) -> str:
        """Return the text that `write_progress` last recorded for `key`, or an empty string."""

    @abstractmethod
    def get_location(self, key: str) -> str:
        """Return the location of `key`, whether or not the entry exists."""

    @abstractmethod
    def resolve_location(self, location: str) -> str:
        """Return the canonical form of `location`, or "" if it is invalid in this file system."""

    @abstractmethod
    def list_files(self, location: str, check_link: LinkCheck | None = None) -> list[StoredFile]:
        """Return the file at `location`, or all files below it.

        Args:
            location: A result of `resolve_location` or `get_location`.
            check_link: Called with each symbolic link to a directory before it is followed.
        """

    @abstractmethod
    def download_file(self, location: str, target: Path) -> None:
        """Make a file readable locally, as a copy or a link.

        Args:
            location: The location of a file from `list_files`.
            target: The local path to create, in an existing directory.
        """

    def evict_oldest(self, prefix: str, max_bytes: int) -> None:
        """Delete the oldest entries with keys `prefix/*/*` until the rest fit in `max_bytes`."""
        root = self.get_location(prefix)
        files = self.list_files(root)
        excess_bytes = sum(file.size for file in files) - max_bytes
        for file in sorted(files, key=lambda file: file.modified_time):
            group, name, *_ = PurePosixPath(file.location).relative_to(root).parts
            if excess_bytes > 0 and not name.startswith("."):  # a dot marks an unpublished entry
                excess_bytes -= file.size
                self.delete_entry(f"{prefix}/{group}/{name}")


@dataclass(frozen=True)
class DirectoryStore(Store):
    """A store in a local or shared directory."""

    root: Path

    @override
    @contextmanager
    def create_entry(self, key: str, *, durable: bool = True) -> Iterator[Path]:
        target = self.root / key
        create_directories(target.parent)
        # An entry that a concurrent writer has already published has identical content.
        with write_atomically(target, overwrite=False, durable=durable) as directory:
            directory.mkdir()
            yield directory

    @override
    def fetch_entry(self, key: str) -> Path:
        return (self.root / key).resolve(strict=True)

    @override
    def delete_entry(self, key: str) -> None:
        target = self.root / key
        for directory in [target, *target.parent.glob(f"{get_temporary_prefix(target)}*")]:
            shutil.rmtree(directory, ignore_errors=True)

    @override
    def write_progress(self, key: str, text: str) -> None:
        with suppress(FileNotFoundError):
            (self.root / key / PROGRESS_FILE_NAME).write_text(text)

    @override
    def read_progress(self, key: str) -> str:
        try:
            return (self.root / key / PROGRESS_FILE_NAME).read_text()
        except FileNotFoundError:
            return ""

    @override
    def get_location(self, key: str) -> str:
        return str(self.root / key)

    @override
    def resolve_location(self, location: str) -> str:
        return os.path.realpath(location) if location.startswith("/") else ""

    @override
    def list_files(self, location: str, check_link: LinkCheck | None = None) -> list[StoredFile]:
        files = []
        for path in (Path(location), *_walk_files(Path(location), check_link)):
            with suppress(OSError):  # it was deleted after it was listed
                if path.is_file():
                    stat_result = path.stat()
                    files.append(StoredFile(str(path), stat_result.st_size, stat_result.st_mtime))
        return files

    @override
    def download_file(self, location: str, target: Path) -> None:
        target.symlink_to(location)


def _walk_files(
    directory: Path, check_link: LinkCheck | None, ancestors: frozenset[Path] = frozenset()
) -> Iterator[Path]:
    """Yield the files below `directory`, following links except those that form a cycle."""
    if (real_directory := directory.resolve()) in ancestors:
        return
    _, subdirectories, names = next(os.walk(directory), ("", [], []))
    yield from (directory / name for name in names)
    for subdirectory in (directory / name for name in sorted(subdirectories)):
        if check_link and subdirectory.is_symlink():
            check_link(str(subdirectory))
        yield from _walk_files(subdirectory, check_link, ancestors | {real_directory})
