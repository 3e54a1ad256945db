"""Groups and sorts the rows of event tables into sessions, out of core, with DuckDB."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from itemtune_trainer.data.arrays import to_numpy
from itemtune_trainer.data.corpus import Shard
from itemtune_trainer.importer.duckdb_connection import DuckDBConnection, quote_string
from itemtune_trainer.importer.loading.event_loader import load_events
from itemtune_trainer.importer.loading.plausibility import PlausibilityCheck
from itemtune_trainer.importer.options import ImportOptions
from itemtune_trainer.importer.profile import ImportMetadata
from itemtune_trainer.importer.readers.source_table import SourceTable
from itemtune_trainer.importer.selection.role_selection import select_columns
from itemtune_trainer.importer.sharding.shards import ProgressCallback, build_shard

EVENTS_PER_SHARD = 2_000_000
MAX_SHARD_COUNT = 64  # DuckDB buffers rows for all partitions at the same time
ROWS_PER_BUCKET = 256  # sessions whose first rows are in one bucket are in the same shard

_PROGRESS_AFTER_PARTITIONING = 0.7


class EventLogReader:
    """A `ShardReader` for event tables. The constructor loads, groups and checks the events.

    Args:
        connection: The database in which the tables were opened.
        tables: The tables of the log, in their order.
        options: The import options.
        metadata: Receives the selected columns, the dropped rows and any notes.
    """

    def __init__(
        self,
        connection: DuckDBConnection,
        tables: Sequence[SourceTable],
        options: ImportOptions,
        metadata: ImportMetadata,
    ) -> None:
        self._connection = connection
        tables = [table for table in tables if table.columns[0].sample] or tables[:1]
        table_selections = select_columns(connection, tables, options)
        self._event_order = load_events(connection, tables, table_selections, options, metadata)
        self._has_positions = "position" in metadata.columns
        self.items = self._create_item_table(metadata)
        self._assign_sessions_to_shards()
        check = PlausibilityCheck(connection, tables[0], table_selections[0], options, metadata)
        check.check_reading()

    def iter_shards(self, on_progress: ProgressCallback) -> Iterator[Shard]:
        """Yield sessions in order of first appearance, sorted by time, position and file order."""
        relations = self._partition_events()

        # DuckDB sorts the next partition while the caller processes the current one.
        with ThreadPoolExecutor(max_workers=1) as executor:

            def submit_sort(relation: str) -> Future[pa.Table]:
                query = self._build_sort_query(relation)
                return executor.submit(self._connection.fetch_arrow_table, query)

            pending_sort = submit_sort(relations[0])
            for next_index in range(1, len(relations) + 1):
                sorted_events = pending_sort.result()
                if next_index < len(relations):
                    pending_sort = submit_sort(relations[next_index])
                yield _convert_to_shard(sorted_events)
                remaining_progress = 1 - _PROGRESS_AFTER_PARTITIONING
                on_progress(
                    _PROGRESS_AFTER_PARTITIONING + remaining_progress * next_index / len(relations)
                )

    def _create_item_table(self, metadata: ImportMetadata) -> pa.Table:
        """Create and return the table `items`, with each item's first label and side value."""
        columns = ["item AS id", "count(*) AS event_count"]
        for role in ("label", "side"):
            if role in metadata.columns:
                columns.append(f"arg_min({role}, row_index) AS {role}")
        self._connection.execute_sql(f"""
            CREATE TABLE items AS
            SELECT (row_number() OVER (ORDER BY id) - 1)::UINTEGER AS item_code, *
            FROM (SELECT {", ".join(columns)} FROM events GROUP BY item)
        """)
        padded_id = self._connection.fetch_value(
            r"SELECT min(id) FROM items WHERE regexp_matches(id::VARCHAR, '^\s|\s$|\n')"
        )
        if padded_id:
            metadata.add_note(
                f"Ids are kept as written, including whitespace, as in {padded_id[:60]!r}."
            )
        return self._connection.fetch_arrow_table(
            "SELECT id::VARCHAR AS id, * EXCLUDE (id, item_code, event_count) "
            "FROM items ORDER BY item_code"
        )

    def _assign_sessions_to_shards(self) -> None:
        """Create the table `sessions`, with each session's first row, length and shard index."""
        event_count = self._connection.fetch_value("SELECT count(*) FROM events")
        shard_size = max(EVENTS_PER_SHARD, event_count // MAX_SHARD_COUNT)
        self._connection.execute_sql(f"""
            CREATE TABLE sessions AS
            WITH session_statistics AS MATERIALIZED (
                SELECT session, min(row_index) AS first_row, count(*)::UINTEGER AS event_count
                FROM events GROUP BY session
            ), buckets AS (
                SELECT first_row // {ROWS_PER_BUCKET} AS bucket,
                    (sum(sum(event_count)) OVER (ORDER BY bucket) - sum(event_count))
                        // {shard_size} AS shard_index
                FROM session_statistics GROUP BY bucket
            )
            SELECT session, first_row, event_count, shard_index::UTINYINT AS shard_index
            FROM session_statistics JOIN buckets ON first_row // {ROWS_PER_BUCKET} = bucket
        """)

    def _partition_events(self) -> list[str]:
        """Return a relation for each shard. Sorting each in memory is faster than spilling."""
        position = "position, " if self._has_positions else ""
        all_events = f"""(
            SELECT shard_index, first_row, item_code, row_index, {position}
                {self._event_order.sort_column} AS sort_key
            FROM events JOIN sessions USING (session) JOIN items ON item = id
        )"""
        shard_indexes = self._connection.fetch_rows(
            "SELECT DISTINCT shard_index FROM sessions ORDER BY shard_index"
        )
        if len(shard_indexes) == 1:
            return [all_events]
        directory = self._connection.temporary_directory / "partitions"
        self._connection.execute_sql(f"""
            COPY {all_events} TO {quote_string(str(directory))} (
                FORMAT parquet, PARTITION_BY shard_index, PRESERVE_ORDER false,
                COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 0
            )
        """)
        self._connection.execute_sql("DROP TABLE loaded_rows; DROP TABLE sessions")
        patterns = [directory / f"shard_index={index}" / "*.parquet" for (index,) in shard_indexes]
        return [f"read_parquet({quote_string(str(pattern))})" for pattern in patterns]

    def _build_sort_query(self, relation: str) -> str:
        columns = "first_row, item_code"
        sort_keys = "sort_key, position" if self._has_positions else "sort_key"
        if timestamp := self._event_order.timestamp_sql:
            if self._has_positions:  # a microsecond for each position, so that they are not ties
                window = "PARTITION BY first_row, sort_key ORDER BY position"
                timestamp += f" + dense_rank() OVER ({window}) - 1"
            columns += f", {timestamp} AS time"
        elif self._event_order.sort_column != "row_index":
            columns += f", hash({sort_keys}) AS time_hash"
        return f"SELECT {columns} FROM {relation} ORDER BY first_row, {sort_keys}, row_index"


def _convert_to_shard(sorted_events: pa.Table) -> Shard:
    arrays = {
        name: to_numpy(sorted_events[name].combine_chunks()) for name in sorted_events.column_names
    }
    first_rows = arrays["first_row"]  # a session's first row is its unique key
    session_ends = np.flatnonzero(np.diff(first_rows, append=first_rows[-1] + 1)) + 1
    times = arrays.get("time")
    if (hashes := arrays.get("time_hash")) is not None:
        times = np.cumsum(np.diff(hashes, prepend=hashes[0]) != 0)  # equal only within a tie
    return build_shard(arrays["item_code"], session_ends, times)
