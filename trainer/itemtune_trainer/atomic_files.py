"""Atomic, durable writes: after a crash, a path holds either its old content or all of the new."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def write_atomically(path: Path, *, overwrite: bool = True, durable: bool = True) -> Iterator[Path]:
    """Yield a temporary path for a new file or directory, then rename it to `path`.

    Nothing is renamed if the block raises. Until then, only the owner can read the content.

    Args:
        path: The destination. Its parent directory must exist.
        overwrite: If false, and `path` exists by the end of the block, the new content is
            discarded. A directory that has content cannot be overwritten.
        durable: Whether to call `fsync`. Only content that can be recomputed may skip it.
    """
    with TemporaryDirectory(prefix=get_temporary_prefix(path), dir=path.parent) as directory:
        temporary_path = Path(directory, path.name)
        yield temporary_path
        if durable:
            for entry in [*temporary_path.rglob("*"), temporary_path]:
                _fsync(entry)
        if overwrite:
            temporary_path.replace(path)
        else:
            _rename_unless_exists(temporary_path, path)
    if durable:
        _fsync(path.parent)


def get_temporary_prefix(path: Path) -> str:
    """Return the name prefix of the temporary files that a writer of `path` creates beside it."""
    return f".{path.name[:50]}-"  # short, so that a name of the maximum length still works


def create_directories(path: Path, mode: int = 0o777) -> None:
    """Create `path` with `mode`, and any missing parents, durably."""
    missing = [directory for directory in (path, *path.parents) if not directory.exists()]
    path.mkdir(mode, parents=True, exist_ok=True)
    for directory in missing:
        _fsync(directory.parent)


def _rename_unless_exists(source: Path, destination: Path) -> None:
    try:
        if source.is_dir():
            source.rename(destination)  # fails if the destination has content
        else:
            os.link(source, destination)  # unlike a rename, fails if the destination exists
    except OSError:
        if not destination.exists():
            raise


def _fsync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
