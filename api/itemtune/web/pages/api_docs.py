"""The interactive documentation of the REST API."""

from fastapi import APIRouter, Response

from itemtune.web.rendering import render_page

router = APIRouter()


@router.get("/docs", name="api_docs")
def show_api_docs() -> Response:
    return render_page("docs.html")
