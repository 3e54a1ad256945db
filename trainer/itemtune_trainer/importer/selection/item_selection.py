"""Detects the item column, and rejects one that holds lists as text."""

from collections.abc import Sequence
from functools import partial

from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.detection.column_names import (
    ATTRIBUTE_LIST_NAME,
    HISTORY_NAME,
    ITEM_LIST_NAME,
)
from itemtune_trainer.importer.detection.column_ranking import get_column_category
from itemtune_trainer.importer.detection.columns import ColumnSelection, SourceColumn
from itemtune_trainer.importer.detection.list_detection import find_text_list
from itemtune_trainer.importer.readers.source_table import SourceTable
from itemtune_trainer.importer.selection import defects
from itemtune_trainer.importer.selection.candidates import select_candidate
from itemtune_trainer.importer.selection.column_lookup import build_column_error
from itemtune_trainer.importer.selection.row_sample import RowSample
from itemtune_trainer.option_references import reference_option

_MIN_COMPARED_ROWS = 3


def detect_item(
    table: SourceTable, sample: RowSample, candidates: Sequence[SourceColumn]
) -> ColumnSelection:
    """Return the item column among `candidates`, or raise `InputError` if it is not evident."""
    position_columns = [column for column in candidates if column.has_item_positions()]
    other_columns = [column for column in candidates if column not in position_columns]
    selection = select_candidate(table, "item", other_columns, partial(_compare, table, sample))
    if selection is None:
        cause = f"No column of {table.name} has a usual item name."
        if position_columns:
            cause = (
                f"In {table.name}, {position_columns[0].name!r} could be the item, or a position "
                "in an order, an album or a list of pages."
            )
        for column in candidates:
            if ITEM_LIST_NAME.fullmatch(column.normalized_leaf_name):
                reject_text_lists(table, column)
        raise build_column_error(table, "item", cause)

    (item_column,) = selection.columns
    if _could_be_attributes(item_column, candidates):
        cause = (
            f"In {table.name}, {item_column.name!r} could be the items, or keywords that describe "
            "the item of each record."
        )
        raise build_column_error(table, "item", cause)
    if not item_column.is_list and (history_column := _find_history_column(candidates)):
        cause = (
            f"In {table.name}, the items could be {item_column.name!r} or the lists in "
            f"{history_column.name!r}, as in a table of histories and their targets."
        )
        raise build_column_error(table, "item", cause)
    return selection


def reject_text_lists(table: SourceTable, item_column: SourceColumn) -> None:
    """Raise `InputError` if the cells of `item_column` hold several ids each."""
    if example := find_text_list(item_column):
        raise InputError(
            f"In {table.name}, {item_column.name!r} contains lists written as text, such as "
            f"{example[:60]!r}. Save them as lists, in Parquet or JSON Lines, write one row for "
            f"each item (pandas' explode), or choose another column with "
            f"{reference_option('item')}."
        )


def _compare(
    table: SourceTable, sample: RowSample, column: SourceColumn, alternative: SourceColumn
) -> str | None:
    """Return the evidence that `alternative` is the item rather than `column`."""
    alternative_category = get_column_category("item", alternative)
    if alternative_category == "page":  # a page view without an item is usual, and is no event
        return None
    own, other = sample.get_statistics(column), sample.get_statistics(alternative)
    if defects.describe_missing_values(other) or other.distinct_count < 2:
        return None
    if evidence := defects.describe_missing_values(own):
        return evidence
    if other.is_counter:
        return None
    if evidence := defects.describe_constant(own, _MIN_COMPARED_ROWS):
        return evidence
    evidence = defects.describe_line_numbers(column)
    if evidence and sample.count_distinct(column, alternative) > own.distinct_count:
        return evidence

    evidence = defects.describe_row_key(own, _MIN_COMPARED_ROWS)
    is_counter = own.is_counter or column.has_monotonic_numbers()
    if other.is_unique:
        return evidence if is_counter and alternative_category == "item" else None
    if evidence and not is_counter and own.value_count < defects.MIN_CONCLUSIVE_UNIQUE_ROWS:
        cause = (
            f"In {table.name}, {column.name!r} {evidence}, whereas {alternative.name!r} repeats."
        )
        raise build_column_error(table, "item", cause)
    return evidence


def _could_be_attributes(item_column: SourceColumn, candidates: Sequence[SourceColumn]) -> bool:
    """Return whether `item_column` is in a list that may describe the record's own item."""
    if not item_column.is_list or ITEM_LIST_NAME.fullmatch(item_column.list_name or "items"):
        return False
    if ATTRIBUTE_LIST_NAME.fullmatch(item_column.list_name):
        return True
    return any(
        get_column_category("item", column)
        or (column.normalized_leaf_name == "id" and len(set(column.sample)) < len(column.sample))
        for column in candidates
        if not column.is_list
    )


def _find_history_column(candidates: Sequence[SourceColumn]) -> SourceColumn | None:
    for column in candidates:
        has_history_name = HISTORY_NAME.fullmatch(column.normalized_leaf_name)
        if has_history_name and (column.is_list or find_text_list(column)):
            return column
    return None
