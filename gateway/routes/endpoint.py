"""What the routes that need a token share: authentication, rate limiting and error replies."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeAlias

import orjson
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from gateway.routes.errors import ErrorReport
from gateway.routes.observing import CLIENT_LEFT, observed
from gateway.wiring import Installation
from lakegraph.model.caller import Caller
from lakegraph.model.errors import ErrorCode
from lakegraph.model.limits import Limits
from lakegraph.runtime.telemetry.request_id import REQUEST_ID_HEADER

Handler: TypeAlias = Callable[[Request, Installation, Caller, ErrorReport], Awaitable[Response]]

STATUSES = {
    ErrorCode.BAD_INPUT: 400,
    ErrorCode.UNAUTHENTICATED: 401,
    ErrorCode.FORBIDDEN: 403,
    ErrorCode.LIMIT_EXCEEDED: 413,
    ErrorCode.UNSUPPORTED: 415,
    ErrorCode.RATE_LIMITED: 429,
    ErrorCode.DEPENDENCY_UNAVAILABLE: 503,
}


def json_response(
    body: Mapping[str, Any], status: int = 200, media_type: str = "application/json"
) -> Response:
    return Response(orjson.dumps(body), status, media_type=f"{media_type}; charset=utf-8")


def authenticated(handler: Handler) -> Callable[[Request], Awaitable[Response]]:
    """Wrap a handler to authenticate and rate-limit its caller, and to turn errors into replies."""

    async def endpoint(request: Request) -> Response:
        errors, state = ErrorReport(request), request.state
        with observed(request, errors) as seen:
            try:
                seen.caller = await state.authenticator.caller(request.headers.get("Authorization"))
                await state.installation.rates.take(seen.caller.person)
                response = await handler(request, state.installation, seen.caller, errors)
            except ClientDisconnect:
                return Response(status_code=CLIENT_LEFT)
            except Exception as error:
                response = _refusal(errors, error)
            seen.status = response.status_code
        response.headers[REQUEST_ID_HEADER] = errors.request_id
        response.headers["Cache-Control"] = "no-store"
        return response

    return endpoint


def _refusal(errors: ErrorReport, error: Exception) -> Response:
    shown = errors.shown(error)
    response = json_response({"errors": [errors.entry(error)]}, STATUSES.get(shown.code, 500))
    if shown.code is ErrorCode.UNAUTHENTICATED:
        response.headers["WWW-Authenticate"] = "Bearer"
    if seconds := shown.details.get("retryAfter"):
        response.headers["Retry-After"] = str(seconds)
    return response


async def read_body(request: Request, limits: Limits, limit: str) -> bytes:
    """Read a request's body, and stop as soon as it is over the named limit."""
    if (declared := request.headers.get("Content-Length", "")).isdecimal():
        limits.check(limit, int(declared), "The body's size in bytes")
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        limits.check(limit, len(body), "The body's size in bytes")
    return bytes(body)
