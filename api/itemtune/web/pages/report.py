"""A study's report as a self-contained HTML file."""

import hashlib
from base64 import b64encode
from contextlib import suppress
from importlib.resources import files
from typing import Any

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from itemtune.rest.dependencies import ServiceDependency
from itemtune.web.rendering import template_environment
from itemtune_service.errors import ConflictError, NotFoundError
from itemtune_service.schemas.base import Id
from itemtune_service.service import Service

TRIALS_PER_PAGE = 20

router = APIRouter(tags=["studies"])


def load_study_variables(service: Service, id: str) -> dict[str, Any]:
    """Return the template variables that the study's page and its report file share."""
    study, spec = service.studies.get_study(id), service.studies.get_spec(id)
    dataset = report = None
    with suppress(ConflictError):  # a reopened study keeps its last report, whatever its state
        report = service.studies.get_report(id)
    with suppress(NotFoundError):  # a report outlives its dataset
        dataset = service.datasets.get_dataset(study.dataset)
    declarations = spec.defaults.get_declarations()
    return {
        "study": study,
        "spec": spec,
        "dataset": dataset,
        "declarations": declarations,
        "varied_names": [name for name in declarations if spec.search_space.is_varied(name)],
        "report": report,
    }


@router.get("/studies/{id}/report.html", response_class=HTMLResponse)
def get_report_page(id: Id, service: ServiceDependency) -> HTMLResponse:
    """Return the report as one HTML file, with embedded figures and no scripts."""
    service.studies.get_report(id)  # raises an error with the reason if there is no report
    variables = load_study_variables(service, id)
    figures = service.analyses.render_report_figures(id)

    stylesheet = files("itemtune.web").joinpath("static/style.css").read_text("utf-8")
    stylesheet_hash = _encode_base64(hashlib.sha256(stylesheet.encode()).digest())
    content_security_policy = (
        f"default-src 'none'; img-src data:; style-src 'sha256-{stylesheet_hash}'"
    )
    content = template_environment.get_template("studies/report.html").render(
        **variables,
        trials=service.trials.list_trials(id, TRIALS_PER_PAGE, order="score"),
        figures={
            name: f"data:image/svg+xml;base64,{_encode_base64(svg)}"
            for name, svg in figures.items()
        },
        stylesheet=stylesheet,
        content_security_policy=content_security_policy,
    )
    return HTMLResponse(content, headers={"Content-Security-Policy": content_security_policy})


def _encode_base64(content: bytes) -> str:
    return b64encode(content).decode()
