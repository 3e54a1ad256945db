"""The expansion limit and the error messages that apply to every file format."""

from itemtune_trainer.errors import InputError

SUPPORTED_FORMATS = "delimited text, lines of sessions, JSON Lines, Parquet, Arrow or Excel"
MAX_EXPANSION_RATIO = 200
ALWAYS_ALLOWED_BYTES = 256 << 20


def check_expansion(file_name: str, compressed_bytes: int, expanded_bytes: int) -> None:
    """Raise `InputError` if a file expands like a decompression bomb.

    Args:
        file_name: The name to use in the message.
        compressed_bytes: The number of bytes read from the file.
        expanded_bytes: The size to which those bytes expand.
    """
    if expanded_bytes > max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION_RATIO * compressed_bytes):
        raise InputError(
            f"{file_name} expands past the limit: to over {ALWAYS_ALLOWED_BYTES >> 20} MiB, at "
            f"more than {MAX_EXPANSION_RATIO} bytes for each byte read. If it is a valid log, "
            "save it uncompressed."
        )


def build_corrupt_file_error(file_name: str, format_name: str) -> InputError:
    """Return the error for the file `file_name`, which cannot be parsed as `format_name`."""
    return InputError(
        f"{file_name} is a truncated or corrupt {format_name} file. Copy or export it again."
    )
