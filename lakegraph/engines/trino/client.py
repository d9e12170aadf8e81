"""Runs statements through the official client, which blocks, on a bounded pool of threads."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeAlias

import requests
from requests.adapters import HTTPAdapter
from trino import exceptions
from trino.dbapi import Connection

from lakegraph.engines.contract import Asker
from lakegraph.engines.trino.credentials import Credentials
from lakegraph.engines.trino.settings import TrinoSettings
from lakegraph.model.errors import CredentialsRefused, DependencyUnavailable, Forbidden

Rows: TypeAlias = list[list[Any]]

# Trino answers each poll within a second or two, however long the statement takes.
SOCKET_TIMEOUT_SECONDS = 20


class StatementFailed(DependencyUnavailable):
    """Trino is up, and could not run this statement."""

    def __init__(self, engine: str, error: exceptions.TrinoQueryError) -> None:
        message = f"The engine {engine} could not read this from its catalog."
        super().__init__(engine, message, cause=f"{error.error_name}: {error.message}")
        self.error_name = error.error_name


class Denied(Forbidden):
    def __init__(self, engine: str, error: exceptions.TrinoQueryError) -> None:
        # Trino has one error name for every denial, so only the text tells these apart.
        self.is_about_identity = "impersonate" in error.message or "become user" in error.message
        reason = "does not let the gateway act as you" if self.is_about_identity else "denies this"
        super().__init__(f"The engine {engine} {reason}.")


class TrinoClient:
    def __init__(self, name: str, settings: TrinoSettings) -> None:
        self._name = name
        self._settings = settings
        self._credentials = Credentials(settings)
        self._sockets = HTTPAdapter(pool_maxsize=settings.max_concurrent_queries)
        self._threads = ThreadPoolExecutor(settings.max_concurrent_queries, f"trino-{name}")

    async def run(self, who: Asker, sql: str) -> Rows:
        """Cancelling this ends the query on Trino."""
        session = _Session(self._sockets, self._settings)
        loop = asyncio.get_running_loop()
        try:
            return await loop.run_in_executor(self._threads, self._run, who, sql, session)
        finally:
            session.abandoned.set()

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._sockets.close()

    def _run(self, who: Asker, sql: str, session: "_Session") -> Rows:
        login = self._credentials.login(who)
        cursor = Connection(
            self._settings.url.rstrip("/"),
            user=login.user,
            auth=login.auth,
            source="lakegraph",
            http_session=session,
            request_timeout=SOCKET_TIMEOUT_SECONDS,
            timezone="UTC",
            encoding=[],
            # The settings allow credentials over http only on loopback.
            allow_insecure_auth=True,
        ).cursor()
        try:
            rows: Rows = cursor.execute(sql).fetchall()
        except _Abandoned:
            with suppress(exceptions.Error, exceptions.HttpError):
                cursor.cancel()
            return []
        except exceptions.TrinoQueryError as error:
            failure = Denied if error.error_name == "PERMISSION_DENIED" else StatementFailed
            raise failure(self._name, error) from None
        except (
            exceptions.Error,
            exceptions.HttpError,
            OSError,
            ValueError,
            LookupError,
            TypeError,
        ) as error:
            # The last three are what the client raises on a reply that is not Trino's.
            raise self._outage(error, session.last_status) from None
        return rows

    def _outage(self, error: Exception, status: int | None) -> DependencyUnavailable:
        if status in (401, 403):
            return CredentialsRefused(self._name, cause=error)
        return DependencyUnavailable(
            self._name, f"The engine {self._name} did not answer.", cause=error
        )


class _Abandoned(Exception):
    pass


class _Session(requests.Session):
    """One for each statement, since the client keeps the user and token on it."""

    def __init__(self, sockets: HTTPAdapter, settings: TrinoSettings) -> None:
        super().__init__()
        self.abandoned = threading.Event()
        self.last_status: int | None = None
        self._ca_file = settings.ca_file
        # Any auth keeps requests from sending a login out of ~/.netrc.
        self.auth = lambda request: request
        for scheme in ("http://", "https://"):
            self.mount(scheme, sockets)

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        if self.abandoned.is_set() and request.method != "DELETE":
            raise _Abandoned
        if self._ca_file:
            # Set here because REQUESTS_CA_BUNDLE would win over `self.verify`.
            options["verify"] = str(self._ca_file)
        response = super().send(request, **options)
        self.last_status = response.status_code
        return response
