"""What HTTP and the WebSocket share: validating a GraphQL request, and building its reply."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, NamedTuple

from strawberry.types import ExecutionResult

from gateway.execution import RequestContext
from gateway.routes.errors import ErrorReport
from lakegraph.model.errors import BadInput, InputPath
from lakegraph.model.limits import Limits
from lakegraph.model.text import is_storable
from resolvers.directives import is_waived

MAX_VARIABLE_DEPTH = 32


class Operation(NamedTuple):
    query: str
    variables: dict[str, Any] | None
    name: str | None


def checked_operation(given: Any, limits: Limits) -> Operation:
    if not isinstance(given, dict) or not isinstance(given.get("query"), str) or not given["query"]:
        raise BadInput("Send one JSON object, with the GraphQL document in `query`.")
    for key, type_ in (("variables", dict), ("extensions", dict), ("operationName", str)):
        if given.get(key) is not None and not isinstance(given[key], type_):
            raise BadInput(f"`{key}` has the wrong type.")
    for count, (value, at) in enumerate(_values(given.get("variables"), ("variables",))):
        limits.check("variable_values", count, "The number of values in the variables")
        if isinstance(value, str) and not is_storable(value):
            raise BadInput("This text holds a NUL character.", at)
    return Operation(given["query"], given.get("variables"), given.get("operationName") or None)


def reply_of(
    result: ExecutionResult, context: RequestContext, errors: ErrorReport
) -> dict[str, Any]:
    """Build the JSON reply. It has `data` only if the operation ran and did not hit a limit."""
    reply: dict[str, Any] = {}
    if result.data is not None or any(error.path for error in result.errors or ()):
        reply["data"] = result.data
    if reported := [error for error in result.errors or () if not is_waived(error)]:
        reply["errors"] = list(map(errors.graphql_entry, reported))
    if context.cost:
        reply["extensions"] = {"cost": context.cost.formatted()}
    if context.caller.work and (warnings := context.caller.work.omissions.warnings):
        reply.setdefault("extensions", {})["warnings"] = list(map(asdict, warnings))
    return reply


def _values(value: object, at: InputPath) -> Iterator[tuple[object, InputPath]]:
    if len(at) > MAX_VARIABLE_DEPTH:
        raise BadInput("The variables are nested too deeply.")
    yield value, at
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _values(item, (*at, key))
