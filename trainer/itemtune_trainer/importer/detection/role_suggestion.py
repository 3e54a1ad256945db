"""Suggests the columns of a table without usual names, from their values alone."""

from collections.abc import Sequence
from itertools import pairwise

from itemtune_trainer.importer.detection.columns import SourceColumn
from itemtune_trainer.importer.detection.text_sample import TextRow, get_most_common_width
from itemtune_trainer.importer.detection.value_patterns import (
    BOOLEAN,
    FRACTION,
    SMALL_INTEGER,
    is_consecutive,
    matches_majority,
    parse_integers,
)

_MAX_CATEGORY_COUNT = 12  # ratings, event types and flags have few values


def suggest_column_numbers(rows: Sequence[TextRow]) -> dict[str, int]:
    """Return the 1-based number of a probable column for the session, the item and any time."""
    width = get_most_common_width(rows) if rows else 0
    cells_by_column = zip(*(row for row in rows if len(row) == width), strict=True)
    columns = [
        SourceColumn(str(number), sql="", sample=cells)
        for number, cells in enumerate(cells_by_column, start=1)
    ]
    time_columns = [column for column in columns if column.has_dates()]
    id_columns = [column for column in columns if column not in time_columns]
    if len(id_columns) < 2:  # ten-digit ids resemble Unix times
        id_columns, time_columns = columns[:2], [c for c in time_columns if c not in columns[:2]]
    if len(id_columns) < 2:
        return {"session": 1, "item": 2}

    # Each step is skipped if it would leave fewer than two columns.
    for is_excluded in (
        _is_sparse,
        _is_measurement,
        _is_constant,
        _is_row_number,
        _is_category,
        _is_code,
    ):
        remaining_columns = [column for column in id_columns if not is_excluded(column)]
        if len(remaining_columns) >= 2:
            id_columns = remaining_columns
    session_column = next(filter(_is_grouped, id_columns), id_columns[0])
    item_columns = [column for column in id_columns if column is not session_column]
    item_column = next(
        (column for column in item_columns if not _is_grouped(column)), item_columns[0]
    )
    suggestions = {"session": session_column, "item": item_column}
    if time_columns:
        suggestions["time"] = max(time_columns, key=lambda column: len(set(column.sample)))
    return {role: int(column.name) for role, column in suggestions.items()}


def _is_sparse(column: SourceColumn) -> bool:
    return column.sample.count("") > len(column.sample) / 2


def _is_measurement(column: SourceColumn) -> bool:
    return matches_majority(FRACTION, column.sample) or matches_majority(BOOLEAN, column.sample)


def _is_constant(column: SourceColumn) -> bool:
    return len(set(column.sample)) == 1 and column.name != "1"  # the first user may fill the sample


def _is_row_number(column: SourceColumn) -> bool:
    return is_consecutive(parse_integers(column.sample[1:]))  # the first may be a header


def _is_category(column: SourceColumn) -> bool:
    distinct_count = len(set(column.sample))
    is_small = distinct_count <= min(_MAX_CATEGORY_COUNT, len(column.sample) / 4)
    return is_small and not _is_grouped(column)


def _is_code(column: SourceColumn) -> bool:
    has_repeats = len(set(column.sample)) < len(column.sample)
    return (
        has_repeats and matches_majority(SMALL_INTEGER, column.sample) and not _is_grouped(column)
    )


def _is_grouped(column: SourceColumn) -> bool:
    """Return whether equal values are adjacent, as the events of a session usually are."""
    run_count = 1 + sum(previous != value for previous, value in pairwise(column.sample))
    return run_count < len(column.sample) and run_count <= 1.1 * len(set(column.sample))
