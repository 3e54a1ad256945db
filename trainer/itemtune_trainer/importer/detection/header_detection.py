"""Finds the first row of a table below any title rows, and detects whether it is a header."""

from collections.abc import Sequence
from typing import NamedTuple

from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.detection.column_names import get_name_rank, normalize_name
from itemtune_trainer.importer.detection.text_sample import (
    TextRow,
    count_nonblank_cells,
    get_most_common_width,
)
from itemtune_trainer.importer.detection.value_patterns import DATE, NUMBER, matches_majority
from itemtune_trainer.importer.options import PRIMARY_ROLES, ImportOptions
from itemtune_trainer.option_references import reference_option

MIN_HEADER_ROLES = 2
"""A row that names at least this many primary roles is a header."""
_MAX_TITLE_ROWS = 30
_MAX_HEADER_CELLS = 200


class TableStart(NamedTuple):
    """The first row of a table."""

    row_index: int
    """The index of the row, which is also the number of title rows."""
    is_header: bool

    @property
    def body_index(self) -> int:
        """The index of the first data row."""
        return self.row_index + 1 if self.is_header else self.row_index


def count_named_roles(row: TextRow, options: ImportOptions) -> int:
    """Return how many primary roles `row` names, by a conventional name or one in `options`."""
    cells = row[:_MAX_HEADER_CELLS]
    if len(cells) < 2:
        return 0
    normalized_cells = {normalize_name(cell) for cell in cells}

    def is_named(role: str) -> bool:
        if any(get_name_rank(role, cell) is not None for cell in cells):
            return True
        option_value = getattr(options, role)
        if not option_value or option_value.isdigit():
            return False
        return normalize_name(option_value.split("+")[0]) in normalized_cells

    return sum(1 for role in PRIMARY_ROLES if is_named(role))


def count_roles_by_row(rows: Sequence[TextRow], options: ImportOptions) -> list[int]:
    """Return `count_named_roles` for each of the first `rows`, in which a header may occur."""
    return [count_named_roles(row, options) for row in rows[:_MAX_TITLE_ROWS]]


def is_above_typed_column(row: TextRow, body_rows: Sequence[TextRow]) -> bool:
    """Return whether `row` has only words, but is above a column of numbers or dates."""
    return not _has_typed_cell(row) and any(
        matches_majority(NUMBER, column) or matches_majority(DATE, column)
        for column in _get_columns_below(row, body_rows)
    )


def find_table_start(rows: Sequence[TextRow], file_name: str, options: ImportOptions) -> TableStart:
    """Return the first row of a table.

    Args:
        rows: The first non-blank rows of a file or sheet. There must be at least one.
        file_name: The name to use in error messages.
        options: The import options. `header` overrides the detection of a header.
    """
    role_counts = count_roles_by_row(rows, options)
    if max(role_counts) >= MIN_HEADER_ROLES and options.header != "no":
        return TableStart(role_counts.index(max(role_counts)), is_header=True)

    width = get_most_common_width(rows)
    start_index = 0
    for index, row in enumerate(rows):
        if len(row) == width and count_nonblank_cells(row) > 1:
            start_index = index
            break
    if options.header:
        return TableStart(start_index, is_header=options.header == "yes")

    first_row, *body_rows = rows[start_index:]
    if _has_typed_cell(first_row):
        return TableStart(0 if len(rows[0]) == width else start_index, is_header=False)

    names_one_role = start_index < len(role_counts) and role_counts[start_index] == 1
    if names_one_role or is_above_typed_column(first_row, body_rows):
        return TableStart(start_index, is_header=True)
    body_columns = _get_columns_below(first_row, body_rows)
    if any(cell and cell in column for cell, column in zip(first_row, body_columns, strict=False)):
        return TableStart(start_index, is_header=False)
    raise InputError(
        f"The first row of {file_name}, {first_row[:6]}, could be a header or an event. "
        f"Pass {reference_option('header', 'yes')} or {reference_option('header', 'no')}."
    )


def _has_typed_cell(row: TextRow) -> bool:
    return any(NUMBER.fullmatch(cell) or DATE.fullmatch(cell) for cell in row)


def _get_columns_below(row: TextRow, body_rows: Sequence[TextRow]) -> list[tuple[str, ...]]:
    return list(zip(*(other for other in body_rows if len(other) == len(row)), strict=True))
