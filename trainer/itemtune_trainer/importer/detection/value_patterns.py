"""Patterns that classify cell values."""

import re
from collections.abc import Iterable, Sequence

_MAX_INTEGER_DIGITS = 20

NULL_WORDS = ("NA", "N/A", "n/a", "NULL", "null", "NaN", "nan", "NaT", "None", "undefined")
"""The markers of a missing value that could also be text ids."""
NULL_MARKERS = (*NULL_WORDS, r"\N", "#N/A", "<NA>", "(not set)", "(null)", "(none)", "<null>")
ANONYMOUS_USER = re.compile(
    r"(0|-1)(\.0)?|-|0{8}[-0]*|\(?(guest|anon(ymous)?|unknown|not.logged.in)(.?user)?\)?",
    re.IGNORECASE,
)
BOOLEAN = re.compile("true|false|yes|no", re.IGNORECASE)
SMALL_INTEGER = re.compile(r"0*\d\d?(\.0)?")
POSITION = re.compile(r"\d{1,4}")
FRACTION = re.compile(r"-?\d+[.,]\d+(?<!\.0)")
SERIALIZED_LIST = re.compile(r"\[[^\]]*\]|\{[^}:]*\}|\([^)]*,[^)]*\)")
NUMBER = re.compile(r"[-+]?\d+([.,]\d{3})*([.,]\d*)?(e[-+]?\d+)?", re.IGNORECASE)

SPREADSHEET_EPOCH_PREFIX = r"1899-12-3\d "
"""The date that a spreadsheet adds to a cell that contains only a time of day."""
TIME_OF_DAY = re.compile(
    rf"({SPREADSHEET_EPOCH_PREFIX})?\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m|z|[-+][\d:]+)?",
    re.IGNORECASE,
)
NUMERIC_TIME_OF_DAY = re.compile(r"\d{1,9}([.,]\d+)?")
"""A number such as 930, which could be 9:30 or an offset from midnight."""
COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d")
UNIX_TIME = re.compile(r"(4[7-9]|[5-9]\d|1\d\d)\d{7}(\d{3}){0,3}(\.\d+)?")
"""Seconds to nanoseconds since 1970, from 1985 to 2033."""

_MONTH_NAME = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = re.compile(
    rf"([a-z]+,? )?(\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d\d?[-/. ]+{_MONTH_NAME}[-/., ]+\d+|"
    rf"{_MONTH_NAME}\.? +\d\d?\w*,? \d+|\d{{8}}(?=t\d))([ t,:].*)?",
    re.IGNORECASE,
)
"""A date, with or without a time of day."""


def get_id_shape(text: str) -> str:
    """Return `text` with 0 for each number or hash, so that `N11` and `N7` have the same shape."""
    return re.sub(r"[\da-fA-F-]{8,}|\b(?=\w*\d)[A-Z\d]{8,}\b|\d+", "0", text)


def parse_integers(values: Iterable[str | None]) -> list[int]:
    """Return `values` as integers, or an empty list unless all are unsigned integers."""
    numbers = []
    for value in values:
        if not (value and value.isdecimal() and len(value) <= _MAX_INTEGER_DIGITS):
            return []
        numbers.append(int(value))
    return numbers


def is_consecutive(numbers: Sequence[int]) -> bool:
    """Return whether there are several `numbers`, and each is one more than its predecessor."""
    return len(numbers) > 1 and list(numbers) == list(range(numbers[0], numbers[0] + len(numbers)))


def matches_majority(pattern: re.Pattern[str], values: Iterable[str | None]) -> bool:
    """Return whether `pattern` matches more than half of the non-blank `values`."""
    cells = [value.strip() for value in values if value and not value.isspace()]
    match_count = sum(1 for cell in cells if pattern.fullmatch(cell))
    return match_count > len(cells) / 2
