"""Builds the SQL expressions that parse the string column `time_text`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from itemtune_trainer.importer.detection.value_patterns import NUMBER, matches_majority
from itemtune_trainer.importer.duckdb_connection import quote_list
from itemtune_trainer.importer.options import ImportOptions
from itemtune_trainer.importer.time_units import parse_iso_timestamp

NUMERIC_FORMATS = ("integer_time", "decimal_time")

# Abbreviations with several meanings (BST, CST, IST) are omitted, so that they are rejected.
_UTC_OFFSET_HOURS = {
    "z": 0,
    "utc": 0,
    "gmt": 0,
    "wet": 0,
    "cet": 1,
    "cest": 2,
    "eet": 2,
    "eest": 3,
    "jst": 9,
    "est": -5,
    "edt": -4,
    "mst": -7,
    "mdt": -6,
    "pst": -8,
    "pdt": -7,
    "aest": 10,
    "aedt": 11,
}
_FORMATS_BY_DATE_ORDER = {
    "day_first": ["%d %m %y", "%d %m %Y"],
    "month_first": ["%m %d %y", "%m %d %Y"],
    "year_first": ["%y %m %d"],
}
_MONTH_NAME_FORMATS = [
    "%d %b %y",
    "%d %b %Y",
    "%d %B %Y",
    "%b %d %y",
    "%b %d %Y",
    "%B %d %Y",
    "%Y %b %d",
    "%Y %B %d",
]
_YEAR_1000_TIMESTAMP = parse_iso_timestamp("1000-01-01")

_ISO_PATTERN = r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d(\.\d+)?)?"
_FIXED_FORMAT_PATTERN = r"\d\d?([-/.])\d\d?\1(\d\d)?\d\d( \d\d?:\d\d(:\d\d)?( [AP]M)?)?"
_GENERAL_PATTERN = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(.*?)"
    r"(?:(?: at|[t ,:_])+(\d\d?)[:.]([0-5]\d)(?:[:.](\d\d(?:[.,]\d+)?))? ?(?:([ap])\.?m\b\.?)?"
    r" ?([a-z]{1,4}\b)?(?:([-+])(\d\d?):?(\d\d)?)? ?\[?([a-z]+/[\w/-]+)?\]?( \d{4})?)?$"
)
_GENERAL_PATTERN_GROUPS = [
    "date",
    "hour",
    "minute",
    "second",
    "meridiem",
    "zone_abbreviation",
    "offset_sign",
    "offset_hours",
    "offset_minutes",
    "zone_name",
    "trailing_year",
]

_INTEGER_SQL = r"""CASE
    WHEN regexp_full_match(time_text, '-?\d+') THEN try_cast(time_text AS BIGINT)
END"""
# The comma in 1,234 is either a decimal or a thousands separator, so that value is rejected.
_DECIMAL_SQL = r"""try_cast(CASE
    WHEN regexp_full_match(time_text, '-?[1-9]\d{0,2},\d{3}') THEN NULL
    WHEN regexp_full_match(time_text, '\d{1,3}(,\d{3})+(\.\d+)?') THEN replace(time_text, ',', '')
    WHEN regexp_full_match(time_text, '\d{1,3}(\.\d{3}){2,}') THEN replace(time_text, '.', '')
    WHEN regexp_matches(time_text, '\d') THEN replace(time_text, ',', '.')
END AS DOUBLE)"""
# A cast to TIMESTAMP ignores whatever follows the seconds, such as an offset or PM.
_ISO_SQL = rf"""CASE
    WHEN time_text LIKE '____-__-_____:__:__' THEN epoch_us(try_cast(time_text AS TIMESTAMP))
    WHEN regexp_full_match(time_text, '{_ISO_PATTERN}(Z| UTC)?|\d{{4}}-\d\d-\d\d')
        THEN epoch_us(try_cast(time_text AS TIMESTAMP))
    WHEN time_text LIKE '____-__-__ __' THEN epoch_us(try_cast(time_text || ':00' AS TIMESTAMP))
    WHEN regexp_full_match(time_text, '{_ISO_PATTERN}[-+]\d\d(:?\d\d)?')
        THEN epoch_us(try_cast(time_text AS TIMESTAMPTZ))
END"""


@dataclass(frozen=True)
class TimeParser:
    """The SQL that parses `time_text` in one or more candidate formats."""

    expressions: dict[str, str]
    """An expression for each format name. It is NULL for a value that is not in that format."""
    intermediate_columns: Sequence[str] = ()
    """The `expression AS name` clauses that `expressions` use. Each may use earlier ones."""
    is_fast_path: bool = False
    """Whether the load aborts at the first unparsed value, to be retried with the next parser."""


def build_time_parsers(sample: Sequence[str | None], options: ImportOptions) -> list[TimeParser]:
    """Return a fast-path parser and its general fallback.

    Args:
        sample: The first values of the time column.
        options: The import options. `date_order` restricts the candidate formats.
    """
    if matches_majority(NUMBER, sample):
        return [
            TimeParser({"integer_time": _INTEGER_SQL}, is_fast_path=True),
            TimeParser({"decimal_time": _DECIMAL_SQL}),
        ]
    if options.date_order:
        date_orders = [options.date_order.replace("-", "_")]
    else:
        date_orders = list(_FORMATS_BY_DATE_ORDER)
    first_value = next((value for value in sample if value), "")
    expressions = _build_fixed_format_expressions(first_value, date_orders) or {"iso": _ISO_SQL}
    return [TimeParser(expressions, is_fast_path=True), _build_general_parser(date_orders)]


def _build_fixed_format_expressions(example: str, date_orders: list[str]) -> dict[str, str]:
    """Return a `strptime` call for each date order, if `example` is like `25.03.2024 09:00`."""
    match = re.fullmatch(_FIXED_FORMAT_PATTERN, example)
    if not match:
        return {}
    separator, century, time_of_day, seconds, meridiem = match.groups()
    time_format = ""
    if time_of_day:
        time_format = " %I:%M" if meridiem else " %H:%M"
    if seconds:
        time_format += ":%S"
    if meridiem:
        time_format += " %p"

    year_directive = "%Y" if century else "%y"
    expressions = {}
    for date_order in date_orders:
        for date_format in _FORMATS_BY_DATE_ORDER[date_order]:
            if year_directive in date_format:
                full_format = date_format.replace(" ", separator) + time_format
                timestamp = f"epoch_us(try_strptime(time_text, '{full_format}'))"
                # `%Y` also accepts fewer than four digits, so earlier years become NULL.
                expressions[date_order] = (
                    f"nullif(greatest({timestamp}, {_YEAR_1000_TIMESTAMP}), {_YEAR_1000_TIMESTAMP})"
                )
    return expressions


def _build_general_parser(date_orders: list[str]) -> TimeParser:
    """Return the slow parser, which accepts month names, time zones and mixed formats."""
    single_spaced_text = r"regexp_replace(time_text, '[\s\pZ]+', ' ', 'g')"
    text_with_minutes = rf"""regexp_replace({single_spaced_text},
        '(?i)^(\d+[-/.]\d+[-/.]\d+[ T]\d\d?)( ?[ap]m|Z)?$', '\1:00\2')"""
    normalized_text = rf"""regexp_replace({text_with_minutes},
        '^(\d{{4}})(\d\d)(\d\d)[T ](\d\d):?(\d\d):?(\d\d)', '\1-\2-\3 \4:\5:\6')"""
    date_text = r"""lower(regexp_replace(
        parts.date || parts.trailing_year, '(?:st|nd|rd|th)?[-/., ]+', ' ', 'g'))"""
    intermediate_columns = [
        f"""regexp_extract({normalized_text}, '{_GENERAL_PATTERN}', {_GENERAL_PATTERN_GROUPS})
            AS parts""",
        # Removing ordinal suffixes truncates `august`, and `%b` does not accept `sept`.
        f"trim(replace(replace({date_text}, 'augu ', 'aug '), 'sept ', 'sep ')) AS date_text",
        "coalesce(try_cast(parts.hour AS INT), 0) AS hour",
        """CASE lower(parts.meridiem)
                WHEN '' THEN hour WHEN 'a' THEN hour % 12 ELSE hour % 12 + 12
            END * 3600
            + coalesce(try_cast(parts.minute AS INT), 0) * 60
            + coalesce(try_cast(replace(parts.second, ',', '.') AS DOUBLE), 0) AS seconds_of_day""",
        f"""CASE
            WHEN parts.offset_sign <> '' THEN (parts.offset_sign || '60')::INT * (
                parts.offset_hours::INT * 60 + coalesce(try_cast(parts.offset_minutes AS INT), 0))
            WHEN parts.zone_abbreviation = '' THEN 0
            ELSE 3600 * {list(_UTC_OFFSET_HOURS.values())}[
                list_position({list(_UTC_OFFSET_HOURS)}, lower(parts.zone_abbreviation))]
        END AS offset_seconds""",
    ]
    expressions = {order: _build_general_expression(order) for order in date_orders}
    return TimeParser(expressions, intermediate_columns)


def _build_general_expression(date_order: str) -> str:
    date_formats = quote_list([*_FORMATS_BY_DATE_ORDER[date_order], *_MONTH_NAME_FORMATS])
    date = rf"""CASE
        WHEN regexp_matches(date_text, '^\d{{4}} \d') THEN try_strptime(date_text, '%Y %m %d')
        WHEN regexp_matches(date_text, ' (\d\d|\d{{4}})$')
            THEN try_strptime(date_text, {date_formats})
    END"""
    timestamp = f"{date} + to_microseconds(((seconds_of_day - offset_seconds) * 1e6)::BIGINT)"
    return f"""CASE
        WHEN seconds_of_day > 86400 THEN NULL
        WHEN parts.zone_name = '' OR parts.offset_sign <> '' THEN epoch_us({timestamp})
        ELSE epoch_us(timezone(parts.zone_name, {timestamp}))
    END"""
