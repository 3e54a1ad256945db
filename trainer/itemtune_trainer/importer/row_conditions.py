"""Parses the option `drop_rows`: conditions on a column, such as `Quantity < 1`."""

import re
from dataclasses import dataclass

from itemtune_trainer.errors import InputError
from itemtune_trainer.option_references import reference_option

ORDERING_OPERATORS = ("<=", ">=", "<", ">")

_CONDITION = re.compile(r"(.+?)(<=|>=|!=|==?|<(?!>)|>| starts with | contains )(?![<>=])(.*)")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)", re.ASCII)  # it is written into SQL


@dataclass(frozen=True)
class RowCondition:
    column_name: str
    operator: str
    value: str

    @property
    def has_numeric_value(self) -> bool:
        return bool(_NUMBER.fullmatch(self.value))


def parse_row_conditions(text: str | None) -> list[RowCondition]:
    """Return the conditions in `text`, which are separated by semicolons."""
    return [_parse_condition(part.strip()) for part in (text or "").split(";") if part.strip()]


def _parse_condition(text: str) -> RowCondition:
    match = _CONDITION.fullmatch(text)
    if not match:
        raise InputError(
            f"{reference_option('drop_rows')} takes a column, one of =, !=, <, <=, >, >=, "
            f"`starts with` and `contains`, and a value, like `Quantity < 1`, not {text!r}"
        )
    column_name, operator, value = (part.strip() for part in match.groups())
    if re.search(r" (and|or) .+(=|<|>| starts with | contains )", value, re.IGNORECASE):
        raise InputError(
            f"{reference_option('drop_rows')} drops a row that meets any of its conditions. "
            f"Separate them with a semicolon: {text!r}"
        )
    condition = RowCondition(_unquote(column_name), operator.replace("==", "="), _unquote(value))
    if operator in ORDERING_OPERATORS and not condition.has_numeric_value:
        raise InputError(
            f"{reference_option('drop_rows')} needs a number after {operator}, not {value!r}. "
            f"For dates, use {reference_option('since')} and {reference_option('until')}"
        )
    if operator in ("starts with", "contains") and not condition.value:
        raise InputError(f"{reference_option('drop_rows')} needs a value after `{operator}`")
    return condition


def _unquote(text: str) -> str:
    return text[1:-1] if re.fullmatch(r"""(['"]).*\1""", text) else text
