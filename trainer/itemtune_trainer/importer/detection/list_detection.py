"""Detects cells that hold several ids as text, such as `[3, 7]` or `N11 N12 N13`."""

import re
from collections import defaultdict
from collections.abc import Sequence

from itemtune_trainer.importer.detection.column_names import ITEM_LIST_NAME
from itemtune_trainer.importer.detection.columns import SourceColumn
from itemtune_trainer.importer.detection.value_patterns import (
    DATE,
    SERIALIZED_LIST,
    get_id_shape,
    matches_majority,
)

_SEPARATORS = (",", ";", "|", "^", "\t", " ")
_MIN_LIST_FRACTION = 0.2
_MIN_MOVING_FRACTION = 0.15
_WORD = re.compile(r"\w[\w :/.'&-]*")
_GROUPED_NUMBER = re.compile(r"\d{1,3}(,\d{3})*")


def find_text_list(column: SourceColumn) -> str | None:
    """Return a sampled cell of `column` with several ids, or None if each cell is one id."""
    cells = list(dict.fromkeys(cell.strip() for cell in column.sample if cell and cell.strip()))
    if matches_majority(SERIALIZED_LIST, column.sample):
        # An id may be enclosed in brackets, so a list must also have more than one element.
        return next((cell for cell in cells if re.search(r"[,\s]", cell)), None)
    if column.is_list or matches_majority(DATE, cells):
        return None
    text = "".join(cells)
    for separator in _SEPARATORS:
        if separator not in text:
            continue
        lists = [[token.strip() for token in cell.split(separator) if token] for cell in cells]
        examples = [cell for cell, tokens in zip(cells, lists, strict=True) if len(tokens) > 1]
        if examples and _are_id_lists(column, lists, separator):
            return examples[0]
    return None


def _are_id_lists(column: SourceColumn, lists: Sequence[list[str]], separator: str) -> bool:
    """Return whether `lists`, the distinct cells of `column` split at `separator`, contain ids."""
    name = column.normalized_leaf_name
    has_list_name = bool(ITEM_LIST_NAME.fullmatch(name))
    if not has_list_name and _has_grouped_digits(lists):
        return False
    long_lists = [tokens for tokens in lists if len(tokens) > 1]
    if len(long_lists) < _MIN_LIST_FRACTION * len(lists):
        single_ids = {tokens[0] for tokens in lists if len(tokens) == 1}
        return _has_uniform_ids(lists) and any(map(single_ids.issuperset, long_lists))
    if not has_list_name and _has_fixed_fields(lists):
        return False
    if _has_uniform_ids(lists):
        return True
    # The words of titles also recur at different positions.
    has_words = not all(re.search(r"\d", token) for tokens in lists for token in tokens)
    could_be_titles = has_words and not has_list_name
    if could_be_titles and (separator == " " or name.endswith(("name", "title"))):
        return False
    min_moving_count = 2 if could_be_titles and separator == "," else 1  # one may be `The`
    return len(long_lists) > 1 and _has_moving_tokens(lists, min_moving_count)


def _has_fixed_fields(lists: Sequence[list[str]]) -> bool:
    """Return whether the cells could be composite keys, such as `shop|sku`."""
    lengths = set(map(len, lists))
    if len(lengths) == 1 and max(lengths) == 2:
        return True
    return (len(lengths) == 1 or max(lengths) == 2) and not _has_moving_tokens(lists)


def _has_grouped_digits(lists: Sequence[list[str]]) -> bool:
    """Return whether the cells are numbers such as `1,024`, unlike the list `101,102`."""
    cells = [",".join(tokens) for tokens in lists]
    return all(map(_GROUPED_NUMBER.fullmatch, cells)) and any(
        re.search(r"^\d\d?,|,0", cell) for cell in cells
    )


def _has_uniform_ids(lists: Sequence[list[str]]) -> bool:
    """Return whether all tokens are generated ids of one form, unlike those of `iPhone 12`."""
    shapes = {get_id_shape(token) for tokens in lists for token in tokens}
    return len(shapes) == 1 and "0" in shapes.pop()


def _has_moving_tokens(lists: Sequence[list[str]], min_count: int = 1) -> bool:
    """Return whether tokens recur at different positions, unlike the levels of a path."""
    positions_by_token = defaultdict(set)
    for tokens in lists:
        for position, token in enumerate(tokens):
            positions_by_token[token].add(position)
    moving_count = sum(
        1
        for token, positions in positions_by_token.items()
        if len(positions) > 1 and _WORD.fullmatch(token)
    )
    return moving_count >= max(min_count, _MIN_MOVING_FRACTION * len(positions_by_token))
