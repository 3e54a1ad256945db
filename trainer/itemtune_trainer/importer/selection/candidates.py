"""Selects the best-named candidate for a role, among those whose values do not contradict it."""

from collections.abc import Callable, Sequence

from itemtune_trainer.importer.detection.column_ranking import get_column_category, get_column_rank
from itemtune_trainer.importer.detection.columns import ColumnSelection, SourceColumn
from itemtune_trainer.importer.readers.source_table import SourceTable
from itemtune_trainer.importer.selection.column_lookup import build_column_error

type Comparison = Callable[[SourceColumn, SourceColumn], str | None]
"""Takes a column and an alternative, and returns any evidence for preferring the alternative."""


def select_candidate(
    table: SourceTable,
    role: str,
    candidates: Sequence[SourceColumn],
    compare: Comparison = lambda column, alternative: None,
) -> ColumnSelection | None:
    """Return the best-ranked of `candidates` that loses no comparison, or None if none is ranked.

    Args:
        table: The table that has the columns.
        role: The role to select a column for.
        candidates: The columns that have no other role.
        compare: Compares the values of two ranked columns.

    Raises:
        InputError: Neither names nor values separate the two best columns.
    """
    ranks = {
        column: rank for column in candidates if (rank := get_column_rank(role, column)) is not None
    }
    remaining = sorted(ranks, key=lambda column: ranks[column])
    if not remaining:
        return None

    rejections = []
    for column in remaining.copy():
        if ranks[column] > ranks[remaining[0]]:
            break
        # A list's sample has only first elements, which say little about the others.
        alternatives = [
            alternative
            for alternative in remaining
            if alternative != column and not alternative.is_list
        ]
        results = (
            compare(column, alternative) for alternative in alternatives if not column.is_list
        )
        if evidence := next(filter(None, results), None):
            remaining.remove(column)
            rejections.append(f"{column.name} {evidence}")

    best_column, *other_columns = remaining
    if other_columns and ranks[other_columns[0]] == ranks[best_column] and role != "label":
        tied_names = f"{best_column.name!r} and {other_columns[0].name!r}"
        cause = f"In {table.name}, both {tied_names} could be the {role}."
        raise build_column_error(table, role, cause)
    reasons = [f"a usual name for the {get_column_category(role, best_column)}", *rejections]
    reasons += [f"outranks {column.name}" for column in other_columns]
    return ColumnSelection((best_column,), "; ".join(reasons))
