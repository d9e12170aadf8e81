"""GraphQL over HTTP."""

import codecs
from dataclasses import replace
from typing import Any, NamedTuple

import orjson
from starlette.requests import Request
from starlette.responses import Response
from strawberry.schema.exceptions import CannotGetOperationTypeError, InvalidOperationTypeError
from strawberry.types.graphql import OperationType

from gateway.execution import SCHEMA, RequestContext
from gateway.routes.compression import compressed
from gateway.routes.endpoint import authenticated, json_response, read_body
from gateway.routes.errors import ErrorReport
from gateway.routes.hangups import watched
from gateway.wiring import Installation
from lakegraph.model.caller import Caller
from lakegraph.model.errors import BadInput, InputPath, Unsupported
from lakegraph.model.limits import Limits
from lakegraph.model.text import is_storable
from lakegraph.model.work import Work

GRAPHQL_RESPONSE = "application/graphql-response+json"
MAX_VARIABLE_DEPTH = 32
POSTED = (OperationType.QUERY, OperationType.MUTATION)


class Operation(NamedTuple):
    query: str
    variables: dict[str, Any] | None
    name: str | None


@authenticated
async def execute(
    request: Request, installation: Installation, caller: Caller, errors: ErrorReport
) -> Response:
    limits = installation.config.limits
    is_post = request.method == "POST"
    operation = checked_operation(
        await _posted(request, limits) if is_post else _in_address(request)
    )
    await installation.store.catch_up()
    work = Work(errors.request_id)
    context = RequestContext(installation, replace(caller, work=work))
    try:
        with watched(request, work, lambda: context.may_be_abandoned):
            result = await SCHEMA.execute(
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
            raise BadInput("A subscription needs a WebSocket, at this same address.") from None
        refusal = json_response(
            {"errors": [errors.entry(BadInput("Only a query can use GET."))]}, 405
        )
        refusal.headers["Allow"] = "POST"
        return refusal

    reply: dict[str, Any] = {}
    has_run = result.data is not None or any(error.path for error in result.errors or ())
    if has_run:
        reply["data"] = result.data
    if result.errors:
        reply["errors"] = [errors.graphql_entry(error) for error in result.errors]
    if GRAPHQL_RESPONSE in request.headers.get("Accept", ""):
        response = json_response(reply, 200 if has_run else 400, GRAPHQL_RESPONSE)
    else:
        response = json_response(reply)
    return await compressed(request, response) if installation.config.server.compress else response


async def _posted(request: Request, limits: Limits) -> Any:
    if (
        request.headers.get("Content-Type", "").partition(";")[0].strip().lower()
        != "application/json"
    ):
        raise Unsupported("Send the request as `Content-Type: application/json`.")
    body = await read_body(request, limits, "body_bytes")
    return _json(body.removeprefix(codecs.BOM_UTF8), "The body")


def _in_address(request: Request) -> dict[str, Any]:
    given: dict[str, Any] = dict(request.query_params)
    return given | {"variables": _json(given.get("variables") or "null", "`variables`")}


def _json(text: bytes | str, what: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise BadInput(f"{what} is not JSON: {error}.") from None


def checked_operation(given: Any) -> Operation:
    if not isinstance(given, dict) or not isinstance(given.get("query"), str) or not given["query"]:
        raise BadInput("Send one JSON object, with the GraphQL document in `query`.")
    for key, type_ in (("variables", dict), ("extensions", dict | str), ("operationName", str)):
        if given.get(key) is not None and not isinstance(given[key], type_):
            raise BadInput(f"`{key}` has the wrong type.")
    _check_text(given.get("variables"), ["variables"])
    return Operation(given["query"], given.get("variables"), given.get("operationName") or None)


def _check_text(value: object, at: InputPath) -> None:
    if len(at) > MAX_VARIABLE_DEPTH:
        raise BadInput("The variables are nested too deeply.")
    if isinstance(value, str) and not is_storable(value):
        raise BadInput("This text holds a NUL character.", at)
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            _check_text(item, (*at, key))
