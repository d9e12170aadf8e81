"""The route for Trino's HTTP event listener. A reply never speaks of what is stored."""

import asyncio

from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import Response

from gateway.routes.endpoint import authenticated, json_response
from gateway.routes.errors import ErrorReport
from gateway.routes.event_bodies import posted_json
from gateway.wiring import Installation
from lakegraph.model.caller import Caller
from lakegraph.model.lineage import TRINO_EVENTS_SOURCE
from lakegraph.sources.trino.events import read_query
from lakegraph.sources.trino.translation import Translation, is_own_query, table_to_describe


@authenticated
async def post_event(
    request: Request, installation: Installation, caller: Caller, _: ErrorReport
) -> Response:
    service = installation.services.lineage.engine_events
    engine = await service.engine_named(caller, "trino", request.path_params["engine"])
    query = read_query(await posted_json(request, installation.config.limits))
    response = json_response({"status": "success"})
    if query is None:
        return response
    if is_own_query(query, engine.config):
        event = Translation(query, engine.config).unread()
    else:
        table = table_to_describe(query)
        columns = await service.current_columns(engine, table) if table else None
        event = await asyncio.to_thread(Translation(query, engine.config, columns).event)
    await service.receive(caller, TRINO_EVENTS_SOURCE, event)
    if event.redefined:
        response.background = BackgroundTask(service.refresh, engine, event.redefined)
    return response
