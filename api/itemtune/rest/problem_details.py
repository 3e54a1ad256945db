"""Conversion of errors to RFC 9457 problem details."""

import errno
import json
import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException

from itemtune.validation_errors import InvalidField, list_invalid_fields
from itemtune_service.database.errors import DatabaseUnavailableError
from itemtune_service.errors import ConflictError, ForbiddenError, NotFoundError
from itemtune_trainer.errors import FieldError, InputError, ItemtuneError, UnknownItemError
from itemtune_trainer.option_references import render_template, spell_as_keyword
from itemtune_workers.storage.store import StoreError

PROBLEM_MEDIA_TYPE = "application/problem+json"
UNKNOWN_ITEM_TYPE = "urn:itemtune:unknown-item"
_STATUSES_BY_ERROR_TYPE: dict[type[ItemtuneError], int] = {
    InputError: 422,
    ForbiddenError: 403,
    NotFoundError: 404,
    ConflictError: 409,
}

logger = logging.getLogger(__name__)


class Fault(BaseModel):
    """An invalid field of a request."""

    field: str
    detail: str


class Problem(BaseModel):
    """The body of an error response."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    detail_template: str
    """`detail` with each import option as ⟦name⟧ or ⟦name=value⟧, for a front end to spell."""
    errors: list[Fault] = []


def add_error_handlers(app: FastAPI) -> None:
    """Make `app` respond to every exception with problem details."""
    expected_types = (
        RequestValidationError,
        ValidationError,
        HTTPException,
        DatabaseUnavailableError,
        OSError,
        *_STATUSES_BY_ERROR_TYPE,
    )
    for error_type in (*expected_types, Exception):
        app.add_exception_handler(error_type, convert_error_to_response)


def describe_problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """Return the OpenAPI `responses` of a route that can fail with `statuses`."""
    schema = Problem.model_json_schema()
    schema["properties"]["errors"]["items"] = schema.pop("$defs")["Fault"]
    return {
        status: {
            "description": HTTPStatus(status).phrase,
            "content": {PROBLEM_MEDIA_TYPE: {"schema": schema}},
        }
        for status in statuses
    }


def convert_error_to_response(request: Request, error: Exception) -> Response:
    """Return the problem details for `error`. An unexpected error's message is not disclosed."""
    match error:
        case RequestValidationError():
            # The first segment of a location is `body`, `query` or `path`, not a field's name.
            errors = [entry | {"loc": entry["loc"][1:]} for entry in error.errors()]
            return _build_validation_response(list_invalid_fields(errors))
        case ValidationError():
            return _build_validation_response(list_invalid_fields(error.errors()))
        case FieldError():
            return _build_validation_response([InvalidField(error.field, error.reason)])
        case UnknownItemError():
            return _build_response(422, error.template, problem_type=UNKNOWN_ITEM_TYPE)
        case HTTPException(__cause__=OSError() as cause):  # raised while spooling an upload
            return convert_error_to_response(request, cause)
        case HTTPException():
            return _build_response(error.status_code, str(error.detail), headers=error.headers)
        case DatabaseUnavailableError():
            detail = "The database cannot be reached, or is full. Try again shortly."
            return _build_response(503, detail)
        case StoreError():
            logger.error("%s", error)
            detail = "The store is unavailable. The service's log has the details."
            return _build_response(503, detail)
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            return _build_response(507, "The service's disk is full. Nothing was stored.")
    for error_type, status in _STATUSES_BY_ERROR_TYPE.items():
        if isinstance(error, error_type):
            return _build_response(status, error.template)
    if isinstance(error, OSError):  # any other type propagates to the server, which logs it
        logger.error("A request failed", exc_info=error)
    return _build_response(500, "An internal error occurred. The service's log has the details.")


def _build_validation_response(invalid_fields: Sequence[InvalidField]) -> Response:
    template = "; ".join(f"{path}: {reason}" for path, reason in invalid_fields)
    return _build_response(422, template, invalid_fields)


def _build_response(
    status: int,
    detail_template: str,
    invalid_fields: Sequence[InvalidField] = (),
    headers: Mapping[str, str] | None = None,
    problem_type: str = "about:blank",
) -> Response:
    # `Problem` only documents this body: Pydantic rejects lone surrogates, which input can have.
    body = {
        "type": problem_type,
        "title": HTTPStatus(status).phrase,
        "status": status,
        "detail": render_template(detail_template, spell_as_keyword),
        "detail_template": detail_template,
        "errors": [
            {"field": path, "detail": render_template(reason, spell_as_keyword)}
            for path, reason in invalid_fields
        ],
    }
    return Response(json.dumps(body), status, headers, PROBLEM_MEDIA_TYPE)
