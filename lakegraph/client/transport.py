"""Sends requests to a server, and turns its refusals into exceptions."""

import ipaddress
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import httpx

from lakegraph.client.errors import (
    BadInput,
    LakegraphError,
    Unreachable,
    error_from,
    warn_incomplete,
)

CONNECT_SECONDS = 15
Json = Mapping[str, Any]


@dataclass(frozen=True)
class Reply:
    """A GraphQL reply. A field that failed is None in `data`, and the others have their values."""

    data: dict[str, Any] | None
    errors: list[LakegraphError]
    # Why its lists may be incomplete.
    warnings: list[str]
    # The reply as it came.
    json: Json

    def checked(self) -> dict[str, Any]:
        """Return the data, or raise the first error."""
        if self.errors:
            raise self.errors[0]
        return self.data or {}


class Transport:
    """A server's address, a token, and the connections to it. Threads may share one."""

    def __init__(
        self, url: str, token: str, timeout: float, page_size: int, http: httpx.Client | None
    ) -> None:
        if not _is_confidential(url):
            raise BadInput("The server's URL must be an https:// address, except on loopback.")
        if not (token.isascii() and token.isprintable()):
            raise BadInput("The token has a character that no token has.")
        if page_size < 1:
            raise BadInput("page_size must be at least 1.")
        self.url = url.rstrip("/").removesuffix("/graphql")
        self.page_size = page_size
        self._headers = {"Authorization": f"Bearer {token}"}
        self._timeout = timeout
        self._owns_http = http is None
        self._http = http or httpx.Client(timeout=httpx.Timeout(timeout, connect=CONNECT_SECONDS))

    def execute(self, query: str, variables: Json | None, operation: str | None = None) -> Reply:
        request = {"query": query, "variables": variables, "operationName": operation}
        return self.post("/graphql", "data", json=request)

    def query(self, query: str, variables: Json | None = None) -> dict[str, Any]:
        """Return an operation's data, and issue its warnings. Raises its first error."""
        reply = self.execute(query, variables)
        data = reply.checked()
        warn_incomplete(reply.warnings)
        return data

    def post(self, route: str, expected: str, **request: Any) -> Reply:
        """Post to a route, whose reply has either errors or the key `expected`."""
        return self._reply(self._send(self.url + route, request), expected)

    def download(self, route: str, parameters: Json) -> Iterator[bytes]:
        """Yield a file's pieces as they come. One that is cut short raises."""
        url, headers = self.url + route, self._headers
        try:
            with self._http.stream("GET", url, params=parameters, headers=headers) as response:
                if not (response.is_success and "Content-Disposition" in response.headers):
                    response.read()
                    self._reply(response, "errors").checked()
                    raise self._unreachable("Its reply is no file")
                yield from response.iter_bytes()
        except httpx.RemoteProtocolError as error:
            raise Unreachable("The server broke off. Its log has the cause.") from error
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise self._unreachable(f"{type(error).__name__}: {error}") from error

    def _reply(self, response: httpx.Response, expected: str) -> Reply:
        try:
            body = response.json()
            errors = [error_from(entry) for entry in body.get("errors", ())]
            warnings = [each["message"] for each in body.get("extensions", {}).get("warnings", ())]
            if errors or expected in body:
                return Reply(body.get("data"), errors, warnings, body)
        except (ValueError, LookupError, AttributeError, TypeError):
            pass
        raise self._unreachable(f"HTTP {response.status_code}, and not its kind of reply")

    def close(self) -> None:
        if self._owns_http:
            self._http.close()

    def _send(self, url: str, request: Json) -> httpx.Response:
        """Send a request, and again after a rate limit, which is applied before anything runs."""
        deadline = time.monotonic() + self._timeout
        while True:
            try:
                response = self._http.post(url, headers=self._headers, **request)
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                raise self._unreachable(f"{type(error).__name__}: {error}") from error
            pause = response.headers.get("Retry-After", "") if response.status_code == 429 else ""
            if not pause.isdecimal() or time.monotonic() + max(1, int(pause)) > deadline:
                return response
            time.sleep(max(1, int(pause)))

    def _unreachable(self, cause: str) -> Unreachable:
        return Unreachable(f"No gateway answered at {self.url}. ({cause})")


def _is_confidential(url: str) -> bool:
    try:
        address = urlsplit(url)
        if address.scheme != "http":
            return address.scheme == "https"
        host = address.hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
