"""OpenLineage's HTTP API. A reply speaks only of the request, never of what is stored."""

import asyncio
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from gateway.routes.endpoint import authenticated, json_response
from gateway.routes.errors import ErrorReport
from gateway.routes.event_bodies import posted_json
from gateway.wiring import Installation
from lakegraph.model.caller import Caller
from lakegraph.model.errors import BadInput, attempt, split_errors
from lakegraph.sources.openlineage.events import read_event

SOURCE = "openlineage"


@authenticated
async def post_event(
    request: Request, installation: Installation, caller: Caller, _: ErrorReport
) -> Response:
    event = await _posted(request, installation, caller)
    if isinstance(event, list):
        raise BadInput("This takes one event. Post an array to /api/v1/lineage/batch.")
    record = await asyncio.to_thread(read_event, event)
    await installation.services.lineage.ingest.post(caller, SOURCE, filter(None, [record]))
    return json_response({"status": "success"})


@authenticated
async def post_batch(
    request: Request, installation: Installation, caller: Caller, _: ErrorReport
) -> Response:
    events = await _posted(request, installation, caller)
    if not isinstance(events, list):
        raise BadInput("This takes an array of events. Post one event to /api/v1/lineage.")
    installation.config.limits.check("batch_events", len(events), "The number of events")
    outcomes = await asyncio.to_thread(lambda: [attempt(read_event, each) for each in events])
    records, refused = split_errors(dict(enumerate(outcomes)))
    await installation.services.lineage.ingest.post(caller, SOURCE, filter(None, records.values()))
    summary = {
        "received": len(events),
        "successful": len(records),
        "failed": len(refused),
        "retriable": 0,
        "non_retriable": len(refused),
    }
    failures = [
        {"index": index, "reason": error.message, "retriable": False}
        for index, error in refused.items()
    ]
    status = "partial_success" if refused else "success"
    return json_response({"status": status, "summary": summary, "failed_events": failures})


async def _posted(request: Request, installation: Installation, caller: Caller) -> Any:
    installation.services.lineage.ingest.authorize(caller)
    return await posted_json(request, installation.config.limits)
