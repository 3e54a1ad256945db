"""The ASGI application: the REST API, its middleware and the web pages."""

from importlib.metadata import version

from fastapi import APIRouter, Depends, FastAPI
from fastapi.security import HTTPBearer
from prometheus_client import CollectorRegistry

from itemtune.rest.middleware.auth_middleware import AuthMiddleware
from itemtune.rest.middleware.metrics_middleware import MetricsMiddleware, create_duration_histogram
from itemtune.rest.problem_details import add_error_handlers, describe_problems
from itemtune.rest.routes import (
    analyses,
    datasets,
    evaluations,
    model_names,
    models,
    monitoring,
    studies,
    trials,
    users,
)
from itemtune.web.app import add_web_pages
from itemtune.web.pages import report
from itemtune_service.runtime.metrics import StateCollector
from itemtune_service.service import Service


def create_app(service: Service) -> FastAPI:
    """Return the application that exposes `service` over HTTP."""
    app = FastAPI(
        title="itemtune",
        summary="Tunes word2vec recommenders.",
        version=version("itemtune"),
        docs_url=None,  # the web pages have a version that loads nothing from other hosts
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        strict_content_type=False,
    )
    registry = CollectorRegistry()
    registry.register(StateCollector(service.database))
    app.state.service = service
    app.state.metrics_registry = registry
    app.add_middleware(AuthMiddleware, service=service)
    app.add_middleware(MetricsMiddleware, durations=create_duration_histogram(registry))
    add_error_handlers(app)

    app.include_router(_create_v1_router())
    app.include_router(monitoring.public_router)
    add_web_pages(app)
    return app


def _create_v1_router() -> APIRouter:
    router = APIRouter(
        prefix="/v1",
        # This only documents the scheme. `AuthMiddleware` checks the token.
        dependencies=[Depends(HTTPBearer(auto_error=False))],
        responses=describe_problems(400, 401, 403, 404, 409, 413, 422, 429, 503),
    )
    for module in (
        datasets,
        studies,
        report,
        trials,
        analyses,
        models,
        model_names,
        evaluations,
        users,
        monitoring,
    ):
        router.include_router(module.router)
    return router
