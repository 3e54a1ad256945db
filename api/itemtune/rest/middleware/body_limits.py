"""The limits on the size of a request's body and on the structure of its JSON."""

import re
from itertools import accumulate

from fastapi import HTTPException, Request
from starlette.types import Message, Receive

MAX_BODY_BYTES = 16 * 2**20
MAX_NESTING_DEPTH = 16
MAX_CONTAINER_COUNT = 1_000_000
"""A parsed list or object takes twenty times more memory than its text."""

_STRING_PATTERN = re.compile(rb'"[^"]*"')
_BRACKET_TO_DEPTH_CHANGE = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")  # signed: 1 and -1
_NON_BRACKET_BYTES = bytes(set(range(256)) - set(b"[{]}"))


def limit_body(request: Request, max_bytes: int, *, is_json: bool) -> Receive:
    """Return a `receive` that raises `HTTPException` as soon as the body exceeds a limit.

    Args:
        request: The request. An excessive `Content-Length` raises immediately.
        max_bytes: The maximum size of the body.
        is_json: Whether to check the body's depth and container count before it is parsed.
    """
    _check_size(int(request.headers.get("content-length", 0)), max_bytes)
    received_bytes = 0
    chunks: list[bytes] = []

    async def receive_with_limits() -> Message:
        nonlocal received_bytes
        message = await request.receive()
        chunk = message.get("body", b"")
        received_bytes += len(chunk)
        _check_size(received_bytes, max_bytes)
        if is_json and chunk:
            chunks.append(chunk)
        if chunks and not message.get("more_body"):
            _check_json_structure(b"".join(chunks))
            chunks.clear()
        return message

    return receive_with_limits


def _check_size(size_bytes: int, max_bytes: int) -> None:
    if size_bytes > max_bytes:
        raise HTTPException(413, f"The request is larger than the limit of {max_bytes:,} bytes.")


def _check_json_structure(body: bytes) -> None:
    without_escapes = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    without_strings = _STRING_PATTERN.sub(b"", without_escapes)
    depth_changes = without_strings.translate(_BRACKET_TO_DEPTH_CHANGE, _NON_BRACKET_BYTES)
    if len(depth_changes) > 2 * MAX_CONTAINER_COUNT:
        raise HTTPException(413, f"The body has over {MAX_CONTAINER_COUNT:,} lists and objects.")
    if max(accumulate(memoryview(depth_changes).cast("b")), default=0) > MAX_NESTING_DEPTH:
        raise HTTPException(400, f"The body is nested more than {MAX_NESTING_DEPTH} levels deep.")
