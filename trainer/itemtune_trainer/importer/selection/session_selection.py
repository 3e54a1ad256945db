"""Detects the session column, and checks that different users do not share its ids."""

from collections.abc import Sequence
from functools import partial

from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.detection.column_names import CONTEXT_NAME
from itemtune_trainer.importer.detection.column_ranking import get_column_category
from itemtune_trainer.importer.detection.columns import ColumnSelection, SourceColumn
from itemtune_trainer.importer.detection.value_patterns import UNIX_TIME, matches_majority
from itemtune_trainer.importer.options import ImportOptions
from itemtune_trainer.importer.readers.source_table import SourceTable
from itemtune_trainer.importer.selection import defects
from itemtune_trainer.importer.selection.candidates import select_candidate
from itemtune_trainer.importer.selection.column_lookup import build_column_error, describe_columns
from itemtune_trainer.importer.selection.row_sample import RowSample
from itemtune_trainer.option_references import reference_option

_MIN_COMPARED_ROWS = 4
_MAX_GUEST_FRACTION = 0.4  # up to this, grouping by customer justifies dropping the guests
_MAX_USERS_PER_SESSION = 1.05  # a mean above 1 allows for shared devices
_MAX_ALIASES_PER_USER = 2  # a user may have another id on each device
_MIN_ALIAS_COUNT = 20  # fewer could be the devices of a few users


def detect_session(
    table: SourceTable,
    sample: RowSample,
    candidates: Sequence[SourceColumn],
    item_column: SourceColumn,
    options: ImportOptions,
) -> ColumnSelection | None:
    """Return the session column, or None if each row is a session or the log is one history.

    Args:
        table: The table that has the columns.
        sample: The sampled rows of the log.
        candidates: The columns that have no other role.
        item_column: The selected item column.
        options: The import options. With `gap`, a log may be one user's history.
    """
    selection = select_candidate(table, "session", candidates, partial(_compare, sample))
    if selection:
        return _separate_users(table, sample, selection)
    if item_column.is_list:
        return None
    cause = f"No column of {table.name} has a usual session name."
    if options.gap and sample.table_count == 1:  # several files may be several users
        user_columns = (
            column for column in candidates if _could_identify_users(sample, column, item_column)
        )
        if (user_column := next(user_columns, None)) is None:
            return None
        cause = f"In {table.name}, {user_column.name!r} could identify users."
    cause += (
        f" If the data is one user's history, pass {reference_option('session', 'none')} with "
        f"{reference_option('gap')}."
    )
    raise build_column_error(table, "session", cause)


def _compare(sample: RowSample, column: SourceColumn, alternative: SourceColumn) -> str | None:
    """Return the evidence that `alternative` groups the events rather than `column`."""
    own, other = sample.get_statistics(column), sample.get_statistics(alternative)
    if (
        defects.describe_missing_values(other)
        or defects.describe_placeholder(other, has_alternative=False)
        or defects.describe_row_key(other, _MIN_COMPARED_ROWS)
        or other.distinct_count < 2
    ):
        return None
    if evidence := defects.describe_row_key(own, _MIN_COMPARED_ROWS):
        return defects.describe_missing_values(own) or evidence
    # Devices can outnumber their users, but a column with far fewer values is a tenant or a shop.
    if other.distinct_count < own.distinct_count / _MAX_ALIASES_PER_USER:
        return None

    max_missing_fraction = max(_MAX_GUEST_FRACTION, other.missing_fraction)
    if get_column_category("session", column) == get_column_category("session", alternative):
        max_missing_fraction = min(
            max_missing_fraction, other.missing_fraction + defects.NEGLIGIBLE_MISSING_FRACTION
        )
    return (
        defects.describe_missing_values(own, max_missing_fraction)
        or defects.describe_placeholder(own, has_alternative=True)
        or defects.describe_constant(own, _MIN_COMPARED_ROWS)
    )


def _separate_users(
    table: SourceTable, sample: RowSample, selection: ColumnSelection
) -> ColumnSelection:
    """Return `selection`, joined with the user if a few users share ids. Reject it if many do."""
    (session_column,) = selection.columns
    user_columns = [
        column
        for column in table.columns
        if column != session_column and get_column_category("session", column) == "user"
    ]
    user_columns.sort(key=lambda column: sample.get_statistics(column).missing_count)
    is_user = get_column_category("session", session_column) == "user"
    # Google Analytics identifies a session by its first second, which visitors can share.
    has_time_ids = not is_user and matches_majority(UNIX_TIME, session_column.sample)

    for user_column in user_columns:
        session_count, pair_count = sample.count_users_of_sessions(session_column, user_column)
        if is_user:
            max_pair_count = max(_MIN_ALIAS_COUNT, _MAX_ALIASES_PER_USER * session_count)
        else:
            max_pair_count = int(_MAX_USERS_PER_SESSION * session_count)
        if has_time_ids:
            needs_user = pair_count > session_count or not sample.is_complete
        else:
            needs_user = not is_user and session_count < pair_count <= max_pair_count
        if needs_user and _identifies_every_user(sample, user_column):
            reason = f"different users can have the same {session_column.name}"
            return ColumnSelection((user_column, session_column), reason)
        if pair_count > max_pair_count:
            composite_key = f"{user_column.name}+{session_column.name}"
            raise InputError(
                f"In {table.name}, users share ids of {session_column.name!r}: {session_count:,} "
                f"ids occur in {pair_count:,} combinations with {user_column.name!r}. If sessions "
                f"are numbered for each user, pass {reference_option('session', composite_key)}; "
                f"otherwise pass {reference_option('session', session_column.name)}. "
                f"{describe_columns(table)}"
            )
    return selection


def _identifies_every_user(sample: RowSample, column: SourceColumn) -> bool:
    statistics = sample.get_statistics(column)
    placeholder = defects.find_placeholder(statistics, has_alternative=True)
    return not (column.is_list or statistics.missing_count or placeholder)


def _could_identify_users(
    sample: RowSample, column: SourceColumn, item_column: SourceColumn
) -> bool:
    """Return whether `column` has several recurring values, which the item does not determine."""
    if column.has_dates() or CONTEXT_NAME.fullmatch(column.normalized_leaf_name):
        return False
    statistics = sample.get_statistics(column)
    if statistics.is_unique or not column.could_be_ids():
        return False
    # Different tracks have the same title, so even an artist is not fully determined by the item.
    conflict_count = sample.count_distinct(item_column, column) - sample.count_distinct(item_column)
    return conflict_count >= sample.count_duplicates(item_column) / 10
