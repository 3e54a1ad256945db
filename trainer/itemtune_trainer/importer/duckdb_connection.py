"""A DuckDB connection with restricted file access and a memory limit, and SQL quoting."""

from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Any, Self

import duckdb
import pyarrow as pa
from duckdb.sqltypes import DuckDBPyType

MEMORY_LIMIT = "1300MB"
MAX_THREADS = 8  # each thread needs a part of MEMORY_LIMIT


class DuckDBConnection:
    """An in-memory database that loads no extension. As a context manager, it closes on exit.

    Args:
        temporary_directory: The only directory that DuckDB may read and write.
        readable_paths: The files outside that directory that DuckDB may open.
        threads: The number of threads, or None for one per core. At most `MAX_THREADS` are used.
    """

    def __init__(
        self, temporary_directory: Path, readable_paths: Iterable[Path], threads: int | None
    ) -> None:
        self.temporary_directory = temporary_directory
        self._view_indexes = count()
        self._connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                "pandas_analyze_sample": 2**40,  # a column's only string id may be in its last row
                "memory_limit": MEMORY_LIMIT,
                "temp_directory": str(temporary_directory / "spill"),
                "threads": min(threads or pa.cpu_count(), MAX_THREADS),
            }
        )
        allowed_paths = []
        for path in readable_paths:
            allowed_paths += [str(path), str(path.resolve())]
        self.execute_sql(f"""
            SET allowed_paths = {quote_list(allowed_paths)};
            SET allowed_directories = {quote_list([str(temporary_directory)])};
            SET enable_external_access = false;
            SET enable_progress_bar = false;
            SET TimeZone = 'UTC';
            SET Calendar = 'gregorian'
        """)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._connection.close()

    def execute_sql(self, statement: str) -> None:
        """Run `statement` and discard its result."""
        self.fetch_rows(statement)

    def fetch_rows(self, query: str) -> list[tuple[Any, ...]]:
        """Return all rows of `query`."""
        return self._connection.execute(query).fetchall()

    def fetch_value(self, query: str) -> Any:
        """Return the first value of the first row of `query`, or None if it has no rows."""
        rows = self.fetch_rows(query)
        return rows[0][0] if rows else None

    def fetch_arrow_table(self, query: str) -> pa.Table:
        """Return the result of `query` as an Arrow table."""
        return self._connection.sql(query).to_arrow_table()

    def has_rows(self, from_clause: str) -> bool:
        """Return whether `from_clause`, such as `FROM events WHERE ...`, selects any row."""
        return bool(self.fetch_rows(f"SELECT true {from_clause} LIMIT 1"))

    def get_column_types(self, relation: str) -> list[tuple[str, DuckDBPyType]]:
        """Return the name and the type of each column of `relation`."""
        result = self._connection.sql(f"FROM {relation}")
        return list(zip(result.columns, result.types, strict=True))

    def register_view(self, frame: Any) -> str:
        """Register `frame`, a data frame or an Arrow table, and return the name of its view."""
        view_name = f"source_{next(self._view_indexes)}"
        self._connection.register(view_name, frame)
        return view_name


def quote_string(text: str) -> str:
    """Return `text` as an SQL string literal."""
    return "'" + text.replace("\0", "").replace("'", "''") + "'"


def quote_list(texts: Iterable[str]) -> str:
    """Return `texts` as an SQL list of string literals."""
    return f"[{', '.join(map(quote_string, texts))}]::VARCHAR[]"


def quote_identifier(name: str) -> str:
    """Return `name` as a quoted SQL identifier."""
    return '"' + name.replace('"', '""') + '"'
