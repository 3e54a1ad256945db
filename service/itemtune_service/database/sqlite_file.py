"""Protection for a SQLite file against a second host and against a full disk."""

import fcntl
import glob
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote, unquote

from itemtune_trainer.errors import InputError

RESERVE_BYTES = 2**20

_CHUNK_BYTES = 2**16
_BOOT_ID_PATH = Path("/proc/sys/kernel/random/boot_id")


def acquire_host_lock(database_path: Path) -> BinaryIO:
    """Mark the database as open on this host, until the returned file is closed.

    Processes coordinate SQLite's write-ahead log through shared memory, so two hosts that open
    one file corrupt it. Each host holds a shared lock on a file of its own beside the database.

    Raises:
        InputError: A process on another host has the database open.
    """
    prefix = f"{database_path.name}.host-"
    # Two machines can have one host name, but not one boot id.
    host = f"{quote(socket.gethostname(), safe='')}@{_BOOT_ID_PATH.read_text().strip()}"
    own_path = database_path.with_name(prefix + host)
    lock = own_path.open("a+b")  # NFS needs read access for a shared lock
    fcntl.flock(lock, fcntl.LOCK_SH)
    for path in database_path.parent.glob(f"{glob.escape(prefix)}*"):
        if path != own_path and not _remove_unless_locked(path):
            lock.close()
            other_host = unquote(path.name.removeprefix(prefix).partition("@")[0])
            raise InputError(
                f"{database_path} is in use on the host {other_host}, and two hosts cannot share "
                "a SQLite database. Pass --home with a local directory, or pass --url to use the "
                "service on that host."
            )
    return lock


@contextmanager
def release_disk_reserve(database_path: Path) -> Iterator[None]:
    """Free `RESERVE_BYTES` beside the database for the block, then allocate them again.

    A deletion must commit before its files are removed, and a commit needs disk space.
    """
    reserve_path = database_path.with_name(f"{database_path.name}.reserve")
    reserve_path.unlink(missing_ok=True)
    try:
        yield
    finally:
        with suppress(OSError), reserve_path.open("ab") as reserve:
            for offset in range(0, RESERVE_BYTES, _CHUNK_BYTES):  # keeps as much as still fits
                os.posix_fallocate(reserve.fileno(), offset, _CHUNK_BYTES)


def _remove_unless_locked(path: Path) -> bool:
    """Return whether the lock file was stale, and so is removed."""
    with path.open("ab") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        path.unlink(missing_ok=True)
    return True
