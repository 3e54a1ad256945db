"""Translates the exceptions of DuckDB and Arrow into the importer's errors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb
import pyarrow as pa

from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.files.validation import build_corrupt_file_error
from itemtune_trainer.option_references import reference_option

JSON_RECORDS_HINT = (
    'Write a record for each event or session, as pandas does with orient="records".'
)

_FAST_PATH_MESSAGE = "the fast path cannot represent this value"
ABORT_FAST_PATH_SQL = f"error('{_FAST_PATH_MESSAGE}')"


class FastPathError(Exception):
    """A statement evaluated `ABORT_FAST_PATH_SQL`, and must be retried with a general query."""


@contextmanager
def translate_read_errors(file_name: str, format_name: str) -> Iterator[None]:
    """Replace library errors, whose messages name temporary files and the libraries' own options.

    Args:
        file_name: The name of the file that the block reads.
        format_name: The file's format, such as `JSON`.
    """
    try:
        yield
    except duckdb.OutOfMemoryException, duckdb.InterruptException, InputError:
        raise
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        message = str(error)
        if "No space left" in message:
            raise
        if _FAST_PATH_MESSAGE in message:
            raise FastPathError from None
        if match := re.search("Unknown TimeZone ('.*')", message):
            raise InputError(
                f"{file_name} has the unknown time zone {match[1]}. Use UTC offsets."
            ) from None
        if format_name == "JSON":
            raise _build_invalid_json_error(file_name, message) from error
        raise build_corrupt_file_error(file_name, format_name) from error


def _build_invalid_json_error(file_name: str, duckdb_message: str) -> InputError:
    location = ""
    if match := re.search(r"in (line|record/value) (\d+)", duckdb_message):
        # DuckDB's number is one too high, and omits blank lines.
        location = f" near {match[1]} {max(int(match[2]) - 1, 1)}"
    return InputError(
        f"{file_name} is not valid JSON{location}: it is truncated, is corrupt, or has a record "
        f"over 16 MB. {JSON_RECORDS_HINT} If it is not JSON, pass {reference_option('format')}."
    )
