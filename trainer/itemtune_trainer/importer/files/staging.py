"""Identifies a file by its signature, and stages a normalized copy in a temporary directory.

Readers open only the staged file. It is decompressed, is UTF-8 if it is text, and has a generated
name, which DuckDB cannot interpret as a glob pattern or a URL.
"""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.files.archives import extract_data_file, is_workbook
from itemtune_trainer.importer.files.blocks import iter_blocks
from itemtune_trainer.importer.files.encoding import (
    detect_encoding,
    is_normalized_ascii,
    transcode_to_utf8,
)
from itemtune_trainer.importer.files.partitions import parse_partition_values
from itemtune_trainer.importer.files.validation import (
    SUPPORTED_FORMATS,
    build_corrupt_file_error,
    check_expansion,
)

SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "bz2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    "parquet": rb"PAR1[\x00-\x1f]|PAR1$",
    "arrow": rb"ARROW1\0|\xff\xff\xff\xff",
    "zip": rb"PK\x03\x04|PK\x05\x06",
    "excel": rb"\xd0\xcf\x11\xe0",
    "archive": rb"(?s).{257}ustar[\0 ]|7z\xbc\xaf|Rar!\x1a|\xfd7zXZ",
    "pickle": rb"\x93NUMPY|\x80[\x02-\x05]|\([ld]p[01]\n|\]q[\0\x01]",
    "document": rb"(?i)\s*(%PDF-|<!doctype|<html|<\?xml)",
}
"""The pattern of each file type's first bytes. A file that matches none has the type `text`."""
SIGNATURE_BYTES = 264
COMPRESSED_TYPES = {"gzip", "zstd", "bz2"}
BINARY_TABLE_TYPES = {"parquet", "arrow", "excel"}
PICKLE_SUFFIXES = {".npy", ".npz", ".pkl", ".pickle", ".joblib"}


@dataclass(frozen=True)
class StagedFile:
    """A normalized copy of an input file, or a link to one that needs no normalization."""

    name: str
    """The original file name, for messages."""
    path: Path
    file_type: str
    """Either `text` or one of `BINARY_TABLE_TYPES`."""
    encoding: str | None
    """The original encoding of a text file."""
    partition_values: dict[str, str]

    @property
    def size_bytes(self) -> int:
        return self.path.stat().st_size

    @property
    def is_blank(self) -> bool:
        return all(block.isspace() for block in iter_blocks(self.path.open("rb")))


@contextmanager
def create_temporary_directory() -> Iterator[Path]:
    """Yield a directory for staged files and DuckDB's spill files, and delete it on exit."""
    with tempfile.TemporaryDirectory(prefix="itemtune-") as directory:
        yield Path(directory)


def stage_file(source_path: Path, staged_path: Path, encoding: str | None) -> StagedFile:
    """Create the normalized version of a file.

    Args:
        source_path: The input file.
        staged_path: The path of the copy or link to create.
        encoding: The encoding of a text file, or None to detect it.
    """
    name = source_path.name
    if source_path.suffix.lower() in PICKLE_SUFFIXES:
        raise _build_pickle_error(name)
    try:
        content_path, file_type = _unpack_file(source_path.absolute(), staged_path)
    except OSError as error:
        raise InputError(f"{name} cannot be opened: {error.strerror}. Check the path.") from None

    if file_type == "text":
        encoding = _stage_text(content_path, staged_path, name, encoding)
    elif file_type in BINARY_TABLE_TYPES:
        staged_path.symlink_to(content_path)
        encoding = None
    elif file_type == "pickle":
        raise _build_pickle_error(name)
    elif file_type == "archive":
        raise InputError(
            f"{name} is a tar, 7z, RAR or xz archive, or has archives inside an archive. Extract "
            "it, and import the file or the directory of the events."
        )
    else:
        raise InputError(
            f"{name} is a {file_type} file, not a log. Export the events as {SUPPORTED_FORMATS}."
        )
    return StagedFile(name, staged_path, file_type, encoding, parse_partition_values(source_path))


def _unpack_file(source_path: Path, staged_path: Path) -> tuple[Path, str]:
    """Return the path and the type of the content inside one layer of compression or ZIP."""
    path = source_path
    file_type = _detect_file_type(path)
    if file_type in COMPRESSED_TYPES:
        path = staged_path.with_suffix(".unpacked")
        _decompress_file(source_path, file_type, path)
    elif file_type == "zip" and not is_workbook(path, source_path.name):
        path = staged_path.with_suffix(".unpacked")
        extract_data_file(source_path, path)

    file_type = _detect_file_type(path)
    if file_type == "zip" and is_workbook(path, source_path.name):
        return path, "excel"
    # A second layer is rejected, because it would multiply the expansion limit.
    return path, "archive" if file_type in {"zip", *COMPRESSED_TYPES} else file_type


def _build_pickle_error(file_name: str) -> InputError:
    return InputError(
        f"{file_name} is a NumPy file or a pickle, which itemtune never loads, as that can run "
        "arbitrary code. If you trust it, convert it with examples/convert_authors_npy.py."
    )


def _stage_text(path: Path, staged_path: Path, file_name: str, encoding: str | None) -> str:
    """Stage a text file as UTF-8, and return its original encoding."""
    if not encoding and is_normalized_ascii(path):
        staged_path.symlink_to(path)
        return "utf-8"
    encoding = encoding or detect_encoding(path, file_name)
    with staged_path.open("wb") as staged_file:
        staged_file.writelines(transcode_to_utf8(path, file_name, encoding))
    return encoding.replace("_", "-")


def _detect_file_type(path: Path) -> str:
    if path.exists() and not path.is_file():
        raise InputError(f"{path.name} is a pipe or a device. Save the data to a file first.")
    with path.open("rb") as file:
        first_bytes = file.read(SIGNATURE_BYTES)
    for file_type, signature in SIGNATURES.items():
        if re.match(signature, first_bytes):
            return file_type
    return "text"


def _decompress_file(path: Path, codec: str, output_path: Path) -> None:
    # The generator separates errors in reading, which mean corruption, from errors in writing.
    def iter_decompressed_blocks() -> Iterator[bytes]:
        try:
            yield from iter_blocks(pa.input_stream(compressed_file, compression=codec))
        except OSError:
            raise build_corrupt_file_error(path.name, codec) from None

    with pa.OSFile(str(path)) as compressed_file, output_path.open("wb") as output_file:
        for block in iter_decompressed_blocks():
            check_expansion(path.name, compressed_file.tell(), output_file.tell() + len(block))
            output_file.write(block)
