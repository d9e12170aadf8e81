"""What the routes share: authentication, rate limits, replies, and clients that disconnect."""

import asyncio
import re
import zlib
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import orjson
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from gateway.routes.errors import ErrorReport
from gateway.routes.observing import CLIENT_LEFT, observed
from gateway.wiring import Installation
from lakegraph.model.caller import Caller, Work
from lakegraph.model.errors import ErrorCode
from lakegraph.model.limits import Limits
from lakegraph.runtime.telemetry import REQUEST_ID_HEADER

Handler: TypeAlias = Callable[[Request, Installation, Caller, ErrorReport], Awaitable[Response]]

STATUSES = {
    ErrorCode.BAD_INPUT: 400,
    ErrorCode.UNAUTHENTICATED: 401,
    ErrorCode.FORBIDDEN: 403,
    ErrorCode.NOT_FOUND: 404,
    ErrorCode.LIMIT_EXCEEDED: 413,
    ErrorCode.UNSUPPORTED: 415,
    ErrorCode.RATE_LIMITED: 429,
    ErrorCode.DEPENDENCY_UNAVAILABLE: 503,
}

SMALLEST_BYTES = 1_400
# A larger body is compressed on a thread, or it would hold up other requests.
ON_THE_LOOP_BYTES = 64 * 1024
# On replies, higher levels take three times as long to save a further tenth.
LEVEL = 1
_GZIP = re.compile(r"(?:^|,)\s*gzip\s*(?:;\s*q=(?!0(?:\.0*)?\s*(?:,|$))[\d.]+\s*)?(?:,|$)", re.I)

# Most requests have been answered by then, and never need a watch on their connection.
WATCH_AFTER_SECONDS = 0.05


def json_response(
    body: Mapping[str, Any], status: int = 200, media_type: str = "application/json"
) -> Response:
    return Response(orjson.dumps(body), status, media_type=f"{media_type}; charset=utf-8")


def authenticated(
    handler: Handler, audiences: Sequence[str] = ()
) -> Callable[[Request], Awaitable[Response]]:
    """Wrap a handler to authenticate and rate-limit its caller, and to turn errors into replies.

    `audiences` are those that the route accepts in place of the API's.
    """

    async def endpoint(request: Request) -> Response:
        errors, state = ErrorReport(request), request.state
        with observed(request, errors) as seen:
            try:
                authorization = request.headers.get("Authorization")
                seen.caller = await state.authenticator.caller(authorization, audiences)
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


async def compressed(request: Request, response: Response) -> Response:
    response.headers["Vary"] = "Accept-Encoding"
    body = response.body
    if len(body) >= SMALLEST_BYTES and _GZIP.search(request.headers.get("Accept-Encoding", "")):
        is_small = len(body) <= ON_THE_LOOP_BYTES
        response.body = _gzip(body) if is_small else await asyncio.to_thread(_gzip, body)
        response.headers["Content-Encoding"] = "gzip"
        response.headers["Content-Length"] = str(len(response.body))
    return response


def _gzip(body: bytes | memoryview) -> bytes:
    return zlib.compress(body, LEVEL, wbits=31)


@contextmanager
def watched(request: Request, work: Work, may_cancel: Callable[[], bool]) -> Iterator[None]:
    """Watch for the client to disconnect, and then cancel the handler if `may_cancel` allows.

    The request's body must have been read. Its engine queries are stopped in any case.
    """
    handler = asyncio.current_task()
    assert handler
    watchers: list[asyncio.Task[bool]] = []

    async def watch() -> bool:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        work.stopped.set()
        return may_cancel() and handler.cancel()

    timer = asyncio.get_running_loop().call_later(
        WATCH_AFTER_SECONDS, lambda: watchers.append(asyncio.create_task(watch()))
    )
    try:
        yield
    except asyncio.CancelledError:
        if any(each.done() and each.result() for each in watchers) and not handler.uncancel():
            raise ClientDisconnect from None
        raise
    finally:
        work.stopped.set()
        timer.cancel()
        for watcher in watchers:
            watcher.cancel()
