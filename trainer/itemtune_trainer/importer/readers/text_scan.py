"""Scans a whole delimited file for the quotation marks and long rows that DuckDB would misread."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, pairwise, takewhile
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.detection.text_sample import split_quoted_line
from itemtune_trainer.importer.files.blocks import get_line_number
from itemtune_trainer.importer.files.staging import StagedFile
from itemtune_trainer.option_references import reference_option

MAX_ROW_BYTES = 2_000_000
_SCAN_BLOCK_BYTES = 256 << 10  # with blocks of 1 MiB, the scan takes three times as long
_MAX_EXAMINED_LINES = 1000


class _OpeningLine(NamedTuple):
    """A line that ends inside a quoted cell."""

    number: int
    text: str
    next_text: str


@dataclass
class TextScan:
    """The evidence from one pass over the bytes of a file."""

    has_unpaired_quote: bool = False
    """Whether a line has an odd number of quotation marks."""
    backslash_lines: list[str] = field(default_factory=list)
    """The first lines with a backslash before a quotation mark."""

    @classmethod
    def from_file(cls, file: StagedFile) -> Self:
        """Scan `file`. Raise `InputError` at a line over the limit, which DuckDB may omit."""
        scan = cls()
        with file.path.open("rb") as stream:
            while block := stream.read(_SCAN_BLOCK_BYTES):
                line_remainder = stream.readline(MAX_ROW_BYTES)
                last_line_bytes = len(block) - block.rfind(b"\n") - 1 + len(line_remainder)
                if last_line_bytes >= MAX_ROW_BYTES:
                    line_number = get_line_number(file.path, stream.tell() - last_line_bytes)
                    raise build_long_row_error(file.name, line_number)
                if b'"' in block or b'"' in line_remainder:
                    scan._add_quoted_block(block + line_remainder)
        return scan

    def _add_quoted_block(self, block: bytes) -> None:
        if not self.has_unpaired_quote:
            characters = np.frombuffer(block, np.uint8)
            quote_offsets = np.flatnonzero(characters == ord('"'))
            has_break_after_quote = np.logical_or.reduceat(characters == ord("\n"), quote_offsets)
            self.has_unpaired_quote = bool(has_break_after_quote[::2].any())
        # The search for one byte is much faster than that for two.
        if len(self.backslash_lines) < _MAX_EXAMINED_LINES and b"\\" in block and b'\\"' in block:
            self.backslash_lines += [line for line in block.decode().split("\n") if '\\"' in line]


def build_long_row_error(file_name: str, line_number: int) -> InputError:
    """Return the error for a row of more than `MAX_ROW_BYTES` that starts at `line_number`."""
    return InputError(
        f"{file_name}, line {line_number}: the row is over the limit of {MAX_ROW_BYTES // 10**6} "
        "MB. Export only the columns of the events. If a quotation mark is never closed, pass "
        f"{reference_option('ignore_quotes')}."
    )


def has_backslash_escapes(scan: TextScan, separator: str) -> bool:
    """Return whether quotation marks in cells are escaped as Spark does, rather than doubled."""
    for line in scan.backslash_lines:
        is_standard = split_quoted_line(line, separator) is not None
        is_escaped = split_quoted_line(convert_backslash_escapes(line), separator) is not None
        if is_standard != is_escaped:
            return is_escaped
    return False


def convert_backslash_escapes(line: str) -> str:
    """Return `line` with each escaped quotation mark doubled instead."""
    return re.sub(r'\\(["\\])', lambda match: '""' if match[1] == '"' else match[0], line)


def reject_stray_quotes(file: StagedFile, separator: str, column_count: int) -> None:
    """Raise `InputError` if most of the cells that span several lines contain whole rows.

    Args:
        file: The staged text file.
        separator: The separator between columns.
        column_count: The number of cells in a row.
    """
    openings = list(islice(_iter_opening_lines(file.path, separator), _MAX_EXAMINED_LINES))
    strays = [line for line in openings if _are_both_rows(line, separator, column_count)]
    if strays and len(strays) >= len(openings) / 2:
        raise InputError(
            f"{file.name}, line {strays[0].number}: {strays[0].text[:80]!r} opens a quotation "
            "mark that it does not close, so the next rows would become part of one cell. If the "
            f"file does not quote its cells, pass {reference_option('ignore_quotes')}; otherwise "
            "correct the line."
        )


def _iter_opening_lines(path: Path, separator: str) -> Iterator[_OpeningLine]:
    unclosed_cell = re.compile(rf'(^|{re.escape(separator)})"([^"]|"")*+$')
    is_in_cell = False
    with path.open(encoding="utf-8", newline="\n") as text_file:
        for number, (line, next_line) in enumerate(pairwise(text_file), start=1):
            if '"' not in line or line.count('"') % 2 == 0:
                continue
            is_in_cell = not is_in_cell and bool(unclosed_cell.search(line))
            if is_in_cell:
                yield _OpeningLine(number, line.rstrip("\n"), next_line.rstrip("\n"))


def _are_both_rows(line: _OpeningLine, separator: str, column_count: int) -> bool:
    """Return whether the line and the next are rows, unlike two lines of prose with commas."""
    cells = line.text.split(separator)
    next_cells = split_quoted_line(line.next_text, separator) or line.next_text.split(separator)
    if min(len(cells), len(next_cells)) < column_count or any(next_cells[column_count:]):
        return False
    if separator == "\t":
        return True
    if line.next_text.count(f"{separator} ") - line.text.count(f"{separator} ") > column_count / 2:
        return False
    leading_cells = takewhile(lambda cell: not cell.startswith('"'), cells)
    return all(
        _has_digit(cell) == _has_digit(next_cell)
        for cell, next_cell in zip(leading_cells, next_cells, strict=False)
        if cell and next_cell
    )


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))
