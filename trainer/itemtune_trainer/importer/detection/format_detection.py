"""Detects whether a text file contains session lines, a delimited table or JSON."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.detection.header_detection import (
    MIN_HEADER_ROLES,
    count_named_roles,
    count_roles_by_row,
    is_above_typed_column,
)
from itemtune_trainer.importer.detection.role_suggestion import suggest_column_numbers
from itemtune_trainer.importer.detection.text_sample import (
    TextRow,
    TextSample,
    format_numbered_cells,
    get_most_common_width,
)
from itemtune_trainer.importer.detection.value_patterns import (
    DATE,
    NUMBER,
    UNIX_TIME,
    matches_majority,
)
from itemtune_trainer.importer.files.staging import StagedFile
from itemtune_trainer.importer.options import OPTION_NAMES_BY_ROLE, PRIMARY_ROLES, ImportOptions
from itemtune_trainer.option_references import reference_option

_SEPARATORS = ("\t", ";", ",", "::", "|", "\x01", " ")
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*([\[{"\]]|-?[\d.]+\s*[,\]]))')
_MAX_HEADERLESS_TABLE_WIDTH = 30
_MIN_SPACE_LINES_PER_TAB_LINE = 20  # at this ratio, the tabs are treated as whitespace

_REJECTED_SCORE = (0, -1.0)
_FALLBACK_SCORE = (0, 0.0)


def is_json(sample: TextSample) -> bool:
    """Return whether the file of `sample` is JSON or JSON Lines."""
    if sample.options.format:
        return sample.options.format == "json"
    if _JSON_START.match("\n".join(sample.lines)):
        return True
    # Line 1 may be invalid.
    return any(line.startswith('{"') or line in ("{", "[") for line in sample.lines[:3])


def detect_column_separator(sample: TextSample) -> str:
    """Return the separator that yields a header in `sample`, or else the most uniform rows."""
    if sample.options.separator:
        return sample.options.separator
    return max(_SEPARATORS, key=lambda separator: _score_separator(sample, separator))


def detect_session_separator(files: Sequence[StagedFile], options: ImportOptions) -> str | None:
    """Return the separator between ids if each line is a session, or None for tables.

    Args:
        files: All files of the log, which must agree.
        options: The import options. `format` and `separator` override the detection.
    """
    samples = [TextSample.from_file(file, options) for file in files if file.file_type == "text"]
    session_file_names = [sample.file_name for sample in samples if _has_session_lines(sample)]
    if not session_file_names:
        return None
    if len(session_file_names) < len(files):
        raise InputError(
            f"{session_file_names[0]} has a session on each line, but other files contain "
            "tables. Import files of one kind together."
        )
    for option_name in (*OPTION_NAMES_BY_ROLE.values(), "event_types", "drop_rows"):
        if getattr(options, option_name) not in (None, "", "none"):
            raise InputError(
                f"{session_file_names[0]} has a session on each line and no columns: "
                f"remove {reference_option(option_name)}."
            )
    return options.separator or _detect_id_separator(samples)


def _score_separator(sample: TextSample, separator: str) -> tuple[int, float]:
    """Return the number of roles in the header, and the fraction of rows of the same width."""
    if separator == " ":
        return _FALLBACK_SCORE  # titles and values also contain spaces
    if not any(separator in line for line in sample.lines):
        return _REJECTED_SCORE
    rows = list(sample.parse_rows(separator).values())
    width_counts = Counter(len(row) for row in rows if len(row) > 1)
    role_count = max(count_roles_by_row(rows, sample.options), default=0)
    if role_count < MIN_HEADER_ROLES:
        if width_counts.total() <= len(rows) / 3:
            return _REJECTED_SCORE
        role_count = 0
    return role_count, max(width_counts.values()) / len(rows)


def _has_session_lines(sample: TextSample) -> bool:
    """Return whether each line is a session. Raise `InputError` if the format is ambiguous."""
    options = sample.options
    if options.format:
        return options.format == "sessions"
    if is_json(sample):
        return False
    if not any(line.strip() for line in sample.lines):
        return True
    if options.session or options.item or options.header:
        return False
    separator = detect_column_separator(sample)
    rows = list(sample.parse_rows(separator).values())
    if _has_header(rows, separator, options):
        return False
    if separator.isspace() and not _could_be_table(rows, separator):
        return True
    raise _build_ambiguous_format_error(sample.file_name, rows, separator)


def _build_ambiguous_format_error(
    file_name: str, rows: Sequence[TextRow], separator: str
) -> InputError:
    first_cells = format_numbered_cells(rows[0] if rows else [])
    column_options = " ".join(
        reference_option(role, number) for role, number in suggest_column_numbers(rows).items()
    )
    session_options = reference_option("format", "sessions")
    if not separator.isspace():
        session_options += (
            f", with {reference_option('separator', separator)} if that separates the ids"
        )
    return InputError(
        f"{file_name} has no header with the usual column names; its first row is {first_cells}. "
        f"If it is a table, specify its columns by name or number, as in {column_options}. "
        f"If each line is a session, pass {session_options}."
    )


def _has_header(rows: Sequence[TextRow], separator: str, options: ImportOptions) -> bool:
    for index, role_count in enumerate(count_roles_by_row(rows, options)):
        if role_count >= MIN_HEADER_ROLES:
            return not separator.isspace() or _is_header_of(rows[index], rows[index + 1 :])
    # A header may name only one role, as in one user's history.
    return (
        separator != " "
        and any(count_roles_by_row(rows[:1], options))
        and is_above_typed_column(rows[0], rows[1:])
    )


def _is_header_of(header: TextRow, following_rows: Sequence[TextRow]) -> bool:
    """Return whether `header` names columns, and is not a session of ids such as `product cart`.

    Ids recur in the following rows, whereas column names do not.
    """
    body_rows = [row for row in following_rows if row != header]
    recurring_cells = set(header) & {cell for row in body_rows for cell in row if cell}
    full_row_count = sum(1 for row in body_rows if len(row) >= len(header))
    return len(recurring_cells) < 2 and full_row_count >= len(body_rows) / 2


def _could_be_table(rows: Sequence[TextRow], separator: str) -> bool:
    """Return whether whitespace-separated `rows` could be a table without a header.

    Sessions differ in length, or at least draw the ids at every position from the same set.
    """
    if not rows:
        return False
    if separator != "\t":
        rows = [[cell for cell in row if cell] for row in rows]
    dated_row_count = sum(
        1 for row in rows if any(map(DATE.fullmatch, row[:_MAX_HEADERLESS_TABLE_WIDTH]))
    )
    if dated_row_count > len(rows) / 2:
        return True
    if count_named_roles(rows[0], ImportOptions()) == len(PRIMARY_ROLES):
        return True

    width = get_most_common_width(rows)
    uniform_rows = [row for row in rows if len(row) == width]
    min_uniform_row_count = max(2, 0.9 * len(rows) - 1, 0.7 * len(rows))
    if len(uniform_rows) < min_uniform_row_count or width > _MAX_HEADERLESS_TABLE_WIDTH:
        return False
    distinct_row_count = len({tuple(row) for row in uniform_rows})
    if width > 2 and distinct_row_count < len(uniform_rows) / 2:
        return False  # duplicate sessions are common, and duplicate events are not

    columns = list(zip(*uniform_rows, strict=True))
    column_count_by_value = Counter(value for column in columns for value in set(column))
    has_disjoint_column = any(
        all(column_count_by_value[value] == 1 for value in column) for column in columns
    )
    repeat_count = sum(1 for previous, current in pairwise(columns[0]) if previous == current)
    is_grouped_by_first_column = repeat_count > len(uniform_rows) / 2
    return (
        has_disjoint_column
        or is_grouped_by_first_column
        or any(matches_majority(UNIX_TIME, column) for column in columns)
        or (width <= 3 and all(matches_majority(NUMBER, column) for column in columns))
    )


def _detect_id_separator(samples: Sequence[TextSample]) -> str:
    """Return a tab, in which case ids may contain spaces, or a space for any whitespace."""
    lines = [line.strip() for sample in samples for line in sample.lines]
    tab_line_count = sum(1 for line in lines if "\t" in line)
    space_line_count = sum(1 for line in lines if " " in line and "\t" not in line)
    if tab_line_count > space_line_count:
        return "\t"
    if space_line_count >= _MIN_SPACE_LINES_PER_TAB_LINE * tab_line_count:
        return " "
    raise InputError(
        "Some lines of sessions have tabs between their ids, and others only spaces. Pass "
        f"{reference_option('separator', 'tab')} if an id may contain a space, or "
        f"{reference_option('separator', ' ')} if both separate the ids."
    )
