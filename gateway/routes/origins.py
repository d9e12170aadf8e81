"""Decides which web pages may call the gateway: its own, and those of `server.cors_origins`."""

import re
from collections.abc import Collection
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.websockets import WebSocket

ANY = "*"
_ORIGIN = re.compile(r"https?://(?:[a-z0-9_.-]+|\[[0-9a-f:]+\])(?::\d{1,5})?")


def _as_a_browser_sends_it(text: str) -> str:
    origin = text.lower().removesuffix("/")
    if origin != ANY and not _ORIGIN.fullmatch(origin):
        raise ValueError("must be like https://app.example.com, with no path, or be * alone")
    return origin if origin == ANY else origin_of(origin)


Origin = Annotated[str, AfterValidator(_as_a_browser_sends_it)]


def origin_of(url: str) -> str:
    address = urlsplit(url.lower())
    origin = f"{address.scheme}://{address.netloc}"
    return origin.removesuffix(":443" if address.scheme == "https" else ":80")


def cors(origins: Collection[str]) -> list[Middleware]:
    """Build the CORS middleware. Cookies are never allowed: a page must hold the token itself."""
    allowing = Middleware(
        CORSMiddleware,
        allow_origins=list(origins),
        allow_methods=["GET", "POST"],
        allow_headers=["*"],
        expose_headers=["X-Request-Id", "Retry-After", "WWW-Authenticate"],
    )
    return [allowing] if origins else []


def may_connect(socket: WebSocket, origins: Collection[str]) -> bool:
    """Check whether a WebSocket's origin is allowed.

    Browsers apply no CORS to a socket, and a proxy may turn the page's cookie into a token. For
    that reason `*` does not admit a page whose socket comes with a token in its header.
    """
    origin = socket.headers.get("Origin", "").lower()
    is_own = origin.partition("://")[2] == socket.headers.get("Host", "").lower()
    if not origin or is_own or origin in origins:
        return True
    return ANY in origins and "Authorization" not in socket.headers
