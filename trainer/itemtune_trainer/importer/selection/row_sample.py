"""A bounded sample of a log's rows, which provides the evidence for selecting its columns."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from itemtune_trainer.importer.detection.columns import SourceColumn
from itemtune_trainer.importer.detection.text_sample import SAMPLE_ROW_COUNT
from itemtune_trainer.importer.detection.value_patterns import ANONYMOUS_USER
from itemtune_trainer.importer.duckdb_connection import DuckDBConnection
from itemtune_trainer.importer.options import ImportOptions
from itemtune_trainer.importer.readers.missing_values import (
    NULL_MARKERS_SQL,
    nullify_missing_values,
)
from itemtune_trainer.importer.readers.source_table import SourceTable
from itemtune_trainer.importer.selection.column_statistics import ColumnStatistics

MAX_SAMPLED_TABLES = 20
MAX_SAMPLED_ROWS = 50_000
_MAX_SAMPLED_CELLS = 1_000_000


class RowSample:
    """The first rows of some tables with the same column names. It is loaded on first use.

    All such tables are judged by one sample, so that they get the same columns. A list contributes
    its first element, and null markers are missing values.

    Args:
        connection: The database in which the tables were opened.
        tables: The tables, of which up to `MAX_SAMPLED_TABLES` evenly spaced ones are read.
        options: The import options.
    """

    def __init__(
        self, connection: DuckDBConnection, tables: Sequence[SourceTable], options: ImportOptions
    ) -> None:
        self._connection = connection
        self._tables = tables[:: -(-len(tables) // MAX_SAMPLED_TABLES)]
        self._options = options
        self.table_count = len(tables)
        self._column_names = [column.name for column in tables[0].columns]
        row_limit = min(MAX_SAMPLED_ROWS, _MAX_SAMPLED_CELLS // len(self._column_names))
        self._rows_per_table = max(SAMPLE_ROW_COUNT, row_limit // len(self._tables))
        self._statistics: dict[str, ColumnStatistics] = {}
        self._results: dict[str, Any] = {}

    @property
    def is_complete(self) -> bool:
        """Whether the sampled tables have no further rows."""
        max_row_count = self._fetch_value(
            f"SELECT max(row_count) FROM (SELECT count(*) AS row_count FROM {self._table_name} "
            "GROUP BY table_index)"
        )
        return (max_row_count or 0) < self._rows_per_table

    def get_statistics(self, column: SourceColumn) -> ColumnStatistics:
        """Return the statistics of the sampled values of `column`."""
        alias = self._get_alias(column)
        if alias not in self._statistics:
            self._statistics[alias] = ColumnStatistics.from_value_counts(
                self._connection,
                f"SELECT {alias}, count(*) {self._select_rows([column])} GROUP BY {alias}",
                self._fetch_value(f"SELECT count(*) - count({alias}) FROM {self._table_name}"),
            )
        return self._statistics[alias]

    def count_rows(self, *columns: SourceColumn) -> int:
        """Return the number of rows that have a value in all of `columns`."""
        return int(self._fetch_value(f"SELECT count(*) {self._select_rows(columns)}"))

    def count_distinct(self, *columns: SourceColumn) -> int:
        """Return the number of distinct combinations of values in `columns`."""
        combinations = f"SELECT DISTINCT {self._join_aliases(columns)} {self._select_rows(columns)}"
        return int(self._fetch_value(f"SELECT count(*) FROM ({combinations})"))

    def count_duplicates(self, *columns: SourceColumn) -> int:
        """Return the number of rows that repeat an earlier combination of values in `columns`."""
        return self.count_rows(*columns) - self.count_distinct(*columns)

    def count_users_of_sessions(self, session: SourceColumn, user: SourceColumn) -> tuple[int, int]:
        """Return the number of session ids with a known user, and of (session, user) pairs."""
        is_known = f"NOT regexp_full_match(user_id, '(?i){ANONYMOUS_USER.pattern}')"
        pairs = f"SELECT {self._join_aliases([session, user])} {self._select_rows([session, user])}"
        if not self.is_complete and self.get_statistics(user).distinct_count == 1:
            pairs = f"FROM {self._load_all_pairs(session, user)}"  # the log is sorted by user
        session_count, pair_count = self._fetch_value(f"""
            SELECT [count(DISTINCT session_id), count(*)]
            FROM (SELECT DISTINCT * FROM ({pairs})) pairs(session_id, user_id)
            WHERE {is_known} AND session_id IS NOT NULL
        """)
        return session_count, pair_count

    def fetch_groups(self, keys: Sequence[SourceColumn], column: SourceColumn) -> list[list[str]]:
        """Return the values of `column`, in file order, for each combination of `keys`."""
        groups: list[list[str]] | None = self._fetch_value(f"""
            SELECT list(group_values) FROM (
                SELECT list({self._get_alias(column)} ORDER BY rowid) AS group_values
                {self._select_rows([*keys, column])} GROUP BY {self._join_aliases(keys)}
            )
        """)
        return groups or []

    @cached_property
    def _table_name(self) -> str:
        table_name = f"sample_{id(self)}"
        for table_index, table in enumerate(self._tables):
            cells = ", ".join(
                f"{column.first_value_sql} AS cell_{index}"
                for index, column in enumerate(table.columns)
            )
            values = ", ".join(
                f"{self._nullify_markers(f'cell_{index}')} AS value_{index}"
                for index in range(len(table.columns))
            )
            statement = (
                f"INSERT INTO {table_name}"
                if table_index
                else f"CREATE OR REPLACE TABLE {table_name} AS"
            )
            rows = f"SELECT {cells} FROM {table.relation} LIMIT {self._rows_per_table}"
            table.execute_scan(
                self._connection,
                f"{statement} SELECT {table_index} AS table_index, {values} FROM ({rows})",
            )
        return table_name

    def _load_all_pairs(self, *columns: SourceColumn) -> str:
        """Return a table of the distinct values of `columns` in all rows of the first table."""
        table = self._tables[0]
        indexes = [self._column_names.index(column.name) for column in columns]
        table_name = f"{self._table_name}_pairs_{'_'.join(map(str, indexes))}"
        values = ", ".join(
            self._nullify_markers(table.columns[index].first_value_sql) for index in indexes
        )
        query = f"SELECT DISTINCT {values} FROM {table.relation}"
        table.execute_scan(self._connection, f"CREATE TABLE IF NOT EXISTS {table_name} AS {query}")
        return table_name

    def _nullify_markers(self, sql: str) -> str:
        value = nullify_missing_values(sql, self._options)
        if self._options.missing is not None:
            return value
        return f"CASE WHEN {sql} NOT IN {NULL_MARKERS_SQL} THEN {value} END"

    def _fetch_value(self, query: str) -> Any:
        if query not in self._results:  # every table of the log repeats the same queries
            self._results[query] = self._connection.fetch_value(query)
        return self._results[query]

    def _select_rows(self, columns: Sequence[SourceColumn]) -> str:
        conditions = (f"{self._get_alias(column)} IS NOT NULL" for column in columns)
        return f"FROM {self._table_name} WHERE {' AND '.join(conditions)}"

    def _join_aliases(self, columns: Sequence[SourceColumn]) -> str:
        return ", ".join(map(self._get_alias, columns))

    def _get_alias(self, column: SourceColumn) -> str:
        return f"value_{self._column_names.index(column.name)}"
