"""Ranks a column as a candidate for a role, by its name and its sampled values."""

import re

from itemtune_trainer.importer.detection.column_names import (
    ITEM_LIST_NAME,
    NAME_RULES,
    NON_EVENT_TIME_NAME,
    TIME_LIKE_NAME,
    get_name_rank,
)
from itemtune_trainer.importer.detection.columns import SourceColumn

# A fractional rank lies between two rules of NAME_RULES, and has the category of the first.
_ITEM_LIST_RANK = 2.5
_TIME_LIKE_TIMESTAMP_RANK = 1.5
_NUMERIC_TIME_RANK = 1.75
_TIME_LIKE_DATE_RANK = 2.5


def get_column_rank(role: str, column: SourceColumn) -> float | None:
    """Return the rank of `column` for `role` (lower is better), or None if it is no candidate."""
    aliases = column.aliases
    if role == "time" and column.is_list:  # `timestamp_list`, beside `item_id_list`
        aliases.append(re.sub("(list|seq|s)$", "", column.normalized_leaf_name))
    alias_ranks = (get_name_rank(role, alias) for alias in aliases)
    name_rank = min((rank for rank in alias_ranks if rank is not None), default=None)
    if role == "item" and name_rank is None and _is_item_list(column):
        return _ITEM_LIST_RANK
    if role == "time" and not NON_EVENT_TIME_NAME.fullmatch(column.normalized_leaf_name):
        return _get_time_rank(column, name_rank)
    return name_rank


def get_column_category(role: str, column: SourceColumn) -> str | None:
    """Return the category of `column` for `role`, such as `user` or `order` for `session`."""
    rank = get_column_rank(role, column)
    return None if rank is None else NAME_RULES[role][int(rank)].category


def _is_item_list(column: SourceColumn) -> bool:
    """Return whether `column` is a list of ids such as `items[]` or `products[].id`."""
    if not column.is_list:
        return False
    list_name = column.list_name
    if list_name and not ITEM_LIST_NAME.fullmatch(list_name):
        return False
    leaf_name = column.normalized_leaf_name
    # `events[].id` identifies the event, not its item.
    return leaf_name == list_name or (leaf_name == "id" and list_name != "events")


def _get_time_rank(column: SourceColumn, name_rank: int | None) -> float | None:
    if name_rank is None:
        if not (TIME_LIKE_NAME.fullmatch(column.normalized_leaf_name) and column.has_dates()):
            return None
        if column.has_dates_without_time():
            return _TIME_LIKE_DATE_RANK
        return _TIME_LIKE_TIMESTAMP_RANK
    # A numeric column named `time` is often a duration, so any full timestamp outranks it.
    if not column.has_dates() and column.has_numbers():
        return max(name_rank, _NUMERIC_TIME_RANK)
    return name_rank
