"""The statistics of a column's values, in a sample of rows or in the whole log."""

from dataclasses import dataclass, field
from typing import Self

from itemtune_trainer.importer.duckdb_connection import DuckDBConnection

_FREQUENT_VALUE_COUNT = 100  # includes every value with at least 1% of the rows


@dataclass(frozen=True)
class ColumnStatistics:
    """The counts from which the rules in `defects` judge a column."""

    value_count: int
    """The number of rows that have a value."""
    missing_count: int
    distinct_count: int = 0
    frequent_values: dict[str, int] = field(default_factory=dict)
    """The row count of each of the most frequent values, in descending order."""
    integer_range: range = range(0)
    """From the lowest to the highest positive integer among the values."""

    @classmethod
    def from_value_counts(
        cls, connection: DuckDBConnection, query: str, missing_count: int
    ) -> Self:
        """Aggregate `query`, which selects each distinct value and its number of rows."""
        value_counts = f"({query}) value_counts(value, row_count)"
        ((value_count, distinct_count, min_integer, max_integer),) = connection.fetch_rows(f"""
            SELECT coalesce(sum(row_count), 0), count(*),
                min(number) FILTER (number > 0), max(number)
            FROM (SELECT row_count, try_cast(value AS BIGINT) AS number FROM {value_counts})
        """)
        frequent_values = connection.fetch_rows(f"""
            SELECT value::VARCHAR, row_count FROM {value_counts}
            ORDER BY row_count DESC, value LIMIT {_FREQUENT_VALUE_COUNT}
        """)
        integer_range = range(min_integer, max_integer + 1) if min_integer else range(0)
        return cls(value_count, missing_count, distinct_count, dict(frequent_values), integer_range)

    @property
    def row_count(self) -> int:
        return self.value_count + self.missing_count

    @property
    def missing_fraction(self) -> float:
        return self.missing_count / max(self.row_count, 1)

    @property
    def is_unique(self) -> bool:
        """Whether no value occurs twice."""
        return self.distinct_count == self.value_count

    @property
    def is_counter(self) -> bool:
        """Whether the values are unique and nearly consecutive, as auto-increment keys are."""
        range_size = self.integer_range.stop - self.integer_range.start
        return self.is_unique and self.value_count / 2 < range_size <= 2 * self.value_count
