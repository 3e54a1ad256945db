"""A node's size-bounded LRU cache of remote directories, which its processes share."""

import fcntl
import os
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from itemtune_trainer.atomic_files import write_atomically

_LOCK_FILE_NAME = "lock"

_thread_state = threading.local()


@dataclass(frozen=True)
class NodeCache:
    """An entry is in use while a shared lock is on it. The OS releases locks at process exit."""

    root: Path
    max_bytes: int

    def get_entry(self, name: str, size_bytes: int, populate: Callable[[Path], None]) -> Path:
        """Return an entry's directory, which is not evicted until this thread gets another entry.

        Args:
            name: The entry's unique name.
            size_bytes: The entry's size, for which space is freed on a cache miss.
            populate: Writes the entry's files into an empty directory on a cache miss.
        """
        entry = self.root / name
        # Dropping the reference to the previous lock file closes it, which releases its lock.
        _thread_state.lock = self._acquire_entry(entry)
        with _lock_exclusively(entry / "download-lock"):  # so that a node downloads each entry once
            if not (entry / "content").exists():
                self._evict_entries(self.max_bytes - size_bytes)
                with write_atomically(entry / "content") as directory:
                    directory.mkdir()
                    populate(directory)
        return entry / "content"

    @contextmanager
    def create_temporary_directory(self) -> Iterator[Path]:
        """Yield an empty directory. If the process is killed, it is evicted like any entry."""
        entry = self.root / os.urandom(8).hex()
        with self._acquire_entry(entry):
            try:
                (entry / "temporary").mkdir()
                yield entry / "temporary"
            finally:
                shutil.rmtree(entry, ignore_errors=True)

    def _acquire_entry(self, entry: Path) -> BinaryIO:
        with _lock_exclusively(self.root / _LOCK_FILE_NAME):
            entry.mkdir(exist_ok=True)
            lock = (entry / _LOCK_FILE_NAME).open("wb")  # this also updates the time of last use
            fcntl.flock(lock, fcntl.LOCK_SH)
        return lock

    def _evict_entries(self, max_bytes: int) -> None:
        with _lock_exclusively(self.root / _LOCK_FILE_NAME):
            locks = dict(_iter_file_stats(self.root.glob(f"*/{_LOCK_FILE_NAME}")))
            sizes = {lock: _get_directory_size(lock.parent) for lock in locks}
            excess_bytes = sum(sizes.values()) - max_bytes
            for lock in sorted(locks, key=lambda lock: locks[lock].st_mtime):
                if excess_bytes > 0:
                    # The entry may be in use, or a temporary directory that its owner is removing.
                    with (
                        suppress(BlockingIOError, FileNotFoundError),
                        _lock_exclusively(lock, fcntl.LOCK_NB),
                    ):
                        shutil.rmtree(lock.parent)
                        excess_bytes -= sizes[lock]


@contextmanager
def _lock_exclusively(path: Path, extra_flags: int = 0) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | extra_flags)
        yield


def _get_directory_size(directory: Path) -> int:
    files = filter(Path.is_file, directory.rglob("*"))
    return sum(stat.st_size for _, stat in _iter_file_stats(files))


def _iter_file_stats(paths: Iterable[Path]) -> Iterator[tuple[Path, os.stat_result]]:
    """Yield each path with its status, skipping those that another process has just removed."""
    for path in paths:
        with suppress(FileNotFoundError):
            yield path, path.stat()
