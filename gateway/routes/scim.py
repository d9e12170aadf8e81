"""The SCIM 2.0 routes, through which an identity provider says who has joined and left."""

import asyncio
from importlib import import_module

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from gateway.routes.endpoint import authenticated, read_body
from gateway.routes.errors import ErrorReport
from gateway.wiring import Installation
from lakegraph.model.caller import Caller

PREFIX = "/scim/v2"


@authenticated
async def _serve(
    request: Request, installation: Installation, caller: Caller, _: ErrorReport
) -> Response:
    service = installation.services.workspaces.provisioning
    service.authorize(caller)
    body = await read_body(request, installation.config.limits, "event_request_bytes")
    # Its library takes a third of a second to import, and most installations never need it.
    protocol = await asyncio.to_thread(import_module, "gateway.routes.scim_protocol")
    response: Response = await protocol.ScimRequest(request, body, caller, service).answer()
    return response


def routes() -> list[Route]:
    methods = ["GET", "POST", "PUT", "PATCH", "DELETE"]
    paths = ("/{endpoint}", "/{endpoint}/{id}")
    return [Route(PREFIX + path, _serve, methods=methods) for path in paths]
