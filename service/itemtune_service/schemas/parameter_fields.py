"""Request fields that hold parameters. Validation and schemas derive from the declarations."""

from collections.abc import Callable
from enum import StrEnum
from typing import Annotated, Any

from pydantic import PlainValidator, ValidationInfo, WithJsonSchema

from itemtune_service.search.space.axes import Range, parse_axis
from itemtune_trainer.errors import FieldError, InputError
from itemtune_trainer.models.family import ModelFamily
from itemtune_trainer.models.parameters import Declaration
from itemtune_trainer.models.registry import get_all_declarations, get_family, load_families

type JsonSchema = dict[str, Any]


def validate_point(family: ModelFamily[Any], values: Any) -> dict[str, Any]:
    """Return `values` if they are parameters of `family`, else raise an error with the name."""
    return _validate_entries(family, values, Declaration.validate_value)


def _validate_entries(
    family: ModelFamily[Any], entries: Any, validate_entry: Callable[[Declaration, Any], object]
) -> dict[str, Any]:
    if not isinstance(entries, dict):
        raise InputError("must be an object whose keys are parameters")
    for name, value in entries.items():
        try:
            validate_entry(family.parameters_type.get_declaration(name), value)
        except InputError as error:
            raise FieldError(name[:60], str(error)) from None
    return entries


def _validate_point_field(values: Any, info: ValidationInfo) -> Any:
    if "family" not in info.data:  # it is invalid, and that error is reported
        return values
    return validate_point(get_family(info.data["family"]), values)


def _validate_space_field(space: Any, info: ValidationInfo) -> Any:
    if "family" not in info.data:
        return space
    family = get_family(info.data["family"])
    if not isinstance(space, str):
        return _validate_entries(family, space, parse_axis)
    if space not in family.named_spaces:
        names = ", ".join(family.named_spaces) or "none"
        raise InputError(f"the named spaces of the family {family.name} are {names}")
    return family.named_spaces[space]


def build_value_schema(declaration: Declaration) -> JsonSchema:
    alternatives: list[JsonSchema] = []
    if declaration.choices:
        alternatives.append({"enum": list(declaration.choices)})
    if declaration.number_type:
        json_type = "integer" if declaration.number_type is int else "number"
        bounds = {"minimum": declaration.low, "maximum": declaration.high}
        alternatives.append({"type": json_type, **bounds})
    return {"anyOf": alternatives}


def _build_axis_schema(declaration: Declaration) -> JsonSchema:
    value_schema = build_value_schema(declaration)
    alternatives = [value_schema, {"type": "array", "items": value_schema, "minItems": 1}]
    if declaration.number_type:
        alternatives.append(Range.model_json_schema())
    return {"anyOf": alternatives}


def _build_object_schema(build_schema: Callable[[Declaration], JsonSchema]) -> JsonSchema:
    properties = {
        name: build_schema(declaration) | {"description": declaration.help}
        for name, declaration in get_all_declarations().items()
    }
    return {"type": "object", "properties": properties, "additionalProperties": False}


_POINT_SCHEMA = WithJsonSchema(_build_object_schema(build_value_schema))
_SPACE_NAMES = [name for family in load_families().values() for name in family.named_spaces]

UncheckedPoint = Annotated[dict[str, Any], _POINT_SCHEMA]
"""A point whose family is not in the request. The use case calls `validate_point`."""
PointField = Annotated[dict[str, Any], PlainValidator(_validate_point_field), _POINT_SCHEMA]
"""A point of the family in the model's earlier field `family`."""
SpaceField = Annotated[
    dict[str, Any],
    PlainValidator(_validate_space_field),
    WithJsonSchema({"anyOf": [_build_object_schema(_build_axis_schema), {"enum": _SPACE_NAMES}]}),
]

SORTABLE_COLUMNS = ("number", "score", "cpu_seconds", "sample")
Order = StrEnum("Order", [*SORTABLE_COLUMNS, *get_all_declarations()])  # type: ignore[misc]
"""The sort keys for trials."""
