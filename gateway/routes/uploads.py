"""The route that `lakegraph ingest --url` posts to."""

from starlette.requests import Request
from starlette.responses import Response

from gateway.routes.endpoint import authenticated, json_response, read_body
from gateway.routes.errors import ErrorReport
from gateway.wiring import Installation
from lakegraph.model.caller import Caller
from lakegraph.model.text import made_storable


@authenticated
async def post_upload(
    request: Request, installation: Installation, caller: Caller, _: ErrorReport
) -> Response:
    services, kind = installation.services, request.path_params["kind"]
    services.lineage.ingest.authorize(caller)
    data = await read_body(request, installation.config.limits, "upload_bytes")
    name = request.query_params.get("name", kind)
    report = await services.lineage.uploads.load(caller, kind, name, data)
    failures, warnings = (list(map(made_storable, it)) for it in (report.failures, report.warnings))
    return json_response({"counts": report.counts, "failures": failures, "warnings": warnings})
