"""The profile of an import: its statistics, its detected settings and its dropped rows."""

from collections.abc import Container
from datetime import datetime

from pydantic import BaseModel, ConfigDict

from itemtune_trainer.errors import InputError
from itemtune_trainer.option_references import reference_option

SIDE_FILE_REASON = "in the side file"
"""The prefix of `Choice.why` for side information that is not a column of the log."""


class Choice(BaseModel):
    """The column that was selected for a role, and the reason."""

    name: str
    why: str


class Lengths(BaseModel):
    """Statistics of the number of events per session."""

    min: int
    median: int
    mean: float
    p95: int
    max: int


class SourcePreview(BaseModel):
    """The beginning of a source's first file. It is empty if the file cannot be read at all."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    columns: list[str] = []
    """The column names; empty for text that is not a table, whose rows are then its lines."""
    rows: list[list[str]] = []


class ImportMetadata(BaseModel):
    """How the files were read. Each stage of the import records its decisions here."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    format: str = ""
    encoding: str | None = None
    columns: dict[str, Choice] = {}
    """The selected columns by role: session, item, time, position, label, side and event."""
    time_format: str | None = None
    has_dates: bool = False
    """Whether the times are dates. Other times only order events."""
    dropped: dict[str, int] = {}
    """The number of dropped rows, by reason."""
    notes: list[str] = []

    def record_dropped_rows(self, reason: str, row_count: int) -> None:
        """Add `row_count` to the number of rows that were dropped for `reason`."""
        if row_count:
            self.dropped[reason] = self.dropped.get(reason, 0) + row_count

    def add_note(self, text: str) -> None:
        """Append `text` to the notes, unless it is a duplicate."""
        if text not in self.notes:
            self.notes.append(text)

    def describe_decisions(self, omitted_roles: Container[str] = ()) -> list[str]:
        """Return a line for each selected column, each reason for dropping rows and each note.

        Args:
            omitted_roles: The roles whose columns are not described.
        """
        return [
            *(
                f"{role.capitalize()} column: {column.name} ({column.why})"
                for role, column in self.columns.items()
                if role not in omitted_roles
            ),
            *(f"Dropped: {reason}: {row_count:,}" for reason, row_count in self.dropped.items()),
            *(f"Note: {note}" for note in self.notes),
        ]

    def build_no_events_error(self) -> InputError:
        """Return the error for an import without events, which lists any dropped rows."""
        if not self.dropped:
            return InputError("The data has no events: it is empty. Check the export.")
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in self.dropped.items())
        return InputError(
            f"The data has no events left, as every row was dropped ({reasons}). "
            f"Check the columns ({reference_option('session')}, {reference_option('item')}, "
            f"{reference_option('time')}) and any filter."
        )


class Profile(ImportMetadata):
    """The summary statistics of a dataset, and how its files were read."""

    sessions: int
    events: int
    items: int
    side_values: int
    """The number of distinct side values; 0 without side information."""
    lengths: Lengths
    repeat_share: float
    """The fraction of consecutive event pairs that have the same item."""
    tied_share: float | None = None
    """The fraction of consecutive event pairs that have the same time; null if not recorded."""
    count_distribution: list[tuple[int, int]]
    """The (rank, event count) of up to 200 items. The most frequent item has rank 1."""
    period: tuple[datetime, datetime] | None
    """The times of the first and the last event, if the times are dates."""
    preview: list[list[str]]
    """The first ten sessions."""
