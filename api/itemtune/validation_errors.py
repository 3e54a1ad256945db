"""Conversion of Pydantic's validation errors, for the REST API, the command line and Python."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from itemtune_trainer.errors import FieldError, InputError, ItemtuneError

_MAX_ERROR_COUNT = 20
_MAX_FIELD_NAME_LENGTH = 60


class InvalidField(NamedTuple):
    """A field that failed validation.

    Attributes:
        path: The field's dotted path, such as `search.trials`.
        reason_template: The reason, with its option references unrendered.
    """

    path: str
    reason_template: str


def validate_options[Options: BaseModel](
    model: type[Options], values: Mapping[str, Any]
) -> Options:
    """Return `values` as `model`, or raise `InputError`, for a Python function's keywords."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise InputError(format_validation_error(error)) from None


def format_validation_error(error: ValidationError) -> str:
    invalid_fields = list_invalid_fields(error.errors())
    return "; ".join(f"{field.path}: {field.reason_template}" for field in invalid_fields)


def list_invalid_fields(errors: Sequence[Mapping[str, Any]]) -> list[InvalidField]:
    """Convert the result of `ValidationError.errors`, omitting the input, which may be large."""
    return [_convert_error(error) for error in errors[:_MAX_ERROR_COUNT]]


def _convert_error(error: Mapping[str, Any]) -> InvalidField:
    path = [str(segment)[:_MAX_FIELD_NAME_LENGTH] for segment in error["loc"]]
    cause = error.get("ctx", {}).get("error")
    if error["type"] == "json_invalid":
        return InvalidField("body", f"not valid JSON at character {path[-1]}: {cause}")

    if error["type"] == "extra_forbidden":
        reason = "there is no such field"
    elif error["type"] == "string_pattern_mismatch":
        from itemtune_service.schemas.base import PATTERN_REASONS  # the CLI starts without it

        reason = PATTERN_REASONS.get(error["ctx"]["pattern"], "its format is not valid")
    elif isinstance(cause, FieldError):
        path.append(cause.field)
        reason = cause.reason
    elif isinstance(cause, ItemtuneError):
        reason = cause.template
    elif isinstance(cause, Exception):
        reason = str(cause)
    else:
        reason = error["msg"]
    return InvalidField(".".join(path) or "request", reason)
