"""Finds the columns that an option names, and builds the errors that list a table's columns."""

from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.detection.column_names import normalize_name
from itemtune_trainer.importer.detection.columns import ColumnSelection, SourceColumn
from itemtune_trainer.importer.detection.text_sample import format_numbered_cells
from itemtune_trainer.importer.options import OPTION_NAMES_BY_ROLE, PRIMARY_ROLES
from itemtune_trainer.importer.readers.source_table import SourceTable
from itemtune_trainer.option_references import reference_option


def select_by_option(table: SourceTable, role: str, option_value: str) -> ColumnSelection:
    """Return the selection that the user provided.

    Args:
        table: The table that has the columns.
        role: The role to select a column for.
        option_value: A column name or 1-based number. For a primary role, `+` joins several.
    """
    matches_by_part = [find_columns(table, option_value)]
    if not matches_by_part[0] and role in PRIMARY_ROLES:
        matches_by_part = [find_columns(table, part) for part in option_value.split("+")]
    if not all(matches_by_part):
        raise build_column_error(table, role, f"{table.name} has no column {option_value!r}.")
    if any(len(matches) > 1 for matches in matches_by_part):
        cause = f"{table.name} has more than one column {option_value!r}."
        raise build_column_error(table, role, cause)
    columns = tuple(matches[0] for matches in matches_by_part)
    return ColumnSelection(columns, f"set by the option `{OPTION_NAMES_BY_ROLE[role]}`")


def build_column_error(table: SourceTable, role: str, cause: str) -> InputError:
    """Return an error that states `cause`, names the option of `role` and lists the columns."""
    remedy = f"Choose a column with {reference_option(OPTION_NAMES_BY_ROLE[role])}, "
    remedy += "by name or number"
    if role == "time":
        remedy += f", or keep the file's order with {reference_option('time', 'none')}"
    return InputError(f"{cause} {remedy}. {describe_columns(table)}")


def describe_columns(table: SourceTable) -> str:
    """Return a sentence with the number and the name of each column."""
    names = [column.name for column in table.columns]
    return f"The columns are: {format_numbered_cells(names)}."


def find_columns(table: SourceTable, name_or_number: str) -> list[SourceColumn]:
    """Return the columns that match by exact name, else by number, else by normalized alias."""
    exact_matches = [column for column in table.columns if column.name == name_or_number]
    # Among the labels 0, 1 and 2, the value 3 is more probably an off-by-one error than a number.
    if exact_matches or all(column.name.isdigit() for column in table.columns):
        return exact_matches
    for number, column in enumerate(table.columns, start=1):
        if name_or_number == str(number):
            return [column]
    normalized_name = normalize_name(name_or_number)
    if not normalized_name:
        return []
    return [
        column for column in table.columns if normalized_name in map(normalize_name, column.aliases)
    ]
