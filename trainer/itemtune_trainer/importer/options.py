"""The import options, from which the command-line flags and the form fields are generated."""

import codecs
import re
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.row_conditions import parse_row_conditions
from itemtune_trainer.importer.time_units import MICROSECONDS_PER_UNIT, parse_iso_timestamp
from itemtune_trainer.option_references import reference_option

OPTION_NAMES_BY_ROLE = {
    "session": "session",
    "item": "item",
    "time": "time",
    "label": "label",
    "side": "side_column",
    "event": "event_column",
}
"""The roles that a column can have, each with the option that selects its column."""
PRIMARY_ROLES = ("session", "item", "time")
SUBSET_OPTIONS = frozenset({"since", "until", "sample", "sample_seed"})
"""These select a part of one log, so new data does not inherit them."""


class ImportOptions(BaseModel):
    """How to read a log. Omitted options are detected, and preparation is off by default."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, coerce_numbers_to_str=True
    )

    session: str | None = None
    """The column that groups events (a session, user or order), by name or number from 1; `none`
    reads one user's history."""
    item: str | None = None
    """The column of item ids, by name or number."""
    time: str | None = None
    """The column that orders events, by name or number; `none` keeps the file's order."""
    label: str | None = None
    """A column of item names to show beside the ids."""
    side_column: str | None = None
    """The column of side information, such as an artist; in the side file if there is one."""
    event_types: str | None = None
    """Keep only events of these types, separated by commas."""
    event_column: str | None = None
    """The column that contains each event's type."""

    format: Literal["sessions", "table", "json"] | None = None
    """The format of a text file: a session on each line, a delimited table, or JSON."""
    separator: str | None = Field(default=None, min_length=1, max_length=4)
    """The separator between columns, or between the ids of a session; `tab` for a tab."""
    header: Literal["yes", "no"] | None = None
    """Whether a table starts with the names of its columns."""
    prefix_fields: int | None = Field(default=None, ge=0, le=100)
    """The number of fields, such as a user or a length, before the ids in a line of sessions."""
    encoding: str | None = None
    """The encoding of text files, where it is not UTF-8, UTF-16 or Windows-1252."""
    sheet: str | None = None
    """The sheet of a workbook, by name."""
    date_order: Literal["day-first", "month-first", "year-first"] | None = None
    """How to read a date such as 01/02/2024."""
    time_unit: Literal["d", "s", "ms", "us", "ns"] | None = None
    """The unit of numeric times since 1970; `d` is a spreadsheet's day number."""
    missing: str | None = None
    """Values that mark an empty cell, separated by commas, such as `NULL,NA`."""
    ignore_quotes: bool = False
    """Read quotation marks in a text file as ordinary characters."""
    skip_bad_rows: bool = False
    """Drop and count rows with the wrong number of cells or an unreadable time."""

    drop_rows: str | None = Field(default=None, max_length=2000)
    """Drop rows that meet any of these conditions, like `Quantity < 1; Invoice starts with C`."""
    drop_items: str | None = None
    """Drop the events of these item ids, separated by commas."""
    since: str | None = None
    """Keep events from this ISO date or time on (UTC unless it has an offset)."""
    until: str | None = None
    """Keep events before this ISO date or time."""
    gap: str | None = None
    """Start a new session after inactivity longer than this, such as `90s`, `30m`, `2h` or `7d`."""
    collapse_repeats: bool = False
    """Keep one event of each run of the same item."""
    min_length: int | None = Field(default=None, ge=1, lt=2**31)
    """Drop sessions with fewer events."""
    max_length: int | None = Field(default=None, ge=1, lt=2**31)
    """Keep only this many of the last events of each session."""
    sample: float | None = Field(default=None, gt=0, le=1)
    """Keep each session with this probability."""
    sample_seed: int = Field(default=0, ge=0)
    """The seed of that sample."""

    @field_validator("separator")
    @classmethod
    def _parse_tab_alias(cls, separator: str | None) -> str | None:
        return "\t" if separator in ("tab", r"\t") else separator

    @field_validator("encoding")
    @classmethod
    def _normalize_encoding(cls, encoding: str | None) -> str | None:
        try:
            "".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError("not a known encoding; try one such as cp1251 or shift_jis") from None
        return encoding and codecs.lookup(encoding).name

    @model_validator(mode="after")
    def _validate_preparation(self) -> Self:
        parse_row_conditions(self.drop_rows)
        if self.gap:
            parse_gap(self.gap)
        since = _parse_time_bound("since", self.since)
        until = _parse_time_bound("until", self.until)
        if since is not None and until is not None and since >= until:
            raise InputError(
                f"{reference_option('since')} must be earlier than {reference_option('until')}"
            )
        if self.min_length and self.max_length and self.min_length > self.max_length:
            raise InputError(
                f"{reference_option('min_length')} must not exceed {reference_option('max_length')}"
            )
        return self

    @property
    def requires_dates(self) -> bool:
        """Whether a preparation step needs each event's date, and not only the events' order."""
        return bool(self.since or self.until or self.gap)


def parse_gap(text: str) -> int:
    """Return the duration `text`, such as `30m`, in microseconds."""
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(s|m|min|h|d)", text)
    if not match:
        raise InputError(
            f"{reference_option('gap')} takes a number and a unit, like 90s, 30m, 2h or 7d, "
            f"not {text!r}"
        )
    amount, unit = match.groups()
    return round(float(amount) * MICROSECONDS_PER_UNIT["m" if unit == "min" else unit])


def split_comma_list(text: str | None) -> list[str]:
    """Return the non-blank, comma-separated values of `text`, without surrounding whitespace."""
    return [value.strip() for value in (text or "").split(",") if value.strip()]


def _parse_time_bound(option_name: str, text: str | None) -> int | None:
    if not text:
        return None
    try:
        return parse_iso_timestamp(text)
    except ValueError:
        raise InputError(
            f"{reference_option(option_name)} takes a date like 2024-03-25, not {text!r}"
        ) from None
