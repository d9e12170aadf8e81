"""Calls a running gateway, for the commands that take `--url`."""

import os
from typing import Any

from lakegraph.model.errors import BadInput, DependencyUnavailable, LakegraphError
from lakegraph.model.settings import is_confidential

TOKEN_VARIABLE = "LAKEGRAPH_TOKEN"
CONNECT_SECONDS = 15


class Server:
    """A gateway's address, with the token from the environment."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not self._token:
            raise BadInput(f"With --url, put a token in {TOKEN_VARIABLE}.")
        try:
            is_safe = is_confidential(url)
        except ValueError:
            is_safe = False
        if not is_safe:
            raise BadInput("--url must be an https:// address, except on loopback.")

    def post(self, route: str, seconds: float, **request: Any) -> dict[str, Any]:
        """Return the reply's JSON, or raise its first error."""
        import httpx

        url = self._url
        try:
            reply: dict[str, Any] = httpx.post(
                url.rstrip("/").removesuffix("/graphql") + route,
                headers={"Authorization": f"Bearer {self._token}"},
                timeout=httpx.Timeout(seconds, connect=CONNECT_SECONDS),
                **request,
            ).json()
            refusals = [error["message"] for error in reply.get("errors", ())]
        except (
            httpx.HTTPError,
            httpx.InvalidURL,
            ValueError,
            LookupError,
            AttributeError,
        ) as error:
            raise self.unanswered(type(error).__name__) from None
        if refusals:
            raise LakegraphError(refusals[0])
        return reply

    def unanswered(self, cause: str) -> DependencyUnavailable:
        return DependencyUnavailable(self._url, f"No gateway answered at {self._url}.", cause=cause)
