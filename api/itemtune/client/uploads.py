"""Conversion of paths, data frames and sessions to the parts of a multipart upload."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from itemtune_trainer.importer.files.listing import build_upload_name, list_input_files

type UploadPart = tuple[str, tuple[str, BinaryIO]]
"""A part is `(form field, (file name, stream))`, as in httpx's `files` argument."""


@contextmanager
def open_upload_parts(data: Any, side_file: Path | None) -> Iterator[list[UploadPart]]:
    """Yield the parts of an upload, then close their streams and delete any temporary file.

    Args:
        data: A path, a list of paths, a data frame, an Arrow table or an iterable of sessions.
        side_file: The path of the side information, if there is any.
    """
    with TemporaryDirectory() as temporary_directory, ExitStack() as open_streams:
        parts: list[UploadPart] = []
        for upload_name, path in _convert_to_files(data, Path(temporary_directory)):
            stream = open_streams.enter_context(path.open("rb"))
            parts.append(("file", (upload_name, stream)))
        if side_file:
            stream = open_streams.enter_context(side_file.open("rb"))
            parts.append(("side", (side_file.name, stream)))
        yield parts


def _convert_to_files(data: Any, temporary_directory: Path) -> list[tuple[str, Path]]:
    """Return each file's upload name and path. In-memory data is written to a temporary file."""
    if hasattr(data, "__arrow_c_stream__"):
        from itemtune_trainer.importer.frames import write_frame  # Arrow is slow to import.

        frame_path = temporary_directory / "frame.parquet"
        write_frame(data, frame_path)
        return [(frame_path.name, frame_path)]

    elements: list[Any] = [data] if isinstance(data, str | os.PathLike) else list(data)
    if elements and all(isinstance(element, str | os.PathLike) for element in elements):
        paths = list_input_files([Path(element) for element in elements])
        return [(build_upload_name(index, path), path) for index, path in enumerate(paths)]

    sessions_path = temporary_directory / "sessions.jsonl"
    _write_sessions(elements, sessions_path)
    return [(sessions_path.name, sessions_path)]


def _write_sessions(sessions: Iterable[Iterable[object]], path: Path) -> None:
    from itemtune_trainer.data.sessions import require_ordered  # Arrow is slow to import.

    with path.open("w") as stream:
        for session in sessions:
            items = list(require_ordered(session, "each session"))
            stream.write(json.dumps(items, default=str) + "\n")
