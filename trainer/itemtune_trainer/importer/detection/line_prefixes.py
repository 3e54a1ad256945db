"""Detects fields that precede the items in lines of sessions: a user's number, or a length."""

from collections import Counter
from collections.abc import Sequence

from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.detection.text_sample import TextRow
from itemtune_trainer.importer.detection.value_patterns import is_consecutive, parse_integers
from itemtune_trainer.importer.profile import ImportMetadata
from itemtune_trainer.option_references import reference_option

# In fewer lines, the first items have these patterns by chance.
_MIN_SUSPICIOUS_LINES = 4
_MIN_CONCLUSIVE_LINES = 8
_MIN_ITEM_COUNT = 3
_MIN_LENGTH_FRACTION = 0.95  # the sample truncates very long lines
_MIN_RECURRING_FRACTION = 0.7
_MIN_SECOND_FIELD_REPEATS = 8


def count_prefix_fields(rows: Sequence[TextRow], metadata: ImportMetadata) -> int:
    """Return the number of leading fields that are not items, and add a note if there are any.

    Args:
        rows: The fields of the first non-blank lines.
        metadata: Receives the note.

    Raises:
        InputError: The first field is probably not an item, but the evidence is not conclusive.
    """
    if sum(len(row) > 1 for row in rows) < max(_MIN_SUSPICIOUS_LINES, len(rows) / 2):
        return 0
    if len({field for row in rows for field in row[1:]}) < _MIN_ITEM_COUNT:
        return 0  # without the first fields, nothing would distinguish the sessions
    field_count = 1
    is_conclusive = len(rows) >= _MIN_CONCLUSIVE_LINES
    if _is_length(rows, index=0):
        evidence = "its length"
    elif _is_length(rows, index=1):
        field_count, evidence = 2, "an id and its length"
    elif _is_line_number(rows):
        evidence = "a consecutive number"
    elif is_conclusive and (_is_ascending_key(rows) or _is_unique_key(rows)):
        is_conclusive, evidence = False, "an id that could be its user's"
    else:
        return 0

    if not is_conclusive:
        examples = ", ".join(repr(row[field_count - 1][:40]) for row in rows[:3])
        raise InputError(
            f"Each line of sessions starts with {evidence} ({examples}). Pass "
            f"{reference_option('prefix_fields', field_count)} if that is not an item, or "
            f"{reference_option('prefix_fields', 0)} if it is."
        )
    metadata.add_note(
        f"Each line starts with {evidence}, which is not read as an item. To keep it, set the "
        "option `prefix_fields` to 0."
    )
    return field_count


def _is_length(rows: Sequence[TextRow], index: int) -> bool:
    """Return whether the field at `index` is the number of fields that follow it."""
    match_count = sum(row[index : index + 1] == [str(len(row) - index - 1)] for row in rows)
    has_one_length = len(set(map(len, rows))) == 1
    if has_one_length and len(rows) < _MIN_CONCLUSIVE_LINES:
        return False
    return match_count >= _MIN_LENGTH_FRACTION * len(rows) and len(set(map(tuple, rows))) > 1


def _is_line_number(rows: Sequence[TextRow]) -> bool:
    # In sliding windows over consecutive items, the second field counts up too.
    return is_consecutive(_parse_fields(rows, 0)) and not is_consecutive(_parse_fields(rows, 1))


def _is_ascending_key(rows: Sequence[TextRow]) -> bool:
    """Return whether the first fields are ascending numbers, as those of selected users are."""
    numbers, second_numbers = _parse_fields(rows, 0), _parse_fields(rows, 1)
    if not numbers or numbers != sorted(set(numbers)):
        return False
    # If items are numbered by first appearance, the second fields may ascend too.
    return not second_numbers or second_numbers != sorted(second_numbers)


def _is_unique_key(rows: Sequence[TextRow]) -> bool:
    """Return whether the first fields never repeat, although items recur often."""
    if len({row[0] for row in rows}) < len(rows):
        return False
    second_fields = [row[1] for row in rows if len(row) > 1]
    if len(second_fields) - len(set(second_fields)) >= _MIN_SECOND_FIELD_REPEATS:
        return True
    line_counts = Counter(field for row in rows for field in set(row))
    items = [field for row in rows for field in row[1:]]
    recurring_count = sum(line_counts[item] > 1 for item in items)
    is_disjoint = all(line_counts[row[0]] == 1 for row in rows)
    return is_disjoint and recurring_count >= _MIN_RECURRING_FRACTION * len(items)


def _parse_fields(rows: Sequence[TextRow], index: int) -> list[int]:
    return parse_integers(row[index] for row in rows if len(row) > index)
