"""Detects a column that numbers the events of a session, beside a time or instead of one."""

from collections.abc import Sequence
from dataclasses import dataclass

from itemtune_trainer.importer.detection.column_names import NUMERIC_TIME_NAME, POSITION_LIKE_NAME
from itemtune_trainer.importer.detection.column_ranking import get_column_category
from itemtune_trainer.importer.detection.columns import ColumnSelection, SourceColumn
from itemtune_trainer.importer.detection.value_patterns import (
    POSITION,
    is_consecutive,
    matches_majority,
    parse_integers,
)
from itemtune_trainer.importer.readers.source_table import SourceTable
from itemtune_trainer.importer.selection.candidates import select_candidate
from itemtune_trainer.importer.selection.column_lookup import build_column_error
from itemtune_trainer.importer.selection.row_sample import RowSample
from itemtune_trainer.option_references import reference_option

_MAX_DUPLICATE_FRACTION = 0.02  # logs contain duplicate rows
_MIN_NUMBERED_EVENTS = 5  # fewer codes or flags may be consecutive by chance


@dataclass(frozen=True)
class PositionDetector:
    """Finds a position among the `candidates`, the columns of `table` that have no other role."""

    table: SourceTable
    sample: RowSample
    candidates: Sequence[SourceColumn]
    session_columns: Sequence[SourceColumn]
    """Empty unless each sampled row is one event with a session id."""

    def detect_tie_breaker(self, time: ColumnSelection) -> ColumnSelection | None:
        """Return a position that orders the events of a session that have the same `time`."""
        named_columns = self._find_named_positions()
        columns = [*named_columns, *self._find_small_integers()]
        keys = (*self.session_columns, *time.columns)
        if not (self.session_columns and columns and self.sample.count_duplicates(*keys)):
            return None
        # Beside an exact time, a position that repeats in a session is a rank in a result list.
        unique_keys = keys if time.columns[0].has_dates_without_time() else self.session_columns
        for column in columns:
            if self._numbers_events(column) or (
                column in named_columns and self._is_unique_within(unique_keys, column)
            ):
                return ColumnSelection((column,), f"orders the events with the same {time.name}")
        return None

    def detect_sole_position(self) -> ColumnSelection | None:
        """Return a position that orders whole sessions, in a table without times."""
        columns = [
            column
            for column in self._find_named_positions()
            if not self.session_columns or self._is_unique_within(self.session_columns, column)
        ]
        if selection := select_candidate(self.table, "time", columns):
            return selection
        if len(columns) == 1 and (self.session_columns or columns[0].is_list):
            return ColumnSelection((columns[0],), "numbers the events of each session")
        if self.session_columns:
            self._reject_unselected_positions()
        return None

    def _reject_unselected_positions(self) -> None:
        """Raise `InputError` if a number could order the events otherwise than the file does."""
        named_columns = self._find_named_positions()
        suspects = [
            column
            for column in self.candidates
            if (column in named_columns or NUMERIC_TIME_NAME.fullmatch(column.name.lower()))
            and not column.has_running_counts()
            and any(numbers != sorted(numbers) for numbers in self._fetch_numberings(column))
        ]
        suspects += filter(self._numbers_events, self._find_small_integers())
        if suspects:
            cause = (
                f"In {self.table.name}, {suspects[0].name!r} could order the events, alone or "
                f"with another column, as in {reference_option('time', 'first+second')}."
            )
            raise build_column_error(self.table, "time", cause)

    def _find_named_positions(self) -> list[SourceColumn]:
        return [
            column
            for column in self.candidates
            if get_column_category("time", column) == "position"
            or (POSITION_LIKE_NAME.fullmatch(column.normalized_leaf_name) and column.has_numbers())
        ]

    def _find_small_integers(self) -> list[SourceColumn]:
        return [
            column
            for column in self.candidates
            if matches_majority(POSITION, column.sample) and column.could_be_ids()
        ]

    def _is_unique_within(self, keys: Sequence[SourceColumn], column: SourceColumn) -> bool:
        row_count = self.sample.count_rows(*keys, column)
        return (
            row_count >= self.sample.count_rows(*keys) / 2
            and self.sample.count_duplicates(*keys, column) <= _MAX_DUPLICATE_FRACTION * row_count
        )

    def _numbers_events(self, column: SourceColumn) -> bool:
        """Return whether `column` numbers each session from 0 or 1, not always in file order."""
        if self.sample.count_duplicates(*self.session_columns, column):
            return False
        numberings = self._fetch_numberings(column)
        return (
            len(numberings) > 1
            and sum(map(len, numberings)) >= _MIN_NUMBERED_EVENTS
            and all(is_consecutive(sorted(numbers)) for numbers in numberings)
            and set(map(min, numberings)) in ({0}, {1})
            and not all(map(is_consecutive, numberings))
        )

    def _fetch_numberings(self, column: SourceColumn) -> list[list[int]]:
        """Return the integers in `column`, for each sampled session that has several."""
        groups = self.sample.fetch_groups(self.session_columns, column)
        return [numbers for numbers in map(parse_integers, groups) if len(numbers) > 1]
