"""Detects the encoding of a text file, and transcodes it to UTF-8."""

import codecs
import io
import re
from collections.abc import Iterator
from pathlib import Path

import charset_normalizer

from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.files.blocks import BLOCK_BYTES, get_line_number, iter_blocks
from itemtune_trainer.importer.files.validation import SUPPORTED_FORMATS
from itemtune_trainer.option_references import reference_option

ENCODING_SAMPLE_CHARACTERS = 1 << 16
MAX_CP1252_CHAOS = 0.2
"""charset_normalizer's default threshold. Other code pages decode as cp1252, with more chaos."""


def is_normalized_ascii(path: Path) -> bool:
    """Return whether `path` needs no transcoding: it is ASCII, without CR or NUL bytes."""
    return all(
        block.isascii() and b"\r" not in block and b"\0" not in block
        for block in iter_blocks(path.open("rb"))
    )


def detect_encoding(path: Path, file_name: str) -> str:
    """Return the codec name of a text file: UTF-8, UTF-16 or Windows-1252.

    Args:
        path: The uncompressed file.
        file_name: The name to use in error messages.
    """
    sample = _read_encoding_sample(path)
    if sample.isascii():
        return "utf-8"
    matches = charset_normalizer.from_bytes(
        sample,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        # The default threshold also rejects valid UTF-8 with many symbols, in favour of cp1252.
        threshold=100,
        preemptive_behaviour=False,  # `charset=` in a logged URL is not a declaration
    )
    utf8_matches = [match for match in matches if "utf_8" in match.could_be_from_charset]
    best_match = utf8_matches[0] if utf8_matches else matches.best()
    if best_match and best_match.encoding in ("utf_8", "utf_16"):
        return best_match.encoding.replace("_", "-")
    if _is_corrupt_utf8(sample):
        return "utf-8"  # strict decoding then raises an error that names the line
    if not best_match or best_match.chaos >= MAX_CP1252_CHAOS:
        raise _build_not_text_error(file_name)
    return best_match.encoding.replace("_", "-")


def transcode_to_utf8(path: Path, file_name: str, encoding: str) -> Iterator[bytes]:
    """Yield a text file as blocks of UTF-8, with LF line endings and no byte-order mark.

    Args:
        path: The uncompressed file.
        file_name: The name to use in error messages.
        encoding: The codec name of the file's encoding.
    """
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    block_offset = 0
    try:
        for block in iter_blocks(path.open("rb")):
            text = decoder.decode(block)
            if "\0" in text:
                raise _build_not_text_error(file_name)
            if block_offset == 0:
                text = text.removeprefix("\ufeff")
            yield text.encode()
            block_offset += len(block)
        yield decoder.decode(b"", final=True).encode()
    except UnicodeError as error:
        line_number = get_line_number(path, block_offset + getattr(error, "start", 0))
        raise InputError(
            f"{file_name}, line {line_number}: the text is not {encoding}. Correct a truncated "
            f"character there, or pass another {reference_option('encoding')}."
        ) from None


def _read_encoding_sample(path: Path) -> bytes:
    """Return the first non-ASCII cells. ASCII cells would dominate the detector's statistics."""
    with path.open("rb") as file:
        first_block = file.read(BLOCK_BYTES)
    if b"\0" in first_block:  # UTF-16, which cannot be split as bytes
        return first_block
    sample = ""
    # Text mode never splits a UTF-8 sequence, and `surrogateescape` preserves all other bytes.
    with path.open(encoding="utf-8", errors="surrogateescape") as text_file:
        while len(sample) < ENCODING_SAMPLE_CHARACTERS and (block := text_file.read(BLOCK_BYTES)):
            if not block.isascii():
                lines = "\n".join(line for line in block.split("\n") if not line.isascii())
                cells = re.split(r"[\n\t,;|]", lines)
                sample += "".join(f"{cell}\n" for cell in cells if not cell.isascii())
    return sample.encode(errors="surrogateescape")


def _is_corrupt_utf8(sample: bytes) -> bool:
    """Return whether at least half of the non-ASCII characters are valid UTF-8.

    Decoding such a file as cp1252 would succeed, but would corrupt the valid characters.
    """
    text = sample.decode(errors="replace")
    non_ascii_count = len(text) - len(text.encode("ascii", errors="ignore"))
    return text.count("\ufffd") <= non_ascii_count / 2


def _build_not_text_error(file_name: str) -> InputError:
    return InputError(
        f"{file_name} is binary, or text in an encoding that is not detected. Export the events "
        f"as {SUPPORTED_FORMATS}, or name the encoding with {reference_option('encoding')}, such "
        "as cp1252, cp1251 or gbk."
    )
