"""IICS's REST API: a session that is renewed, paged objects, connections and export jobs."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import Any
from urllib.parse import urlsplit

import orjson

from lakegraph.model.errors import DependencyUnavailable
from lakegraph.model.limits import Limits
from lakegraph.model.settings import is_confidential
from lakegraph.runtime.http import HttpError, Reply, WebApi, segment
from lakegraph.sources import loose
from lakegraph.sources.informatica.iics.designs import Node
from lakegraph.sources.informatica.settings import InformaticaSettings

TOOL = "Informatica"
PAGE_SIZE = 200
FIRST_PAUSE_SECONDS = 0.05
LONGEST_PAUSE_SECONDS = 5
_EXPORTS = "/public/core/v3/export"
_RUNNING = ("IN_PROGRESS", "QUEUED", "NOT_STARTED")


class Client:
    def __init__(self, settings: InformaticaSettings, limits: Limits, stack: ExitStack) -> None:
        self._settings = settings
        self._limits = limits
        self._stack = stack
        self._door = stack.enter_context(WebApi(TOOL, settings.url or "", settings, limits))
        self._api = self._log_in()

    def objects(self, kind: str) -> Iterator[Node]:
        seen: set[str] = set()
        skip = 0
        while True:
            query = {"q": f"type=='{kind}'", "limit": PAGE_SIZE, "skip": skip}
            reply = Node(self._json("GET", "/public/core/v3/objects", params=query))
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

    def connections(self) -> list[Node]:
        listed = self._json("GET", "/api/v2/connection")
        if not isinstance(listed, list):
            raise self._api.failure("answered with no list of connections")
        return [Node(each) for each in loose.mappings(listed)]

    def export(self, ids: Sequence[str], deadline: float) -> bytes | None:
        """A package of those assets, or None if the job fails."""
        self._wait(0, deadline)
        body = {"objects": [{"id": each, "includeDependencies": False} for each in ids]}
        job = Node(self._json("POST", _EXPORTS, body=body, is_read=False)).text("id")
        if not job:
            raise self._api.failure("started no export job")
        path, pause = f"{_EXPORTS}/{segment(job)}", FIRST_PAUSE_SECONDS
        while (state := Node(self._json("GET", path))["status"].text("state")) in _RUNNING:
            self._wait(pause, deadline)
            pause = min(pause * 2, LONGEST_PAUSE_SECONDS)
        if state not in ("SUCCESSFUL", "WARNING"):
            return None
        return self._request("GET", f"{path}/package", headers={"Accept": "application/zip"}).body

    def _wait(self, seconds: float, deadline: float) -> None:
        if time.monotonic() + seconds >= deadline:
            allowed = self._settings.export_seconds
            raise self._api.failure(f"did not export within {allowed:g} s (export_seconds)")
        time.sleep(seconds)

    def _log_in(self) -> WebApi:
        settings = self._settings
        password = settings.password.get_secret_value() if settings.password else ""
        body = {"@type": "login", "username": settings.user, "password": password}
        # Not tried again, since repeated failures lock the account.
        reply = Node(self._door.json("POST", "/ma/api/v2/user/login", body=body, is_read=False))
        session, server = reply.text("icSessionId"), reply.text("serverUrl")
        if not (session.isascii() and session.isprintable() and session and server):
            raise self._door.failure("gave no session. Check the credentials")
        if not may_be_sent_session(server, settings.url or ""):
            raise self._door.failure("named a server whose address is less confidential than url")
        headers = {"icSessionId": session, "INFA-SESSION-ID": session}
        api = self._stack.enter_context(
            WebApi(TOOL, server, settings, self._limits, headers=headers)
        )
        self._stack.callback(_log_out, api)
        return api

    def _json(self, method: str, path: str, **options: Any) -> object:
        try:
            return orjson.loads(self._request(method, path, **options).body)
        except orjson.JSONDecodeError:
            raise self._api.failure("answered with something that is not JSON", path) from None

    def _request(self, method: str, path: str, **options: Any) -> Reply:
        try:
            return self._api.request(method, path, **options)
        except HttpError as error:
            if error.status != 401 and not (error.status == 403 and b"AUTH_01" in error.reply.body):
                raise
        self._api = self._log_in()
        return self._api.request(method, path, **options)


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
