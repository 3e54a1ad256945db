"""The rules by which a column's statistics contradict its role.

Each function returns its evidence as a predicate, such as `is empty in 7 of 8 rows`, or None. The
same rules compare candidates on a sample, and check the selected columns on the whole log.
"""

from itemtune_trainer.importer.detection.columns import SourceColumn
from itemtune_trainer.importer.detection.value_patterns import ANONYMOUS_USER
from itemtune_trainer.importer.selection.column_statistics import ColumnStatistics

MAX_MISSING_FRACTION = 0.5
MIN_CONCLUSIVE_UNIQUE_ROWS = 200  # fewer events of a large catalogue may well be all different
NEGLIGIBLE_MISSING_FRACTION = 0.05
_MIN_PLACEHOLDER_FRACTION = 0.01


def describe_missing_values(
    statistics: ColumnStatistics, max_fraction: float = MAX_MISSING_FRACTION
) -> str | None:
    """Describe a column in which more than `max_fraction` of the rows have no value."""
    if statistics.missing_fraction <= max_fraction:
        return None
    return f"is empty in {statistics.missing_count:,} of {statistics.row_count:,} rows"


def describe_constant(statistics: ColumnStatistics, min_row_count: int) -> str | None:
    """Describe a column that has one value, in at least `min_row_count` rows."""
    if statistics.distinct_count != 1 or statistics.value_count < min_row_count:
        return None
    (value,) = statistics.frequent_values
    return f"is {value[:40]!r} in all {statistics.value_count:,} rows"


def describe_row_key(statistics: ColumnStatistics, min_row_count: int) -> str | None:
    """Describe a column in which no value repeats, in at least `min_row_count` rows."""
    if not statistics.is_unique or statistics.value_count < min_row_count:
        return None
    return f"differs in each of {statistics.value_count:,} rows, like a row key"


def describe_line_numbers(column: SourceColumn) -> str | None:
    """Describe a column whose first values are like 1, 2, 3, 1, 2."""
    return "counts up repeatedly, like a line number" if column.has_running_counts() else None


def describe_placeholder(statistics: ColumnStatistics, *, has_alternative: bool) -> str | None:
    """Describe a session column in which one value stands for all guests."""
    value = find_placeholder(statistics, has_alternative=has_alternative)
    if value is None:
        return None
    return (
        f"is {value!r}, a usual placeholder for guests, in {statistics.frequent_values[value]:,} "
        f"of {statistics.row_count:,} rows"
    )


def find_placeholder(statistics: ColumnStatistics, *, has_alternative: bool) -> str | None:
    """Return the value, such as `Guest` or `0`, that would merge all guests into one session.

    Args:
        statistics: The statistics of a session column.
        has_alternative: Whether another column could group the events, as in a shop's orders.
    """
    for index, (value, row_count) in enumerate(statistics.frequent_values.items()):
        if row_count < 2 or not ANONYMOUS_USER.fullmatch(value):
            continue
        if value in ("0", "0.0"):
            if index == 0 and _is_zero_an_outlier(statistics, has_alternative=has_alternative):
                return value
        elif index == 0 or row_count >= _MIN_PLACEHOLDER_FRACTION * statistics.row_count:
            return value
    return None


def _is_zero_an_outlier(statistics: ColumnStatistics, *, has_alternative: bool) -> bool:
    """Return whether 0, the most frequent id, has too many rows to be the first of the ids."""
    zero_count, *other_counts = statistics.frequent_values.values()
    if not other_counts:
        return has_alternative
    ratio = zero_count / other_counts[0]
    if 1 not in statistics.integer_range:  # the ids are not numbered from 0
        return zero_count >= 4 and ratio >= 1.5
    if has_alternative:
        return zero_count >= 6 and ratio >= 2
    # With Zipf-distributed lengths, a given one of n sessions leads by a ratio r with a probability
    # of 1 / (n r).
    return ratio >= 3 and ratio * statistics.distinct_count >= 50 and zero_count >= 10
