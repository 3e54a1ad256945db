"""The service's messages in the pages' terms: with the forms' labels, and with links."""

import re
from collections.abc import Mapping
from itertools import takewhile
from typing import Any, NamedTuple

from markupsafe import Markup, escape

from itemtune.web.form_fields import build_form_fields, format_label
from itemtune_trainer.importer.options import ImportOptions
from itemtune_trainer.option_references import render_template

OPTION_LABELS = {
    "side": "Side information",
    **{name: field.label for name, field in build_form_fields(ImportOptions).items()},
}
_PROBLEM_TITLES = {
    401: "You are not signed in",
    403: "You do not have permission",
    404: "This was not found",
    409: "This is not possible right now",
    429: "There were too many requests",
}
_PATHS_BY_RESOURCE = {
    "study": "studies",
    "model": "models",
    "dataset": "datasets",
    "evaluation": "evaluations",
}
_RESOURCE_PATTERN = re.compile(
    rf"\b({'|'.join(_PATHS_BY_RESOURCE)}) ([0-9a-f]{{12,24}})\b", re.I | re.A
)
_CODE_PATTERN = re.compile(r"`([^`]+)`")


class ProblemPart(NamedTuple):
    """One sentence of an error.

    Attributes:
        field: The path of the invalid field, such as `search.trials`; empty if there is none.
        label: That field's label, unless its form has another.
        template: The reason, with its option references unrendered.
    """

    field: str
    label: str
    template: str


def render_message(template: str) -> Markup:
    """Return `template` as HTML, with labels for its options and links to its resources."""
    text = str(escape(render_template(template, _spell_as_label)))
    text = _CODE_PATTERN.sub(_render_code, text)
    return Markup(_RESOURCE_PATTERN.sub(_render_link, text))


def get_problem_title(status: int) -> str:
    fallback = "This request cannot be used" if status < 500 else "The service has a problem"
    return _PROBLEM_TITLES.get(status, fallback)


def split_problem(problem: Mapping[str, Any]) -> list[ProblemPart]:
    """Split problem details, whose message has `field: reason` for each invalid field."""
    if not problem["errors"]:
        return [ProblemPart("", "", problem["detail_template"])]
    fields = "|".join(re.escape(error["field"]) for error in problem["errors"])
    _, *pieces = re.split(rf"(?:^|; )({fields}): ", problem["detail_template"])
    parts: dict[str, ProblemPart] = {}
    for location, reason in zip(pieces[::2], pieces[1::2], strict=True):
        # After a field's path comes an element's index, or each member of a union that failed.
        names = list(takewhile(str.isidentifier, location.split(".")))
        label = _get_label(names[-1]) if names and location != "request" else ""
        path = ".".join(names)
        parts.setdefault(path, ProblemPart(path, label, reason))
    return list(parts.values())


def _get_label(name: str) -> str:
    return OPTION_LABELS.get(name) or format_label(name)


def _spell_as_label(name: str, value: str | None) -> str:
    """Spell an option as the form shows it: `“Date order”`, or `“Separator” = “tab”`."""
    label = f"“{_get_label(name)}”"
    return label if value is None else f"{label} = “{value.replace('\t', 'tab')}”"


def _render_code(match: re.Match[str]) -> str:
    return (
        _spell_as_label(match[1], None) if match[1] in OPTION_LABELS else f"<code>{match[1]}</code>"
    )


def _render_link(match: re.Match[str]) -> str:
    return f'<a href="/{_PATHS_BY_RESOURCE[match[1].lower()]}/{match[2]}">{match[0]}</a>'
