"""Records a span, a log line and metrics for each request, or each operation on a WebSocket."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from starlette.requests import HTTPConnection

from gateway.logs import REQUESTS as REQUEST_LOG
from gateway.routes.errors import ErrorReport
from lakegraph.model.caller import Caller
from lakegraph.runtime.telemetry import ERRORS, REQUEST_ID, REQUESTS, request_span

NAME_CHARACTERS = 100
CLIENT_LEFT = 499

log = logging.getLogger(REQUEST_LOG)


@dataclass
class Observation:
    """What is recorded about one request.

    It never holds a query's text or variables, which can contain secrets and data values.
    """

    status: int = CLIENT_LEFT
    caller: Caller | None = None
    operation_type: str | None = None
    operation_name: str | None = None


_CURRENT: ContextVar[Observation] = ContextVar("observation")


def note_operation(operation_type: str, name: str | None) -> None:
    if seen := _CURRENT.get(None):
        seen.operation_type, seen.operation_name = operation_type, name and name[:NAME_CHARACTERS]


@contextmanager
def observed(connection: HTTPConnection, errors: ErrorReport) -> Iterator[Observation]:
    began, seen, scope = time.perf_counter(), Observation(), connection.scope
    route = scope["route"].path if scope["type"] == "http" else "websocket"
    outer_id, outer = REQUEST_ID.set(errors.request_id), _CURRENT.set(seen)
    with request_span(route, connection.headers) as span:
        try:
            yield seen
        finally:
            seconds, codes = time.perf_counter() - began, sorted(errors.codes)
            operation = " ".join(filter(None, [seen.operation_type, seen.operation_name])) or None
            REQUESTS.labels(route, seen.status).observe(seconds)
            for code in codes:
                ERRORS.labels(code).inc()
            trace_id = None
            if span:
                trace_id = f"{span.get_span_context().trace_id:032x}"
                span.update_name(operation or route)
                attributes = {
                    "http.route": route,
                    "http.response.status_code": seen.status,
                    "graphql.operation.type": seen.operation_type,
                    "graphql.operation.name": seen.operation_name,
                    "lakegraph.request_id": errors.request_id,
                    "error.type": ",".join(codes),
                }
                span.set_attributes({key: value for key, value in attributes.items() if value})
            fields = {
                "route": route,
                "status": seen.status,
                "ms": round(seconds * 1000, 1),
                "user": seen.caller and seen.caller.username,
                "workspace": seen.caller and seen.caller.workspace,
                "operation": operation,
                "errors": codes,
                "trace_id": trace_id,
            }
            log.info("request", extra={"fields": fields})
            REQUEST_ID.reset(outer_id)
            _CURRENT.reset(outer)
