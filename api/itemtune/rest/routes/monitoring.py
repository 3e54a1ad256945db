"""The routes for health checks, metrics and the service's status."""

from fastapi import APIRouter, HTTPException, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from prometheus_client.exposition import generate_latest

from itemtune.rest.dependencies import ServiceDependency
from itemtune.rest.indexed_reads import run_indexed_read
from itemtune.rest.problem_details import describe_problems
from itemtune_service.schemas.responses import Status

router = APIRouter(tags=["service"])
public_router = APIRouter(tags=["service"])
"""The routes outside `/v1`, which need no token."""


@public_router.get("/healthz", name="alive")
async def check_liveness() -> dict[str, str]:
    return {"status": "alive"}


@public_router.get("/readyz", name="ready", responses=describe_problems(503))
def check_readiness(service: ServiceDependency) -> dict[str, str]:
    """Return 200 once the database responds and a scheduler has connected to Ray."""
    if not service.get_status().ready:
        raise HTTPException(503, "The database, the scheduler or Ray is not available yet.")
    return {"status": "ready"}


@public_router.get("/metrics", name="metrics", include_in_schema=False)
def get_metrics(request: Request) -> Response:
    content = generate_latest(request.app.state.metrics_registry)
    return Response(content, media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/status")
async def get_status(service: ServiceDependency) -> Status:
    return await run_indexed_read(service, service.get_status)
