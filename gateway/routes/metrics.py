"""Serves metrics to Prometheus."""

import hmac
import os
from collections.abc import Iterable
from typing import NamedTuple

from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, CollectorRegistry, generate_latest
from prometheus_client.metrics_core import Metric
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.requests import Request
from starlette.responses import Response

from gateway.wiring import Installation
from lakegraph.operations.metrics import StoreMetrics

# Where the workers of one server keep their counts, so that any of them can add them up.
WORKERS_FOLDER = "PROMETHEUS_MULTIPROC_DIR"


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
    return Response(
        generate_latest(counted) + generate_latest(stored), 200, None, CONTENT_TYPE_LATEST
    )
