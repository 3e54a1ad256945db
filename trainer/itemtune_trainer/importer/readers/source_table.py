"""The format-independent table that every reader returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import duckdb

from itemtune_trainer.importer.detection.columns import SourceColumn
from itemtune_trainer.importer.duckdb_connection import DuckDBConnection
from itemtune_trainer.importer.readers.errors import translate_read_errors


@dataclass(frozen=True)
class SourceTable:
    """An SQL relation over the rows of a file, sheet or data frame, in their original order."""

    name: str
    """The name to use in messages."""
    format_name: str
    relation: str
    """The SQL that follows FROM."""
    columns: list[SourceColumn]
    handle_csv_error: Callable[[str, str], int] | None = None
    """Takes a failed statement and DuckDB's message. It raises `InputError`, or retries the
    statement and returns the number of malformed rows."""
    title_row_count: int = 0
    notes: Sequence[str] = ()

    def execute_scan(self, connection: DuckDBConnection, statement: str) -> int:
        """Run a statement that reads every row, and return the number of skipped malformed rows.

        Args:
            connection: The database in which the table was opened.
            statement: An SQL statement that selects from `relation`.
        """
        with translate_read_errors(self.name, self.format_name):
            try:
                connection.execute_sql(statement)
            except duckdb.InvalidInputException as error:
                if self.handle_csv_error and "CSV Error" in str(error):
                    return self.handle_csv_error(statement, str(error))
                raise
        return 0
