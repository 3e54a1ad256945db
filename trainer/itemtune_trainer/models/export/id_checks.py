"""Checks that a text format can hold a model's ids. Each raises `InputError`."""

import re
from collections.abc import Callable

import pyarrow as pa
import pyarrow.csv

from itemtune_trainer.data.arrays import iter_slices
from itemtune_trainer.errors import InputError
from itemtune_trainer.models.export.files import FORMATS

_FORMULA_PATTERN = re.compile(r"(?!-\d+$)(\s*[=+\-@]|[\t\r])")
"""Matches the start of a cell that a spreadsheet would evaluate."""
_WHITE_SPACE_PATTERN = re.compile(r"\s")
_BATCH_ROWS = 4096


def check_word2vec_ids(ids: pa.Array | pa.ChunkedArray) -> None:
    _check_ids(ids, _WHITE_SPACE_PATTERN.search, "word2vec files are delimited by white space")


def check_csv_ids(ids: pa.Array | pa.ChunkedArray) -> None:
    _check_ids(ids, _FORMULA_PATTERN.match, "a spreadsheet would run it as a formula")


ID_CHECKS = {
    **dict.fromkeys(FORMATS["word2vec-text"] + FORMATS["word2vec-binary"], check_word2vec_ids),
    **dict.fromkeys(FORMATS["top-k-csv"], check_csv_ids),
}
"""The check for each file name that has one."""


def _check_ids(
    ids: pa.Array | pa.ChunkedArray, is_invalid: Callable[[str], object], reason: str
) -> None:
    for rows in iter_slices(len(ids), _BATCH_ROWS):
        if (id := next(filter(is_invalid, ids[rows].to_pylist()), None)) is not None:
            raise InputError(
                f"The id {id!r:.80} is invalid in this format: {reason}. Export Parquet instead."
            )
