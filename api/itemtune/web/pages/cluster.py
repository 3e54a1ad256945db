"""The state of the cluster, and the way into Ray's dashboard."""

from fastapi import APIRouter, Response

from itemtune.web.page_context import UserContext

router = APIRouter()


@router.get("/cluster", name="cluster_page")
def show_cluster(context: UserContext) -> Response:
    is_embedded = not context.service.settings.ray_address
    return context.render_page("cluster.html", is_embedded=is_embedded)
