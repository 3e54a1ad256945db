"""A MODEL argument: a path, or the id or name of a model that a service stores."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from itemtune.cli.connection import connect_to_service, has_service
from itemtune.client.request_building import build_path
from itemtune.errors import ServiceError
from itemtune_trainer.errors import InputError
from itemtune_trainer.models.export.files import SAVED_MODEL

_ID_PATTERN = re.compile(r"[0-9A-Za-z_-]{1,64}")


@contextmanager
def fetch_model_paths(
    references: Sequence[str], connection_flags: dict[str, Any]
) -> Iterator[list[Path]]:
    """Yield a path for each of `references`. A stored model is in a temporary file."""
    paths = {reference: Path(reference) for reference in references}
    stored_ids = [reference for reference, path in paths.items() if not path.exists()]
    with TemporaryDirectory(prefix="itemtune-") as directory:
        for id in stored_ids:
            if not _ID_PATTERN.fullmatch(id) or not has_service(**connection_flags):
                raise _build_missing_model_error(id)
        if stored_ids:
            with connect_to_service(**connection_flags, needs_scheduler=False) as client:
                for id in stored_ids:
                    route = build_path("models", id, "files", SAVED_MODEL)
                    try:
                        paths[id] = client.download(route, Path(directory, f"{id}.parquet"))
                    except ServiceError as error:
                        is_missing = error.status == HTTPStatus.NOT_FOUND
                        raise _build_missing_model_error(id) if is_missing else error from None
        yield [paths[reference] for reference in references]


def _build_missing_model_error(reference: str) -> InputError:
    return InputError(
        f"The model {reference!r} does not exist as a file, or as a stored model's id or name."
    )
