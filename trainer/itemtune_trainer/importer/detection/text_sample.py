"""The first lines of a text file, and their parsing into rows of cells."""

import csv
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from itemtune_trainer.importer.files.staging import StagedFile
from itemtune_trainer.importer.options import ImportOptions

SAMPLE_ROW_COUNT = 1000
_SAMPLE_CHARACTERS = 200_000
_MAX_LINE_CHARACTERS = 50_000  # only session lines are longer, and `csv` limits a cell's size
_MAX_LISTED_CELLS = 100
_UNIT_SEPARATOR = "\x1f"  # replaces the separator, because `csv` accepts only one character

type TextRow = list[str]


@dataclass(frozen=True)
class TextSample:
    """The first lines of a text file, with the options that determine how they are parsed."""

    file_name: str
    lines: list[str]
    options: ImportOptions

    @classmethod
    def from_file(cls, file: StagedFile, options: ImportOptions) -> Self:
        """Read up to `SAMPLE_ROW_COUNT` lines of `file`, to be parsed with `options`."""
        with file.path.open(encoding="utf-8", newline="\n") as text_file:
            lines = text_file.read(_SAMPLE_CHARACTERS).split("\n")
            if text_file.read(1) and len(lines) > 1:
                lines.pop()  # the last line is incomplete
        lines = [line[:_MAX_LINE_CHARACTERS] for line in lines[:SAMPLE_ROW_COUNT]]
        return cls(file.name, lines, options)

    def parse_rows(self, separator: str) -> dict[int, TextRow]:
        """Return the non-blank rows, split at `separator`, by the number of their last line."""
        reader = csv.reader(
            (line.replace(separator, _UNIT_SEPARATOR) + "\n" for line in self.lines),
            delimiter=_UNIT_SEPARATOR,
            quoting=csv.QUOTE_NONE if self.options.ignore_quotes else csv.QUOTE_MINIMAL,
            skipinitialspace=True,
        )
        rows = {}
        with suppress(csv.Error):  # an unclosed quote, which the full scan reports with its line
            for row in reader:
                if "".join(row).strip():
                    cells = [cell.replace(_UNIT_SEPARATOR, separator) for cell in row]
                    rows[reader.line_num] = cells
        return rows


def split_quoted_line(line: str, separator: str) -> TextRow | None:
    """Return the unquoted cells of one line, or None if its quotation marks are not valid CSV."""
    reader = csv.reader(
        [line.replace(separator, _UNIT_SEPARATOR)],
        delimiter=_UNIT_SEPARATOR,
        skipinitialspace=True,
        strict=True,
    )
    try:
        return [cell.replace(_UNIT_SEPARATOR, separator) for cell in next(reader)]
    except csv.Error:
        return None


def format_numbered_cells(cells: Sequence[str]) -> str:
    """Return `cells` with their column numbers, for a message."""
    listed_cells = cells[:_MAX_LISTED_CELLS]
    return ", ".join(f"{number} {cell[:40]!r}" for number, cell in enumerate(listed_cells, start=1))


def count_nonblank_cells(row: TextRow) -> int:
    """Return the number of cells in `row` that contain more than whitespace."""
    return sum(1 for cell in row if cell.strip())


def get_most_common_width(rows: Sequence[TextRow]) -> int:
    """Return the most common cell count of `rows`. In a tie, the later row's count is used."""
    width_counts = Counter(len(row) for row in reversed(rows))
    width, _ = width_counts.most_common(1)[0]
    return width
