"""Form fields, generated from the models against which the API validates their values."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

from pydantic import BaseModel


@dataclass(frozen=True)
class FormField:
    """One input of a form.

    Attributes:
        name: The value's dotted path in the request, such as `search.trials`.
        label: The text of the input's label.
        help: The description, in which backticks mark code.
        json_type: The value's type in JSON Schema.
        choices: The allowed values; empty if the field is not an enumeration.
        default: The value that the API uses if the input is empty.
        value: The input's initial text. It is empty for the default.
    """

    name: str
    label: str
    help: str
    json_type: str
    choices: list[str]
    default: object
    value: str = ""

    def with_value(self, value: object) -> FormField:
        return replace(self, value="" if value in (None, self.default) else _format_input(value))


def build_form_fields(
    model: type[BaseModel], prefix: str = "", values: Mapping[str, object] | None = None
) -> dict[str, FormField]:
    """Return a form field for each field of `model`.

    Args:
        model: The type of the request, or of a part of it.
        prefix: The path of that part, such as `search.`.
        values: The initial values, by field name.
    """
    return {
        name: field.with_value((values or {}).get(name))
        for name, field in _build_empty_fields(model, prefix).items()
    }


def format_label(name: str) -> str:
    """Return the label for a field's name, such as `Date order` for `date_order`."""
    return name.replace("_", " ").capitalize().replace("Cpu", "CPU")


@cache
def _build_empty_fields(model: type[BaseModel], prefix: str) -> dict[str, FormField]:
    fields = {}
    for name, schema in model.model_json_schema()["properties"].items():
        non_null_schema = schema.get("anyOf", [schema])[0]
        fields[name] = FormField(
            name=prefix + name,
            label=format_label(name),
            help=schema.get("description", ""),
            json_type=non_null_schema.get("type", "object"),
            choices=non_null_schema.get("enum", []),
            default=schema.get("default"),
        )
    return fields


def _format_input(value: object) -> str:
    match value:
        case bool():
            return str(value).lower()
        case float():
            return str(value).removesuffix(".0")
        case list():
            return ", ".join(map(str, value))
    return "tab" if value == "\t" else str(value)
