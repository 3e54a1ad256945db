"""A store in an S3 bucket.

S3 cannot rename a directory atomically. A writer therefore uploads its files under a random
version id, and then writes one small manifest, without which the key does not exist.
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, override

from itemtune_workers.ray_environment import CACHE_VARIABLE
from itemtune_workers.storage.node_cache import NodeCache
from itemtune_workers.storage.store import (
    PROGRESS_FILE_NAME,
    LinkCheck,
    Store,
    StoredFile,
    StoreError,
)

S3_SCHEME = "s3://"
_MANIFEST_FILE_NAME = "manifest-1.json"
_BUFFER_BYTES = 2**24


@dataclass(frozen=True)
class S3Config:
    """The connection settings of an S3 server."""

    endpoint: str | None
    region: str
    credentials: tuple[str, str] | None = field(repr=False)
    """The access key and the secret key, or None to use the machine's own credentials."""


@dataclass(frozen=True)
class S3Store(Store):
    """A store under the URL `root`, whose entries are read through a `NodeCache`."""

    root: str
    config: S3Config
    cache_directory: Path
    """The cache of a process outside Ray. A Ray node's is set in its environment."""
    cache_bytes: int

    @override
    @contextmanager
    def create_entry(self, key: str, *, durable: bool = True) -> Iterator[Path]:
        with self._cache.create_temporary_directory() as directory:
            yield directory
            with suppress(FileNotFoundError):
                self._read_object(f"{key}/{_MANIFEST_FILE_NAME}")
                return  # another writer was first, with the same content
            version_id = os.urandom(8).hex()
            files = {
                str(path.relative_to(directory)): path
                for path in directory.rglob("*")
                if path.is_file()
            }
            for name, path in files.items():
                with (
                    path.open("rb") as source,
                    self._open_output(f"{key}/{version_id}/{name}") as target,
                ):
                    shutil.copyfileobj(source, target, _BUFFER_BYTES)
            sizes = {name: path.stat().st_size for name, path in files.items()}
            with self._open_output(f"{key}/{_MANIFEST_FILE_NAME}") as manifest:
                manifest.write(json.dumps({"copy": version_id, "sizes": sizes}).encode())

    @override
    def fetch_entry(self, key: str) -> Path:
        manifest = json.loads(self._read_object(f"{key}/{_MANIFEST_FILE_NAME}"))
        version_id, sizes = manifest["copy"], manifest["sizes"]

        def download_entry(directory: Path) -> None:
            for name in sizes:
                (directory / name).parent.mkdir(parents=True, exist_ok=True)
                self.download_file(
                    self.get_location(f"{key}/{version_id}/{name}"), directory / name
                )

        return self._cache.get_entry(version_id, sum(sizes.values()), download_entry)

    @override
    def delete_entry(self, key: str) -> None:
        with self._open_file_system() as s3:
            # The manifest is deleted first, so that no reader sees a partial entry.
            with suppress(FileNotFoundError):
                s3.delete_file(self._get_path(f"{key}/{_MANIFEST_FILE_NAME}"))
            with suppress(FileNotFoundError):
                s3.delete_dir(self._get_path(key))

    @override
    def write_progress(self, key: str, text: str) -> None:
        with suppress(OSError), self._open_output(f"{key}/{PROGRESS_FILE_NAME}") as stream:
            stream.write(text.encode())

    @override
    def read_progress(self, key: str) -> str:
        try:
            return self._read_object(f"{key}/{PROGRESS_FILE_NAME}").decode()
        except OSError:
            return ""

    @override
    def get_location(self, key: str) -> str:
        return f"{self.root}/{key}"

    @override
    def resolve_location(self, location: str) -> str:
        location = location.rstrip("/")
        is_normalized = not {"", ".", ".."} & set(_strip_scheme(location).split("/"))
        return location if location.startswith(S3_SCHEME) and is_normalized else ""

    @override
    def list_files(self, location: str, check_link: LinkCheck | None = None) -> list[StoredFile]:
        from pyarrow.fs import FileSelector

        with self._open_file_system() as s3:
            infos = [s3.get_file_info(_strip_scheme(location))]
            if not infos[0].is_file:
                selector = FileSelector(
                    _strip_scheme(location), allow_not_found=True, recursive=True
                )
                infos = s3.get_file_info(selector)
        return [
            StoredFile(S3_SCHEME + info.path, info.size, info.mtime_ns / 1e9)
            for info in infos
            if info.is_file
        ]

    @override
    def download_file(self, location: str, target: Path) -> None:
        with (
            self._open_file_system() as s3,
            s3.open_input_file(_strip_scheme(location)) as source,
            target.open("wb") as file,
        ):
            shutil.copyfileobj(source, file, _BUFFER_BYTES)

    @property
    def _cache(self) -> NodeCache:
        return NodeCache(
            Path(os.environ.get(CACHE_VARIABLE, self.cache_directory)), self.cache_bytes
        )

    def _get_path(self, key: str) -> str:
        return _strip_scheme(self.get_location(key))

    def _read_object(self, key: str) -> bytes:
        with self._open_file_system() as s3, s3.open_input_file(self._get_path(key)) as file:
            return bytes(file.read())

    @contextmanager
    def _open_output(self, key: str) -> Iterator[Any]:
        path = self._get_path(key)
        with (
            self._open_file_system() as s3,
            s3.open_output_stream(path, compression=None) as stream,
        ):
            yield stream

    @contextmanager
    def _open_file_system(self) -> Iterator[Any]:
        try:
            yield _create_file_system(self.config)
        except OSError as error:
            # A local disk error or a missing key does not mean that the store is unavailable.
            if error.errno or isinstance(error, FileNotFoundError):
                raise
            raise StoreError(f"The store {self.root} cannot be used: {error}") from error


@cache
def _create_file_system(config: S3Config) -> Any:
    from pyarrow.fs import S3FileSystem  # slow to import, and only S3 needs it

    if config.credentials:
        # Even with explicit keys and a region, the AWS SDK queries the metadata endpoint.
        os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    access_key, secret_key = config.credentials or (None, None)
    return S3FileSystem(
        access_key=access_key,
        secret_key=secret_key,
        region=config.region,
        endpoint_override=config.endpoint,
        connect_timeout=5,
        allow_delayed_open=True,  # so that a small file is one request
    )


def _strip_scheme(location: str) -> str:
    return location.removeprefix(S3_SCHEME)
