"""Detects the columns that order a session's events: a time, its parts, or a position."""

from collections.abc import Sequence
from functools import partial

from itemtune_trainer.importer.detection.column_names import (
    CALENDAR_PARTS,
    NON_EVENT_TIME_NAME,
    TIME_LIKE_NAME,
    normalize_name,
)
from itemtune_trainer.importer.detection.column_ranking import get_column_category, get_column_rank
from itemtune_trainer.importer.detection.columns import (
    ColumnSelection,
    SelectionsByRole,
    SourceColumn,
)
from itemtune_trainer.importer.detection.value_patterns import (
    NUMERIC_TIME_OF_DAY,
    TIME_OF_DAY,
    matches_majority,
)
from itemtune_trainer.importer.readers.source_table import SourceTable
from itemtune_trainer.importer.selection import defects
from itemtune_trainer.importer.selection.candidates import select_candidate
from itemtune_trainer.importer.selection.column_lookup import build_column_error
from itemtune_trainer.importer.selection.position_selection import PositionDetector
from itemtune_trainer.importer.selection.row_sample import RowSample
from itemtune_trainer.option_references import reference_option

_MIN_COMPARED_ROWS = 4


def split_position(selection: ColumnSelection) -> SelectionsByRole:
    """Return the roles of the user's time selection: in `date+step`, the step breaks ties."""
    first_column, last_column = selection.columns[0], selection.columns[-1]
    is_hour_of_date = last_column.calendar_part == "hour" and first_column.has_dates_without_time()
    if len(selection.columns) == 2 and not is_hour_of_date and last_column.has_numbers():
        return {
            "time": ColumnSelection((first_column,), selection.reason),
            "position": ColumnSelection((last_column,), selection.reason),
        }
    return {"time": selection}


class OrderDetector:
    """Selects the roles `time` and `position` for one table.

    Args:
        table: The table that has the columns.
        sample: The sampled rows of the log.
        candidates: The columns that have no other role.
        selections: The selected item, and the session if there is one.
    """

    def __init__(
        self,
        table: SourceTable,
        sample: RowSample,
        candidates: Sequence[SourceColumn],
        selections: SelectionsByRole,
    ) -> None:
        self._table = table
        self._sample = sample
        self._candidates = candidates
        self._session_columns = selections["session"].columns if "session" in selections else ()
        self._has_item_lists = selections["item"].columns[0].is_list
        self._parts = {
            column.calendar_part: column for column in reversed(candidates) if column.calendar_part
        }
        # Beside a month or a week, a day starts again from 1.
        self._has_partial_day = "day" in self._parts and any(
            column.calendar_part == "month" or column.normalized_leaf_name.startswith("week")
            for column in candidates
            if column.normalized_leaf_name not in ("weekday", "weekend")
        )
        self._times_of_day = [
            column
            for column in candidates
            if _has_time_of_day_name(column) and matches_majority(TIME_OF_DAY, column.sample)
        ]

    def detect_order(self) -> SelectionsByRole:
        """Return the selections, which are empty if the events keep their file order."""
        event_keys = () if self._has_item_lists else self._session_columns
        positions = PositionDetector(self._table, self._sample, self._candidates, event_keys)
        time = self._detect_time()
        if time is None:
            self._reject_unselected_times()
            position = positions.detect_sole_position()
            return {"time": position} if position else {}
        if position := self._find_hour_of_numbered_day(time) or positions.detect_tie_breaker(time):
            return {"time": time, "position": position}
        self._reject_alternatives(time)
        return {"time": time}

    def _detect_time(self) -> ColumnSelection | None:
        candidates = [
            column
            for column in self._candidates
            if get_column_category("time", column) not in (None, "position")
            and not matches_majority(TIME_OF_DAY, column.sample)
        ]
        has_dates = any(column.has_dates() for column in candidates)
        if has_dates or self._has_partial_day:
            candidates = [column for column in candidates if column.calendar_part != "day"]
        if not has_dates and {"year", "month", "day"} <= set(self._parts):
            if candidates:
                names = f"{candidates[0].name!r} or the parts of a date"
                cause = f"In {self._table.name}, either {names} could order the events."
                raise build_column_error(self._table, "time", cause)
            date_parts = tuple(self._parts[name] for name in CALENDAR_PARTS[:3])
            return self._join_time_of_day(ColumnSelection(date_parts, "the parts of a date"))
        compare = partial(_compare, self._sample)
        selection = select_candidate(self._table, "time", candidates, compare)
        if selection and selection.columns[0].has_dates_without_time():
            return self._join_time_of_day(selection)
        return selection

    def _join_time_of_day(self, date: ColumnSelection) -> ColumnSelection:
        if len(self._times_of_day) > 1:
            cause = f"{self._table.name} has several times of day (join as date+time)."
            raise build_column_error(self._table, "time", cause)
        time_of_day = self._times_of_day.copy()
        if not time_of_day:
            for name in CALENDAR_PARTS[3:]:
                if name not in self._parts:
                    break
                time_of_day.append(self._parts[name])
        if not time_of_day:
            return date
        return ColumnSelection((*date.columns, *time_of_day), "a date and its time of day")

    def _find_hour_of_numbered_day(self, time: ColumnSelection) -> ColumnSelection | None:
        day = time.columns[0]
        is_day = len(time.columns) == 1 and get_column_category("time", day) == "date"
        if is_day and day.has_numbers() and "hour" in self._parts:
            return ColumnSelection((self._parts["hour"],), "the hour of a numbered day")
        return None

    def _is_partial_date(self, column: SourceColumn) -> bool:
        if column.calendar_part == "day":
            return self._has_partial_day
        return column.calendar_part == "month" and "year" in self._parts

    def _describes_sessions(self, column: SourceColumn) -> bool:
        """Return whether `column` is a date such as a birthday, which is constant in a session."""
        keys = self._session_columns
        if not keys or not NON_EVENT_TIME_NAME.fullmatch(column.normalized_leaf_name):
            return False
        pair_count = self._sample.count_distinct(*keys, column)
        return (
            pair_count <= self._sample.count_distinct(*keys)
            and self._sample.count_duplicates(*keys) > 0
        )

    def _reject_unselected_times(self) -> None:
        """Raise `InputError` if a column could be the time, rather than use the file's order."""
        if self._has_item_lists and not self._session_columns:  # only a list can reorder a list
            candidates = [column for column in self._candidates if column.is_list]
        else:
            candidates = list(self._candidates)
        if any(get_column_category("time", column) == "position" for column in candidates):
            return
        for column in candidates:
            is_date = column.has_dates() and not normalize_name(column.name).endswith("id")
            is_time = is_date or column in self._times_of_day or self._is_partial_date(column)
            if is_time and not self._describes_sessions(column):
                cause = f"In {self._table.name}, {column.name!r} could be the time, or part of it."
                raise build_column_error(self._table, "time", cause)

    def _reject_alternatives(self, time: ColumnSelection) -> None:
        if len(time.columns) == 1 and (others := self._find_alternatives(time.columns[0])):
            is_finer = get_column_category("time", time.columns[0]) != "date"
            names = [time.name, others[0].name]
            joined_names = "+".join(reversed(names) if is_finer else names)
            cause = (
                f"In {self._table.name}, either {names[0]!r} or {names[1]!r} could order the "
                f"events, or both, as in {reference_option('time', joined_names)}."
            )
            raise build_column_error(self._table, "time", cause)

    def _find_alternatives(self, time_column: SourceColumn) -> Sequence[SourceColumn]:
        """Return the columns that may contain ordering information that `time_column` lacks."""
        if time_column.has_dates_without_time():
            return [
                column
                for column in self._candidates
                if get_column_category("time", column) == "position"
            ]
        if time_column.has_dates():
            return []
        if self._times_of_day and get_column_category("time", time_column) == "date":
            return self._times_of_day
        # A numeric time may reset each day, which misorders a user's events across days.
        is_grouped_by_user = bool(self._session_columns) and all(
            get_column_category("session", column) in ("user", None)
            for column in self._session_columns
        )
        if is_grouped_by_user and matches_majority(NUMERIC_TIME_OF_DAY, time_column.sample):
            return [
                column
                for column in self._candidates
                if get_column_category("time", column) and column.has_dates_without_time()
            ]
        return []


def _compare(sample: RowSample, column: SourceColumn, alternative: SourceColumn) -> str | None:
    """Return the evidence that `alternative` is the time of the events rather than `column`."""
    own, other = sample.get_statistics(column), sample.get_statistics(alternative)
    if defects.describe_missing_values(other) or other.distinct_count < own.distinct_count:
        return None
    if get_column_rank("time", column) == get_column_rank("time", alternative):
        max_missing_fraction = other.missing_fraction + defects.NEGLIGIBLE_MISSING_FRACTION
    else:
        max_missing_fraction = defects.MAX_MISSING_FRACTION
    if evidence := defects.describe_missing_values(own, max_missing_fraction):
        return evidence
    if other.distinct_count > 1 and alternative.has_dates():
        return defects.describe_constant(own, _MIN_COMPARED_ROWS)
    return None


def _has_time_of_day_name(column: SourceColumn) -> bool:
    name = normalize_name(column.name)
    return name == "hour" or bool(TIME_LIKE_NAME.fullmatch(name))
