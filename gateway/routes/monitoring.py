"""The routes for monitoring: liveness, readiness and Prometheus metrics."""

import asyncio
import hmac
import os
from collections.abc import Iterable
from typing import NamedTuple

from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, CollectorRegistry, generate_latest
from prometheus_client.metrics_core import Metric
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.requests import Request
from starlette.responses import Response

from gateway.routes.endpoint import json_response
from gateway.wiring import Installation
from lakegraph.model.errors import LakegraphError, StoreFull
from lakegraph.operations.metrics import StoreMetrics

DEADLINE_SECONDS = 5
# Where the workers of one server keep their counts, so that any of them can add them up.
WORKERS_FOLDER = "PROMETHEUS_MULTIPROC_DIR"


async def alive(request: Request) -> Response:
    return json_response({"status": "ok"})


async def ready(request: Request) -> Response:
    """Report whether this replica should get traffic.

    An engine's outage makes it unready only if quality storage needs that engine.
    """
    if request.state.is_draining.is_set():
        return json_response({"status": "stopping"}, 503)
    try:
        async with asyncio.timeout(DEADLINE_SECONDS):
            await request.state.installation.store.probe()
    except StoreFull as full:
        # Every replica has the same store. Taking them all out of service would end the reads too.
        return json_response({"status": "read_only", "dependency": "store", "cause": full.message})
    except (LakegraphError, TimeoutError):
        return json_response({"status": "unavailable", "dependency": "store"}, 503)
    if not request.state.installation.services.quality.exports.are_ready:
        return json_response({"status": "unavailable", "dependency": "quality_storage"}, 503)
    return json_response({"status": "ok"})


class _Collected(NamedTuple):
    metrics: Iterable[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.metrics


async def scrape(request: Request) -> Response:
    """Return the metrics.

    With no token configured, the route is open and its metrics omit names.
    """
    installation: Installation = request.state.installation
    if token := installation.config.telemetry.metrics_token:
        expected = f"Bearer {token.get_secret_value()}".encode()
        if not hmac.compare_digest(request.headers.get("Authorization", "").encode(), expected):
            return Response("Send telemetry.metrics_token.\n", 401, {"WWW-Authenticate": "Bearer"})
    figures = StoreMetrics(installation.store, installation.services.catalog.syncs)
    stored = _Collected(await figures.read(with_names=token is not None))
    counted = REGISTRY
    if WORKERS_FOLDER in os.environ:
        MultiProcessCollector(counted := CollectorRegistry())
    text = generate_latest(counted) + generate_latest(stored)
    return Response(text, media_type=CONTENT_TYPE_LATEST)
