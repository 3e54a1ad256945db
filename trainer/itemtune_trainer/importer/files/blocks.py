"""Reads files in fixed-size blocks, so that memory use does not depend on the file size."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO

BLOCK_BYTES = 1 << 20


def iter_blocks(stream: IO[bytes]) -> Iterator[bytes]:
    """Yield the content of `stream` in blocks of up to `BLOCK_BYTES`, and then close it."""
    with stream:
        while block := stream.read(BLOCK_BYTES):
            yield block


def get_line_number(path: Path, byte_offset: int) -> int:
    """Return the 1-based number of the line of `path` that contains the byte at `byte_offset`."""
    block_offsets = range(0, byte_offset, BLOCK_BYTES)
    line_number = 1
    for block_offset, block in zip(block_offsets, iter_blocks(path.open("rb")), strict=False):
        line_number += block.count(b"\n", 0, byte_offset - block_offset)
    return line_number
