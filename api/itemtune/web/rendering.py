"""The template environment, its filters, and the rendering of templates as responses."""

from collections.abc import Mapping
from datetime import UTC, datetime
from urllib.parse import urlencode

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from itemtune.formatting import (
    STAGE_LABELS,
    describe_axis,
    describe_protocol,
    format_duration,
)
from itemtune.web.form_fields import format_label
from itemtune.web.messages import OPTION_LABELS, render_message
from itemtune_service.schemas.states import UNFINISHED_STATES
from itemtune_trainer.models.parameters import Value

_PAGE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
}


def render_page(template_name: str, status: int = 200, /, **variables: object) -> HTMLResponse:
    """Return a response with the HTTP `status`, whose body is a template with `variables`."""
    content = template_environment.get_template(template_name).render(variables)
    return HTMLResponse(content, status, _PAGE_HEADERS)


def _format_percent(fraction: float | None, decimals: int = 1) -> str:
    return "" if fraction is None else f"{fraction:.{decimals}%}"


def _format_percentage_points(difference: float) -> str:
    return f"{100 * difference:+.1f}".replace("-", "−")


def _format_value(value: Value) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _format_timestamp(timestamp: datetime) -> str:
    utc_timestamp = timestamp.astimezone(UTC) if timestamp.tzinfo else timestamp
    return f"{utc_timestamp:%Y-%m-%d %H:%M} UTC"


def _build_query_string(parameters: Mapping[str, object], **overrides: object) -> str:
    """Return a query string without the parameters whose values are empty."""
    merged = {**parameters, **overrides}
    return "?" + urlencode({name: value for name, value in merged.items() if value}, doseq=True)


template_environment = Environment(
    loader=PackageLoader("itemtune.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
template_environment.globals |= {
    "OPTION_LABELS": OPTION_LABELS,
    "STAGE_LABELS": STAGE_LABELS,
    "UNFINISHED_STATES": UNFINISHED_STATES,
}
template_environment.filters |= {
    "duration": format_duration,
    "label": format_label,
    "message": render_message,
    "number": "{:,}".format,
    "percent": _format_percent,
    "percentage_points": _format_percentage_points,
    "describe_axis": describe_axis,
    "describe_protocol": describe_protocol,
    "query_string": _build_query_string,
    "timestamp": _format_timestamp,
    "value": _format_value,
}
