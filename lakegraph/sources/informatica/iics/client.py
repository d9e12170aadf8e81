"""A client for IICS's REST API: its session, paged objects, connections and export jobs."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import Any, TypeVar
from urllib.parse import urlsplit

from lakegraph.model.errors import DependencyUnavailable
from lakegraph.model.limits import Limits
from lakegraph.model.settings import is_confidential
from lakegraph.runtime.http import HttpError, WebApi, segment
from lakegraph.sources.informatica.iics.assets import Node
from lakegraph.sources.informatica.settings import InformaticaSettings

T = TypeVar("T")

TOOL = "Informatica"
PAGE_SIZE = 200
FIRST_PAUSE_SECONDS = 0.05
LONGEST_PAUSE_SECONDS = 5
_EXPORTS = "/public/core/v3/export"
_RUNNING = ("IN_PROGRESS", "QUEUED", "NOT_STARTED")


class IicsClient:
    def __init__(self, settings: InformaticaSettings, limits: Limits, stack: ExitStack) -> None:
        self._settings = settings
        self._limits = limits
        self._stack = stack
        self._login_api = stack.enter_context(WebApi(TOOL, settings.url or "", settings, limits))
        self._api = self._log_in()

    def objects(self, kind: str) -> Iterator[Node]:
        seen: set[str] = set()
        skip = 0
        while True:
            query = {"q": f"type=='{kind}'", "limit": PAGE_SIZE, "skip": skip}
            reply = Node(self._call(WebApi.get, "/public/core/v3/objects", **query))
            if not isinstance(reply.value.get("objects"), list):
                raise self._api.failure("answered with no list of objects")
            page, total = reply.all("objects"), reply.value.get("count")
            new = {each.text("id"): each for each in page if each.text("id") not in seen}
            if page and not new:
                raise self._api.failure("repeats a page of objects")
            seen.update(new)
            self._limits.check("objects", len(seen), f"The number of {TOOL}'s objects")
            yield from new.values()
            skip += len(page)
            if len(page) < PAGE_SIZE and not (isinstance(total, int) and skip < total):
                return
            if not page:
                raise self._api.failure("lists fewer objects than it counts")

    def connections(self) -> dict[str, Node]:
        """Return the connections by each of their ids."""
        listed = self._call(WebApi.get, "/api/v2/connection")
        if not isinstance(listed, list):
            raise self._api.failure("answered with no list of connections")
        return {each.text(key): each for each in map(Node, listed) for key in ("id", "federatedId")}

    def export(self, ids: Sequence[str], deadline: float) -> bytes | None:
        """Export these assets as a package. Returns None if the job fails."""
        self._wait(0, deadline)
        body = {"objects": [{"id": each, "includeDependencies": False} for each in ids]}
        job = Node(self._call(WebApi.json, "POST", _EXPORTS, body=body, is_read=False)).text("id")
        if not job:
            raise self._api.failure("started no export job")
        path, pause = f"{_EXPORTS}/{segment(job)}", FIRST_PAUSE_SECONDS
        while (state := Node(self._call(WebApi.get, path))["status"].text("state")) in _RUNNING:
            self._wait(pause, deadline)
            pause = min(pause * 2, LONGEST_PAUSE_SECONDS)
        if state not in ("SUCCESSFUL", "WARNING"):
            return None
        accept = {"Accept": "application/zip"}
        return self._call(WebApi.request, "GET", f"{path}/package", headers=accept).body

    def _wait(self, seconds: float, deadline: float) -> None:
        if time.monotonic() + seconds >= deadline:
            allowed = self._settings.export_seconds
            raise self._api.failure(f"did not export within {allowed:g} s (export_seconds)")
        time.sleep(seconds)

    def _log_in(self) -> WebApi:
        settings = self._settings
        password = settings.password.get_secret_value() if settings.password else ""
        body = {"@type": "login", "username": settings.user, "password": password}
        # A login is not retried, since repeated failures lock the account.
        reply = Node(
            self._login_api.json("POST", "/ma/api/v2/user/login", body=body, is_read=False)
        )
        session, server = reply.text("icSessionId"), reply.text("serverUrl")
        if not (session.isascii() and session.isprintable() and session and server):
            raise self._login_api.failure("gave no session. Check the credentials")
        if not may_be_sent_session(server, settings.url or ""):
            raise self._login_api.failure(
                "named a server whose address is less confidential than url"
            )
        headers = {"icSessionId": session, "INFA-SESSION-ID": session}
        api = WebApi(TOOL, server, settings, self._limits, headers=headers)
        self._stack.callback(_log_out, self._stack.enter_context(api))
        return api

    def _call(self, send: Callable[..., T], *arguments: str, **options: Any) -> T:
        """Call a method of `WebApi`, and log in again if the session has expired."""
        try:
            return send(self._api, *arguments, **options)
        except HttpError as error:
            if error.status != 401 and not (error.status == 403 and b"AUTH_01" in error.reply.body):
                raise
        self._api = self._log_in()
        return send(self._api, *arguments, **options)


def may_be_sent_session(server: str, url: str) -> bool:
    try:
        address, login = urlsplit(server), urlsplit(url)
    except ValueError:
        return False
    if not address.hostname or "@" in address.netloc:
        return False
    is_plain_allowed = login.scheme == "http" and is_confidential(server) >= is_confidential(url)
    return address.scheme == "https" or (address.scheme == "http" and is_plain_allowed)


def _log_out(api: WebApi) -> None:
    with suppress(DependencyUnavailable):
        api.request("POST", "/api/v2/user/logout", is_read=False)
