"""Liveness and readiness probes. They need no token, and so reveal nothing but a status."""

import asyncio

from starlette.requests import Request
from starlette.responses import Response

from gateway.routes.endpoint import json_response
from lakegraph.model.errors import LakegraphError, StoreFull

DEADLINE_SECONDS = 5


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
