"""Files that are imported without an upload, from prefixes that the operator allows."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.files.delta_lake import DELTA_LOG
from itemtune_trainer.importer.files.listing import drop_link_duplicates, is_data_name
from itemtune_trainer.importer.files.partitions import get_partition_names
from itemtune_workers.storage.store import Store, StoredFile

LISTING_FILE_NAME = "sources.json"
"""The file that is stored instead of uploaded files. It maps each name to a `StoredFile`."""


def find_sources(store: Store, location: str, prefixes: Sequence[str]) -> dict[str, StoredFile]:
    """Return the files to import, by relative name and with links resolved.

    Args:
        store: The store whose file system has the files.
        location: The path or URL of a file or a directory.
        prefixes: The locations that users may import from.

    Raises:
        InputError: There is no file, or a location is outside `prefixes` or inside the store.
    """
    allowed_prefixes = [prefix for prefix in map(store.resolve_location, prefixes) if prefix]
    store_root = store.resolve_location(store.get_location(""))

    def resolve_allowed_location(location: str) -> str:
        real_location = store.resolve_location(location)
        is_allowed = any(_is_within(real_location, prefix) for prefix in allowed_prefixes)
        if not is_allowed or _is_within(real_location, store_root):
            hint = ", ".join(allowed_prefixes) or "none; the operator sets ITEMTUNE_IMPORT_PREFIXES"
            raise InputError(f"{location!r:.200} is not under an allowed prefix ({hint})")
        return real_location

    root = resolve_allowed_location(location)
    if not (files := store.list_files(root, check_link=resolve_allowed_location)):
        raise InputError(f"there is no file at {location!r:.200}")
    _reject_delta_partition(store, root)
    sources = {}
    for file in _drop_duplicates(store, root, files):
        relative_name = file.location.removeprefix(root).strip("/")
        # The partition directories in `location` itself are columns too.
        base = PurePosixPath(location, "*") if relative_name else PurePosixPath(location)
        name = "/".join([*get_partition_names(base), relative_name or PurePosixPath(root).name])
        sources[name] = file._replace(location=resolve_allowed_location(file.location))
    return sources


def _reject_delta_partition(store: Store, root: str) -> None:
    """Reject a single partition, since only the table's transaction log lists removed files."""
    partition_count = len(get_partition_names(PurePosixPath(root, DELTA_LOG)))
    table = root.rsplit("/", partition_count)[0]
    if partition_count and store.list_files(f"{table}/{DELTA_LOG}"):
        raise InputError(f"{root} is a part of a Delta Lake table; import {table} instead")


def _drop_duplicates(store: Store, root: str, files: list[StoredFile]) -> list[StoredFile]:
    if not root.startswith("/"):  # an object store has no links
        return files
    paths = {PurePosixPath(file.location): file for file in files}
    data_paths = [path for path in paths if all(map(is_data_name, path.relative_to(root).parts))]
    unique_paths = drop_link_duplicates(
        data_paths, lambda path: PurePosixPath(store.resolve_location(str(path)))
    )
    duplicates = set(data_paths) - set(unique_paths)
    return [file for path, file in paths.items() if path not in duplicates]


def serialize_listing(sources: Mapping[PurePosixPath, StoredFile]) -> bytes:
    """Return the content of the listing file for `sources`."""
    return json.dumps({str(name): file for name, file in sources.items()}, sort_keys=True).encode()


def download_sources(store: Store, listing_path: Path, directory: Path) -> None:
    """Make the files in the listing at `listing_path` readable in `directory`.

    Raises:
        InputError: A file has changed. The dataset's id is a hash of the sizes and the times.
    """
    for name, fields in json.loads(listing_path.read_bytes()).items():
        file = StoredFile(*fields)
        is_link = store.resolve_location(file.location) != file.location
        if is_link or store.list_files(file.location) != [file]:
            raise InputError(f"{file.location} has changed, or the worker cannot see it.")
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        store.download_file(file.location, directory / name)


def _is_within(location: str, prefix: str) -> bool:
    return bool(location) and PurePosixPath(location).is_relative_to(prefix)
