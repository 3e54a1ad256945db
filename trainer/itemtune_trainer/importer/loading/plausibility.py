"""Checks the loaded events as a whole, since the columns were selected on a sample.

An implausible column is an error if it was detected, and a note if the user named it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from itemtune_trainer.importer.detection.column_ranking import get_column_category
from itemtune_trainer.importer.detection.columns import SelectionsByRole, SourceColumn
from itemtune_trainer.importer.detection.value_patterns import DATE, matches_majority
from itemtune_trainer.importer.duckdb_connection import DuckDBConnection
from itemtune_trainer.importer.loading.id_columns import build_rounded_condition
from itemtune_trainer.importer.options import ImportOptions
from itemtune_trainer.importer.profile import ImportMetadata
from itemtune_trainer.importer.readers.source_table import SourceTable
from itemtune_trainer.importer.selection import defects
from itemtune_trainer.importer.selection.column_lookup import build_column_error
from itemtune_trainer.importer.selection.column_statistics import ColumnStatistics
from itemtune_trainer.option_references import reference_option

# In fewer rows, these patterns occur by chance.
_MIN_COUNTER_ROWS = 10
_MIN_CONSTANT_ROWS = 12
_MIN_RUNNING_COUNT_ROWS = 20


class _Finding(NamedTuple):
    role: str
    evidence: str | None
    """A predicate about the role's column, or None if the rule is satisfied."""
    is_error: bool = True
    advice: str = ""


@dataclass(frozen=True)
class PlausibilityCheck:
    """Applies the rules to the aggregates in the tables `sessions` and `items`."""

    connection: DuckDBConnection
    table: SourceTable
    """The first table of the log."""
    selections: SelectionsByRole
    options: ImportOptions
    metadata: ImportMetadata

    def check_reading(self) -> None:
        """Raise `InputError` or add a note for each column whose values contradict its role."""
        findings = [*self._inspect_sessions(), *self._inspect_items(), *self._inspect_times()]
        for role, evidence, is_error, advice in findings:
            if evidence is None:
                continue
            name = self.selections[role].name
            statement = f"The {role} column {name!r} {evidence}."
            if is_error and not getattr(self.options, role):
                cause = (
                    f"{statement} {advice}To use it anyway, pass {reference_option(role, name)}."
                )
                raise build_column_error(self.table, role, cause)
            self.metadata.add_note(statement)

    def _inspect_sessions(self) -> Iterator[_Finding]:
        if "session" not in self.selections:
            return
        missing_count = 0
        if "no session id" in self.metadata.dropped:  # a row without an item is no event anyway
            missing_count = self.connection.fetch_value("""
                SELECT count(*) FROM loaded_rows
                WHERE drop_reason = 'no session id' AND item IS NOT NULL
            """)
        statistics = ColumnStatistics.from_value_counts(
            self.connection, "SELECT session, event_count FROM sessions", missing_count
        )
        yield _Finding("session", defects.describe_missing_values(statistics))
        placeholder = defects.find_placeholder(statistics, has_alternative=False)
        yield _Finding(
            "session",
            defects.describe_placeholder(statistics, has_alternative=False),
            advice=f"To drop those rows, add {reference_option('missing', placeholder)}. ",
        )
        yield _Finding(
            "session",
            self._describe_row_key("session", statistics),
            is_error=self._has_alternative("session") and not self.options.event_types,
        )
        yield self._find_rounded_id("session", "SELECT session FROM sessions")

    def _inspect_items(self) -> Iterator[_Finding]:
        statistics = ColumnStatistics.from_value_counts(
            self.connection, "SELECT id, event_count FROM items", missing_count=0
        )
        column = self.selections["item"].columns[0]
        is_error = self._has_alternative("item")
        yield _Finding("item", self._describe_row_key("item", statistics), is_error)
        yield _Finding("item", defects.describe_constant(statistics, _MIN_CONSTANT_ROWS), is_error)
        if len(column.sample) >= _MIN_RUNNING_COUNT_ROWS and self._restarts_in_each_session(column):
            yield _Finding("item", defects.describe_line_numbers(column), is_error)
        if matches_majority(DATE, column.sample) and not column.has_dates_without_time():
            yield _Finding("item", "contains times", is_error)
        yield self._find_rounded_id("item", "SELECT id FROM items")

    def _inspect_times(self) -> Iterator[_Finding]:
        if "position" in self.selections and self.connection.has_rows(
            "FROM events WHERE NOT coalesce(isfinite(position), false)"
        ):
            evidence = "has no number for some events, which come last among their ties"
            yield _Finding("position", evidence, is_error=False)
        if missing_count := self.metadata.dropped.get("no time"):
            event_count = self.connection.fetch_value("SELECT sum(event_count) FROM items")
            value_count = event_count + self.metadata.dropped.get("unreadable time", 0)
            statistics = ColumnStatistics(value_count, missing_count)
            yield _Finding("time", defects.describe_missing_values(statistics))

    def _restarts_in_each_session(self, column: SourceColumn) -> bool:
        """Return whether all sampled sessions start with the same value of `column`."""
        if column.is_list or "session" not in self.selections:
            return False
        first_values: dict[str | None, str | None] = {}
        session_ids = self.selections["session"].columns[-1].sample
        for session_id, value in zip(session_ids, column.sample, strict=False):
            first_values.setdefault(session_id, value)
        return len(first_values) > 1 and len(set(first_values.values())) == 1

    def _describe_row_key(self, role: str, statistics: ColumnStatistics) -> str | None:
        column = self.selections[role].columns[0]
        is_counter = statistics.is_counter or column.has_monotonic_numbers()
        min_row_count = _MIN_COUNTER_ROWS if is_counter else defects.MIN_CONCLUSIVE_UNIQUE_ROWS
        return defects.describe_row_key(statistics, min_row_count)

    def _find_rounded_id(self, role: str, id_query: str) -> _Finding:
        example = self.connection.fetch_value(f"""
            SELECT min(id) FROM ({id_query}) ids(id)
            WHERE typeof(id) = 'VARCHAR' AND {build_rounded_condition("id::VARCHAR")}
        """)
        evidence = example and f"has rounded numbers such as {example!r}, which merge different ids"
        return _Finding(role, evidence, advice="Export the ids again, as text. ")

    def _has_alternative(self, role: str) -> bool:
        """Return whether another column could have `role`. If none can, there is nothing to ask."""
        selected = {
            column
            for selected_role, selection in self.selections.items()
            for column in selection.columns
            if selected_role != "label"
        }
        other_roles = {"session", "item", "time", "event"} - {role}
        return any(
            column not in selected
            and column.could_be_ids()
            and len(set(column.sample)) < len(column.sample)
            and not any(get_column_category(other_role, column) for other_role in other_roles)
            for column in self.table.columns
        )
