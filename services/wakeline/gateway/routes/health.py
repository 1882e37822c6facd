"""Routes that need no token."""

import os
from typing import Any

from litestar import Response, get
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, CollectorRegistry, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from wakeline.bus.streams import last_sequence
from wakeline.domain.presence import SERVICES
from wakeline.errors import Unavailable
from wakeline.gateway.call import Call


@get("/", media_type="text/plain", include_in_schema=False)
async def index() -> str:
    return "Wakeline. The API is under /v1, and /openapi.json describes it.\n"


@get("/openapi.json", include_in_schema=False)
async def openapi(request: Call) -> dict[str, Any]:
    return request.app.openapi_schema.to_schema()


@get("/healthz", summary="The gateway is alive")
async def healthy() -> dict[str, str]:
    return {"status": "ok"}


@get("/readyz", summary="Every service works")
async def ready(request: Call) -> dict[str, str]:
    log, alive = request.gateway.runtime.log, request.gateway.roster.alive()
    await last_sequence(log.wire, log.streams[0])
    wanted = request.query_params.getall("service", None) or SERVICES
    if missing := [service for service in SERVICES if service in wanted and service not in alive]:
        raise Unavailable(f"not running: {', '.join(missing)}")
    return {"status": "ready"}


@get("/metrics", media_type="text/plain", sync_to_thread=True, summary="Prometheus metrics")
def metrics() -> Response[bytes]:
    registry = REGISTRY
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry := CollectorRegistry())  # type: ignore[no-untyped-call]
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST.partition("; charset")[0])


ROUTES = [index, openapi, healthy, ready, metrics]
