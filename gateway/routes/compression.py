"""Compresses a large reply for a client that accepts that."""

import asyncio
import re
import zlib

from starlette.requests import Request
from starlette.responses import Response

SMALLEST_BYTES = 1_400
# A larger body is compressed on a thread, or it would hold up other requests.
ON_THE_LOOP_BYTES = 64 * 1024
# On replies, higher levels take three times as long to save a further tenth.
LEVEL = 1
_GZIP = re.compile(r"(?:^|,)\s*gzip\s*(?:;\s*q=(?!0(?:\.0*)?\s*(?:,|$))[\d.]+\s*)?(?:,|$)", re.I)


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
