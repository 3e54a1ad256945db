"""Replacement of a set of files in a directory, without overwriting the user's own files.

A JSON manifest in the directory maps each written file's name to its SHA-256 digest. A file is
*managed* if an earlier run wrote it and it is unmodified. Only managed files are replaced.
"""

import hashlib
import json
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from itemtune_trainer.atomic_files import create_directories, write_atomically
from itemtune_trainer.errors import InputError


@dataclass(frozen=True)
class OutputDirectory:
    """A directory whose managed files are replaced as a set.

    Attributes:
        path: The directory, which need not exist.
        manifest_name: The name of the manifest file.
        find_managed_files: Returns the names of the managed files in a directory.
    """

    path: Path
    manifest_name: str
    find_managed_files: Callable[[Path], set[str]]

    def check_writable(self, file_names: Iterable[str]) -> None:
        """Raise `InputError` unless `file_names` and the manifest can be written."""
        managed_names = self.find_managed_files(self.path)
        check_replaceable(self.path, {*file_names, self.manifest_name}, managed_names)

    @contextmanager
    def replace_files(self) -> Iterator[Path]:
        """Yield a staging directory, whose files replace the managed ones if the block succeeds."""
        create_directories(self.path)
        with TemporaryDirectory(prefix=".itemtune-", dir=self.path) as temporary_directory:
            staging_directory = Path(temporary_directory)
            yield staging_directory
            self._commit_staged_files(staging_directory)

    def _commit_staged_files(self, staging_directory: Path) -> None:
        staged_manifest = staging_directory / self.manifest_name
        staged_files = sorted(set(staging_directory.iterdir()) - {staged_manifest})
        digests = {file.name: _hash_file(file) for file in staged_files}
        manifest = read_json_object(staged_manifest) | {"files": digests}

        new_names = {*digests, self.manifest_name}
        managed_names = self.find_managed_files(self.path)
        check_replaceable(self.path, new_names, managed_names)
        with write_atomically(self.path / self.manifest_name) as temporary_path:
            manifest_json = json.dumps(manifest, indent=2, ensure_ascii=False)
            temporary_path.write_text(manifest_json, encoding="utf-8")
            for stale_name in managed_names - new_names:
                (self.path / stale_name).unlink(missing_ok=True)
            for file in staged_files:
                file.replace(self.path / file.name)


def check_replaceable(
    directory: Path, file_names: Iterable[str], managed_names: Collection[str]
) -> None:
    """Check that writing `file_names` into `directory` overwrites only `managed_names`.

    Raises:
        InputError: The directory is not writable, or another file would be overwritten.
    """
    ancestors = (directory, *directory.absolute().parents)
    existing_ancestor = next(path for path in ancestors if os.path.lexists(path))
    if not existing_ancestor.is_dir() or not os.access(existing_ancestor, os.W_OK | os.X_OK):
        raise InputError(
            f"Cannot write to {directory}: {existing_ancestor} is not a writable directory."
        )
    unmanaged_names = set(file_names).difference(managed_names)
    conflicts = sorted(name for name in unmanaged_names if os.path.lexists(directory / name))
    if conflicts:
        raise InputError(
            f"Refusing to overwrite {', '.join(conflicts)} in {directory}: not written by an "
            "earlier run of this command, or modified since. Move the listed files, or choose "
            "another destination."
        )


def find_unmodified_files(directory: Path, digests: object, file_names: Iterable[str]) -> set[str]:
    """Return those of `file_names` that match `digests`, a manifest's unvalidated `files` field."""
    if not isinstance(digests, dict):
        return set()
    unmodified_names = set()
    for name in file_names:
        path = directory / name
        if name in digests and path.is_file() and _hash_file(path) == digests[name]:
            unmodified_names.add(name)
    return unmodified_names


def read_json_object(path: Path) -> dict[str, Any]:
    """Return the JSON object in `path`, or an empty dict if the file is missing or has none."""
    if not path.is_file():
        return {}
    try:
        content = json.loads(path.read_bytes())
    except ValueError, RecursionError:
        return {}
    return content if isinstance(content, dict) else {}


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
