"""Registration of the web pages in the application."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from itemtune.web.middleware import ErrorPageMiddleware, PrivateCacheMiddleware
from itemtune.web.pages import (
    api_docs,
    authentication,
    cluster,
    datasets,
    evaluations,
    models,
    studies,
    study_form,
    users,
)


def add_web_pages(app: FastAPI) -> None:
    """Add the pages and their static files to `app`.

    Call this after adding `AuthMiddleware`, so that its errors are rendered as pages too.
    """
    app.add_middleware(PrivateCacheMiddleware)
    app.add_middleware(ErrorPageMiddleware)
    # `/studies/new` must be matched before `/studies/{id}`.
    for module in (
        api_docs,
        authentication,
        cluster,
        datasets,
        study_form,
        studies,
        models,
        evaluations,
        users,
    ):
        app.include_router(module.router, include_in_schema=False)
    swagger_ui_files = ("fastapi_offline", "static")
    app.mount("/static", StaticFiles(packages=[("itemtune.web", "static"), swagger_ui_files]))
