"""Responses that are generated files."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

_MEDIA_TYPE = "application/octet-stream"
FILE_ROUTE_OPTIONS: dict[str, Any] = {
    "response_class": FileResponse,
    "responses": {200: {"content": {_MEDIA_TYPE: {}}}},
}


def build_file_response(file_name: str, write_file: Callable[[Path], None]) -> FileResponse:
    """Return a download. The file is written first, so that an error can still set the status.

    Args:
        file_name: The name under which the client saves the file.
        write_file: Writes the content to the temporary path that it is called with.
    """
    temporary_directory = TemporaryDirectory()  # its finalizer cleans up if `write_file` raises
    path = Path(temporary_directory.name, file_name)
    write_file(path)
    return FileResponse(
        path,
        media_type=_MEDIA_TYPE,
        filename=file_name,
        background=BackgroundTask(temporary_directory.cleanup),
    )
