"""Serves GraphQL over HTTP."""

import codecs
from dataclasses import replace
from functools import partial
from typing import Any

import orjson
from starlette.requests import Request
from starlette.responses import Response
from strawberry.schema.exceptions import CannotGetOperationTypeError, InvalidOperationTypeError
from strawberry.types.graphql import OperationType

from gateway.execution import SCHEMA, RequestContext, subgraph_schema
from gateway.routes.endpoint import authenticated, compressed, json_response, read_body, watched
from gateway.routes.errors import ErrorReport
from gateway.routes.operations import checked_operation, reply_of
from gateway.routes.persisted_queries import NotPersisted
from gateway.wiring import Installation
from lakegraph.model.caller import Caller, Work
from lakegraph.model.errors import BadInput, Unsupported
from lakegraph.model.limits import Limits

GRAPHQL_RESPONSE = "application/graphql-response+json"
POSTED = (OperationType.QUERY, OperationType.MUTATION)


async def _execute(
    request: Request,
    installation: Installation,
    caller: Caller,
    errors: ErrorReport,
    *,
    is_subgraph: bool = False,
) -> Response:
    limits = installation.config.limits
    is_post = request.method == "POST"
    given = await _posted(request, limits) if is_post else _in_address(request, limits)
    try:
        given = request.state.persisted_queries.completed(given, caller.person)
    except NotPersisted as miss:
        # The status is 200 because some clients read no further after any other.
        extensions = {"code": miss.code, "retryable": False, "requestId": errors.request_id}
        return json_response({"errors": [{"message": miss.message, "extensions": extensions}]})
    operation = checked_operation(given, limits)
    await installation.store.catch_up()
    work = Work(errors.request_id)
    context = RequestContext(installation, replace(caller, work=work))
    schema = SCHEMA
    if is_subgraph:
        schema, context.documents = subgraph_schema(), installation.subgraph_documents
    try:
        with watched(request, work, lambda: context.may_be_abandoned):
            result = await schema.execute(
                operation.query,
                operation.variables,
                context,
                operation_name=operation.name,
                allowed_operation_types=POSTED if is_post else [OperationType.QUERY],
            )
    except CannotGetOperationTypeError:
        raise BadInput("The document has no such operation. Check `operationName`.") from None
    except InvalidOperationTypeError as error:
        if error.operation_type is OperationType.SUBSCRIPTION:
            raise BadInput("A subscription needs a WebSocket, at /graphql.") from None
        entry = errors.entry(BadInput("Only a query can use GET."))
        refusal = json_response({"errors": [entry]}, 405)
        refusal.headers["Allow"] = "POST"
        return refusal

    reply = reply_of(result, context, errors)
    if GRAPHQL_RESPONSE in request.headers.get("Accept", ""):
        response = json_response(reply, 200 if "data" in reply else 400, GRAPHQL_RESPONSE)
    else:
        response = json_response(reply)
    return await compressed(request, response) if installation.config.server.compress else response


execute = authenticated(_execute)
execute_as_subgraph = authenticated(partial(_execute, is_subgraph=True))


async def _posted(request: Request, limits: Limits) -> Any:
    media_type = request.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    if media_type != "application/json":
        raise Unsupported("Send the request as `Content-Type: application/json`.")
    body = await read_body(request, limits, "body_bytes")
    return _json(body.removeprefix(codecs.BOM_UTF8), "The body")


def _in_address(request: Request, limits: Limits) -> dict[str, Any]:
    limits.check("body_bytes", len(request.scope["query_string"]), "The address's size in bytes")
    given: dict[str, Any] = dict(request.query_params)
    return given | {
        key: _json(given.get(key) or "null", f"`{key}`") for key in ("variables", "extensions")
    }


def _json(text: bytes | str, what: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise BadInput(f"{what} is not JSON: {error}.") from None
