"""The ASGI application."""

import asyncio
import logging
import signal
import threading
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from types import FrameType

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, WebSocketRoute

from gateway.auth.tokens import Authenticator
from gateway.config import Config
from gateway.mcp.endpoint import McpEndpoint
from gateway.routes import (
    graphql,
    metadata,
    monitoring,
    openlineage,
    scim,
    subscriptions,
    trino,
    uploads,
)
from gateway.routes.explorer import STARTER_EXAMPLES, Explorer
from gateway.routes.origins import cors
from gateway.routes.persisted_queries import PersistedQueries
from gateway.wiring import Installation, open_installation, token_authority
from lakegraph.runtime.telemetry import exporting_spans

log = logging.getLogger(__name__)
BACKGROUND = "background work"


@contextmanager
def draining_on_sigterm(seconds: float) -> Iterator[threading.Event]:
    """Delay the server's own SIGTERM handler by `seconds`, or until a second signal."""
    is_draining, stop = threading.Event(), signal.getsignal(signal.SIGTERM)
    if not (seconds and callable(stop)) or threading.current_thread() != threading.main_thread():
        yield is_draining
        return
    loop = asyncio.get_running_loop()

    def drain(number: int, frame: FrameType | None) -> None:
        is_draining.set()
        signal.signal(signal.SIGTERM, stop)
        loop.call_soon_threadsafe(log.info, "Stopping in %g s", seconds)
        loop.call_soon_threadsafe(loop.call_later, seconds, stop, number, None)

    signal.signal(signal.SIGTERM, drain)
    try:
        yield is_draining
    finally:
        signal.signal(signal.SIGTERM, stop)


@asynccontextmanager
async def _working(installation: Installation) -> AsyncIterator[None]:
    tasks = [asyncio.create_task(work, name=BACKGROUND) for work in installation.background_work()]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def create_app(config: Config, examples: Path = STARTER_EXAMPLES) -> Starlette:
    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[Mapping[str, object]]:
        with (
            exporting_spans(config.telemetry.traces_url),
            draining_on_sigterm(config.server.drain_seconds) as is_draining,
        ):
            async with open_installation(config) as installation, _working(installation):
                workspaces = installation.services.workspaces
                authenticator = Authenticator(
                    token_authority(config.auth),
                    workspaces.keys,
                    config.auth.roles,
                    workspaces.people.note,
                )
                yield {
                    "installation": installation,
                    "authenticator": authenticator,
                    "is_draining": is_draining,
                    "persisted_queries": PersistedQueries(config.server.persisted_query_bytes),
                    "open_sockets": Counter(),
                }

    explorer = Explorer(config.auth, examples)

    async def graphql_or_page(request: Request) -> Response:
        accepts_html = "text/html" in request.headers.get("Accept", "")
        if request.method != "POST" and accepts_html and "query" not in request.query_params:
            return explorer.graphiql_page()
        return await graphql.execute(request)

    routes = [
        Route("/graphql", graphql_or_page, methods=["GET", "POST"]),
        WebSocketRoute("/graphql", subscriptions.serve),
        Route("/graphql/subgraph", graphql.execute_as_subgraph, methods=["GET", "POST"]),
        Route("/api/v1/lineage", openlineage.post_event, methods=["POST"]),
        Route("/api/v1/lineage/batch", openlineage.post_batch, methods=["POST"]),
        Route("/api/v1/trino/{engine}/events", trino.post_event, methods=["POST", "PUT"]),
        Route("/api/v1/ingest/{kind}", uploads.post_upload, methods=["POST"]),
        Route("/api/v1/metadata", metadata.get_file),
        Route("/api/v1/metadata", metadata.post_files, methods=["POST"]),
        Route("/metrics", monitoring.scrape),
        Route("/healthz", monitoring.alive),
        Route("/readyz", monitoring.ready),
        *McpEndpoint(config).routes(),
        *scim.routes(),
        *explorer.routes(),
    ]
    return Starlette(routes=routes, middleware=cors(config.server.cors_origins), lifespan=lifespan)
