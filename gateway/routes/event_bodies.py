"""Reads the JSON that a producer of events posts."""

import asyncio
import io
import json
from contextlib import suppress
from typing import Any

import orjson
from starlette.requests import Request

from gateway.routes.endpoint import read_body
from lakegraph.model.errors import BadInput, Unsupported
from lakegraph.model.limits import Limits
from lakegraph.runtime.files import decode_unicode, read_bounded

LIMIT = "event_request_bytes"
# Parsing this much takes about as long as handing it to a thread and back.
ON_THE_LOOP_BYTES = 512 * 1024


async def posted_json(request: Request, limits: Limits) -> Any:
    encoding = request.headers.get("Content-Encoding", "identity").strip().lower()
    if encoding not in ("identity", "gzip", "x-gzip"):
        raise Unsupported("The only Content-Encoding that is read is gzip.")
    body = await read_body(request, limits, LIMIT)
    if encoding == "identity" and len(body) <= ON_THE_LOOP_BYTES:
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(body)
    return await asyncio.to_thread(_parsed, body, limits, is_compressed=encoding != "identity")


def _parsed(body: bytes, limits: Limits, *, is_compressed: bool) -> Any:
    content = read_bounded(io.BytesIO(body), limits, LIMIT, is_compressed=is_compressed)
    text = decode_unicode(content)
    try:
        # Not orjson: one bad character would cost the whole batch instead of its own event.
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"The body is not JSON: {error}.") from None
