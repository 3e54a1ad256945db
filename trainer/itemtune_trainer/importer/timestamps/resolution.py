"""Resolves the date order or the numeric unit of the time column, from all of its values."""

from dataclasses import dataclass

from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.duckdb_connection import DuckDBConnection
from itemtune_trainer.importer.options import ImportOptions
from itemtune_trainer.importer.profile import ImportMetadata
from itemtune_trainer.importer.time_units import (
    MAX_TIMESTAMP,
    MICROSECONDS_PER_UNIT,
    MIN_TIMESTAMP,
    parse_iso_timestamp,
)
from itemtune_trainer.importer.timestamps.parsers import NUMERIC_FORMATS, TimeParser
from itemtune_trainer.option_references import reference_option

# A number is detected as a Unix time if it lies in this range in some unit.
_MIN_UNIX_TIMESTAMP = parse_iso_timestamp("1985-01-01")
_MAX_UNIX_TIMESTAMP = parse_iso_timestamp("2100-01-01")
_MAX_OUTLIER_FRACTION = 0.05
_SPREADSHEET_EPOCH = parse_iso_timestamp("1899-12-30")


@dataclass(frozen=True)
class EventOrder:
    """How the events of a session are sorted, and which timestamps are stored."""

    sort_column: str
    """The column of the view `events` to sort by."""
    timestamp_sql: str | None = None
    """Converts that column, aliased `sort_key`, to a timestamp. None if the dates are unknown."""


def resolve_event_order(
    connection: DuckDBConnection,
    parser: TimeParser,
    options: ImportOptions,
    metadata: ImportMetadata,
) -> EventOrder:
    """Select the candidate format that is valid for the whole time column.

    Args:
        connection: The database, whose view `events` has a column for each candidate format.
        parser: The parser with which the events were loaded.
        options: The import options.
        metadata: Receives `time_format`, `has_dates` and any notes.
    """
    candidate_formats = list(parser.expressions)
    if candidate_formats[0] in NUMERIC_FORMATS:
        return _resolve_numeric_times(connection, candidate_formats[0], options, metadata)

    date_format, *alternative_formats = _find_valid_formats(connection, candidate_formats)
    examples = {
        name: example
        for name in alternative_formats
        if (example := _find_example(connection, f"{date_format} <> {name}"))
    }
    for name, example in examples.items():
        _check_ambiguous_dates(connection, date_format, name, example, options, metadata)
    if examples:
        return EventOrder(date_format)
    if alternative_formats:
        metadata.time_format = "dates"
    elif date_format == "iso":
        metadata.time_format = "ISO dates"
    else:
        metadata.time_format = f"dates, {date_format.replace('_', ' ')}"
    metadata.has_dates = True
    return EventOrder(date_format, "sort_key")


def _find_example(connection: DuckDBConnection, condition: str) -> str | None:
    """Return the unparsed time of the first event that satisfies `condition`."""
    example: str | None = connection.fetch_value(
        f"SELECT time_text FROM events WHERE {condition} LIMIT 1"
    )
    return example


def _find_valid_formats(connection: DuckDBConnection, formats: list[str]) -> list[str]:
    """Return those of `formats` that parse every value."""
    if len(formats) == 1:
        return formats
    unparsed_values = {name: _find_example(connection, f"{name} IS NULL") for name in formats}
    valid_formats = [name for name in formats if unparsed_values[name] is None]
    if not valid_formats:
        raise InputError(
            f"The dates have inconsistent formats: {unparsed_values['month_first']!r} cannot be "
            f"month first, and {unparsed_values['day_first']!r} cannot be day first. Write them "
            "all as 2024-03-25."
        )
    # Dates like 24-03-02 are rare, so `year_first` is kept only if it gives the shortest period.
    if "year_first" in valid_formats and len(valid_formats) > 1:
        periods = {
            name: connection.fetch_value(f"SELECT max({name}) - min({name}) FROM events")
            for name in valid_formats
        }
        year_first_period = periods.pop("year_first")
        if year_first_period >= min(periods.values()):
            valid_formats.remove("year_first")
    return valid_formats


def _check_ambiguous_dates(
    connection: DuckDBConnection,
    date_format: str,
    alternative_format: str,
    example: str,
    options: ImportOptions,
    metadata: ImportMetadata,
) -> None:
    """Raise `InputError` if the two formats give different sessions, and add a note otherwise."""
    misordered_events = f"""
        FROM events
        QUALIFY lag({alternative_format})
            OVER (PARTITION BY session ORDER BY {date_format}, row_index) > {alternative_format}
    """
    first_order = date_format.replace("_", "-")
    second_order = alternative_format.replace("_", "-")
    ambiguity = f"Dates such as {example!r} can be read {first_order} or {second_order}"
    if options.requires_dates or connection.has_rows(misordered_events):
        raise InputError(
            f"{ambiguity}, and the sessions would differ. "
            f"Pass {reference_option('date_order', first_order)} "
            f"or {reference_option('date_order', second_order)}."
        )
    metadata.time_format = f"dates, {first_order} or {second_order}"
    metadata.add_note(
        f"{ambiguity}. The sessions are the same either way. "
        "To keep the dates, set the option `date_order` to one of these."
    )


def _resolve_numeric_times(
    connection: DuckDBConnection, column: str, options: ImportOptions, metadata: ImportMetadata
) -> EventOrder:
    ((min_time, max_time),) = connection.fetch_rows(
        f"SELECT min({column}), max({column}) FROM events"
    )
    unit = options.time_unit or _detect_column_unit(
        connection, column, min_time, max_time, metadata
    )
    if not unit:
        metadata.time_format = "numbers"
        return EventOrder(column)

    epoch = _SPREADSHEET_EPOCH if unit == "d" else 0
    scale = MICROSECONDS_PER_UNIT[unit]
    if not MIN_TIMESTAMP < min_time * scale + epoch <= max_time * scale + epoch < MAX_TIMESTAMP:
        raise InputError(
            f"Times from {min_time} to {max_time} are out of range. "
            f"Check {reference_option('time')} and {reference_option('time_unit')}."
        )
    metadata.has_dates = True
    metadata.time_format = "spreadsheet days" if unit == "d" else f"Unix time in {unit}"
    microseconds = "sort_key // 1000" if unit == "ns" else f"sort_key * {int(scale)}"
    return EventOrder(column, f"({microseconds})::BIGINT + {epoch}")


def _detect_column_unit(
    connection: DuckDBConnection,
    column: str,
    min_time: float,
    max_time: float,
    metadata: ImportMetadata,
) -> str | None:
    """Return the unit of a column of Unix times, or None if it contains other numbers."""
    min_unit = _detect_unix_unit(min_time)
    max_unit = _detect_unix_unit(max_time)
    if min_unit and max_unit and min_unit != max_unit:
        raise InputError(
            f"The times mix units: {min_time} looks like {min_unit} and {max_time} like "
            f"{max_unit} since 1970. Convert them to one unit, or pass "
            f"{reference_option('time_unit')} if they already have one."
        )
    if max_unit and not min_unit:
        threshold = _MIN_UNIX_TIMESTAMP / MICROSECONDS_PER_UNIT[max_unit]
        outlier_fraction = connection.fetch_value(
            f"SELECT count(*) FILTER ({column} < {threshold}) / count(*) FROM events"
        )
        if outlier_fraction > _MAX_OUTLIER_FRACTION:
            return None  # a counter whose largest values are in the range of Unix times
        metadata.add_note(f"A few times, such as {min_time}, are far earlier than the rest.")
    return max_unit


def _detect_unix_unit(time: float) -> str | None:
    for unit in ("s", "ms", "us", "ns"):
        if _MIN_UNIX_TIMESTAMP < time * MICROSECONDS_PER_UNIT[unit] < _MAX_UNIX_TIMESTAMP:
            return unit
    return None
