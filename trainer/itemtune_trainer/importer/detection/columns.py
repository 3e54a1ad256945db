"""The columns of a source table, and their selection for a role."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from itemtune_trainer.importer.detection.column_names import (
    CALENDAR_PART_NAME,
    ITEM_POSITION_NAME,
    MEASURE_NAME,
    normalize_name,
)
from itemtune_trainer.importer.detection.value_patterns import (
    BOOLEAN,
    COMPACT_DATE,
    DATE,
    FRACTION,
    NUMBER,
    SMALL_INTEGER,
    UNIX_TIME,
    matches_majority,
    parse_integers,
)
from itemtune_trainer.importer.profile import Choice

_MIN_MONOTONIC_STEPS = 5


@dataclass(frozen=True)
class SourceColumn:
    """A column or nested field of a source table, with its first values."""

    name: str
    """The column name, or the path of a nested field, such as `events[].aid`."""
    sql: str
    """An SQL expression for the value as a string, or as a list of strings if `is_list`."""
    is_list: bool = False
    sample: Sequence[str | None] = field(default=(), compare=False)

    @property
    def aliases(self) -> list[str]:
        """The suffixes of the path: `context.item.id`, `item.id` and `id`."""
        parts = self.name.split(".")
        return [".".join(parts[start:]) for start in range(len(parts))]

    @property
    def normalized_leaf_name(self) -> str:
        """The last part of the path, normalized."""
        return normalize_name(self.aliases[-1])

    @property
    def list_name(self) -> str:
        """The normalized name of the list that contains the values: `events` for `events[].aid`."""
        return normalize_name(self.name.partition("[]")[0].rpartition(".")[2])

    @property
    def first_value_sql(self) -> str:
        """An SQL expression for the value, or for the first element of a list."""
        return f"{self.sql}[1]" if self.is_list else self.sql

    @property
    def calendar_part(self) -> str | None:
        """The one of `CALENDAR_PARTS` that the column holds, by its name and its values."""
        match = CALENDAR_PART_NAME.fullmatch(self.normalized_leaf_name)
        if not match or not any(self.sample) or self.has_dates() or self.has_dates_without_time():
            return None
        return match.lastgroup if self.has_numbers() or match.lastgroup == "month" else None

    def is_aligned_with(self, item_column: SourceColumn) -> bool:
        """Return whether this column has one value for each value of `item_column`.

        This is true of a scalar, a field of the same list of structs, and a parallel list.
        """
        if not self.is_list:
            return True
        if not item_column.is_list:
            return False
        list_name, _, field_name = self.name.partition("[].")
        item_list_name, _, item_field_name = item_column.name.partition("[].")
        are_parallel_lists = not field_name and not item_field_name
        return are_parallel_lists or list_name == item_list_name

    def has_item_positions(self) -> bool:
        """Return whether the name and the values suggest positions in an order or an album."""
        if not ITEM_POSITION_NAME.fullmatch(self.normalized_leaf_name):
            return False
        return matches_majority(SMALL_INTEGER, self.sample)

    def has_running_counts(self) -> bool:
        """Return whether the values count up repeatedly, as in 1, 2, 3, 1, 2 or 10, 20, 10."""
        numbers = parse_integers(self.sample)
        if len(set(numbers)) < 2 or numbers[0] not in (0, 1, 10) or numbers.count(numbers[0]) < 2:
            return False
        start, step = numbers[0], max(numbers[0], 1)
        return all(number in (start, previous + step) for previous, number in pairwise(numbers))

    def has_monotonic_numbers(self) -> bool:
        """Return whether the values are integers that only rise or only fall, as row keys do."""
        steps = [number - previous for previous, number in pairwise(parse_integers(self.sample))]
        return len(steps) >= _MIN_MONOTONIC_STEPS and (min(steps) > 0 or max(steps) < 0)

    def has_numbers(self) -> bool:
        """Return whether most values are numbers."""
        return matches_majority(NUMBER, self.sample)

    def could_be_ids(self) -> bool:
        """Return whether the values vary, and are not times, flags or measurements."""
        return (
            len(set(filter(None, self.sample))) > 1
            and not MEASURE_NAME.fullmatch(self.normalized_leaf_name)
            and not any(matches_majority(kind, self.sample) for kind in (DATE, BOOLEAN, FRACTION))
        )

    def has_dates(self) -> bool:
        """Return whether most values are dates, with or without a time of day, or Unix times."""
        return matches_majority(DATE, self.sample) or matches_majority(UNIX_TIME, self.sample)

    def has_dates_without_time(self) -> bool:
        """Return whether most values are dates, and none has a time of day other than midnight."""
        if not (matches_majority(DATE, self.sample) or matches_majority(COMPACT_DATE, self.sample)):
            return False
        values = (value.replace("00:00:00", "") for value in self.sample if value)
        return not any(re.search(r"\d:\d\d|[-/.]\d+[ T]\d\d?$", value) for value in values)


@dataclass(frozen=True)
class ColumnSelection:
    """The column selected for a role, or several columns whose values are concatenated."""

    columns: tuple[SourceColumn, ...]
    reason: str

    @property
    def name(self) -> str:
        return "+".join(column.name for column in self.columns)

    def to_choice(self) -> Choice:
        """Return the selection as the profile records it."""
        return Choice(name=self.name, why=self.reason)


type SelectionsByRole = dict[str, ColumnSelection]
