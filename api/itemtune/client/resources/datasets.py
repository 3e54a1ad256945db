"""The client's methods for datasets."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from itemtune.client.http_client import HttpClient
from itemtune.client.progress import show_import_progress
from itemtune.client.request_building import FilePath, build_path, omit_none
from itemtune.client.responses import DatasetDict
from itemtune.client.uploads import open_upload_parts
from itemtune.errors import ServiceError


class DatasetClient(HttpClient):
    """A part of `Client`."""

    def upload(self, data: Any, *, side: FilePath | None = None, **options: Any) -> DatasetDict:
        """Upload data and wait for its import.

        Args:
            data: The path of a file or a directory, a list of paths, a data frame, an Arrow
                table, or an iterable of sessions, each of which is a list of item ids.
            side: The path of a table of items and their side information.
            **options: Import options, such as `session` or `date_order`, and the dataset's `name`.

        Returns:
            The dataset, in the state `ready`.

        Raises:
            FailedError: The import failed.
        """
        with open_upload_parts(data, Path(side) if side else None) as parts:
            return self._run_import("/datasets", files=parts, data=omit_none(options))

    def import_path(self, path: str, **options: Any) -> DatasetDict:
        """Import data that the service can read itself, and wait for the import.

        Args:
            path: A path or URL under one of the service's import prefixes.
            **options: Import options, the dataset's `name`, and the path of a `side` file.

        Returns:
            The dataset, in the state `ready`.

        Raises:
            FailedError: The import failed.
        """
        return self._run_import("/datasets/from-path", json=omit_none(options) | {"path": path})

    def reimport(self, id: str, **options: Any) -> DatasetDict:
        """Import the files of a rejected dataset again, without an upload, and wait.

        Args:
            id: The id of a failed dataset that has a `source_preview`. The result replaces it.
            **options: All import options of the new dataset.

        Raises:
            FailedError: The import failed again.
        """
        return self._run_import(build_path("datasets", id, "reimport"), json=omit_none(options))

    def dataset(self, id: str) -> DatasetDict:
        """Return the dataset `id`."""
        return cast(DatasetDict, self.call("GET", build_path("datasets", id)))

    def datasets(self, search: str | None = None) -> Iterator[DatasetDict]:
        """Iterate over the datasets whose name has each word of `search`, newest first."""
        return self._iterate_paginated("/datasets", {"search": search})

    def rename_dataset(self, id: str, name: str) -> DatasetDict:
        """Set the name of the dataset `id`, and return the dataset."""
        return cast(
            DatasetDict, self.call("PATCH", build_path("datasets", id), json={"name": name})
        )

    def delete_dataset(self, id: str) -> None:
        """Delete the dataset `id`, or cancel its import."""
        self.call("DELETE", build_path("datasets", id))

    def _run_import(self, path: str, **request: Any) -> DatasetDict:
        """Start an import and wait for it. Ctrl-C cancels it, unless it was already running."""
        dataset: DatasetDict = self.call("POST", path, **request)
        is_new_import = dataset.get("is_duplicate") is False  # a service of 0.1.0 does not say
        dataset_path = build_path("datasets", dataset["id"])
        try:
            with show_import_progress() as update_progress:
                ready_dataset = self._poll_until_state(dataset_path, "ready", update_progress)
        except KeyboardInterrupt as interrupt:
            # The deletion fails if a study is waiting for the dataset, or if the service is down.
            with suppress(ServiceError):
                if is_new_import and self.dataset(dataset["id"])["state"] == "importing":
                    self.delete_dataset(dataset["id"])
                    interrupt.add_note("The import was cancelled.")
            raise
        ready_dataset["is_duplicate"] = dataset.get("is_duplicate", False)
        return ready_dataset
