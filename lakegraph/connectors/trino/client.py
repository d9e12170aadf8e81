"""Runs statements through Trino's official client, which blocks, on bounded pools of threads."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import requests
from requests.adapters import HTTPAdapter
from trino import exceptions
from trino.auth import Authentication, BasicAuthentication, JWTAuthentication
from trino.dbapi import Connection, Cursor

from lakegraph.connectors.contract import ConnectorContext
from lakegraph.connectors.engine import RunAs
from lakegraph.connectors.reading import collect_into
from lakegraph.connectors.trino.settings import TrinoSettings
from lakegraph.model.caller import Caller
from lakegraph.model.errors import (
    CredentialsRefused,
    DependencyUnavailable,
    Forbidden,
    LakegraphError,
    StatementFailed,
    TokenNotForwarded,
)
from lakegraph.model.limits import Limits
from lakegraph.runtime.concurrency import run_in_pool
from lakegraph.runtime.oauth import TokenSource
from lakegraph.runtime.retries import FIRST_PAUSE_SECONDS, send_with_retries
from lakegraph.runtime.telemetry import REQUEST_ID, upstream_call
from lakegraph.sql.syntax import CLIENT_NAME, marked_as_own

Rows: TypeAlias = list[list[Any]]

# Trino answers each poll within a second or two, however long the statement takes.
SOCKET_TIMEOUT_SECONDS = 20
# The gateway's own limits bound the reads of tables. This only has to be more.
READING_THREADS = 256
# How long closing waits for Trino to hear of the queries that were given up.
CLOSING_SECONDS = 3
# What the client raises on a reply that is not Trino's.
_PARSE_ERRORS = (ValueError, LookupError, TypeError, AttributeError)
_OUTAGES = (exceptions.Error, exceptions.HttpError, OSError, *_PARSE_ERRORS)
# The longest Retry-After that is waited out, plus its jitter.
LONGEST_PAUSE_SECONDS = 5 + FIRST_PAUSE_SECONDS


class Denied(Forbidden):
    """Trino's access control refused a statement."""

    def __init__(self, engine: str, error: exceptions.TrinoQueryError) -> None:
        # Trino has one error name for every denial, so only the text tells these apart.
        self.is_about_identity = "impersonate" in error.message or "become user" in error.message
        reason = "does not let the gateway act as you" if self.is_about_identity else "denies this"
        super().__init__(f"The engine {engine} {reason}.")


class Abandoned(Exception):
    """The caller stopped waiting for a statement."""


class StatementSession(requests.Session):
    """The HTTP session of one statement: its TLS trust, its retries, and abandoning it.

    Each statement has its own, since Trino's client keeps the user and token on the session.
    """

    def __init__(self, sockets: HTTPAdapter, ca_file: Path | None, *, writes: bool) -> None:
        super().__init__()
        self.abandoned = threading.Event()
        self.last_status: int | None = None
        self._ca_file = ca_file
        self._writes = writes
        # Any auth keeps requests from sending a login out of ~/.netrc.
        self.auth = lambda request: request
        for scheme in ("http://", "https://"):
            self.mount(scheme, sockets)

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        if self._ca_file:
            # Set here because REQUESTS_CA_BUNDLE would win over `self.verify`.
            options["verify"] = str(self._ca_file)
        if request.method == "DELETE":
            return super().send(request, **options)
        # Asking for the next page again is harmless, whatever the statement does.
        may_repeat = not (self._writes and request.method == "POST")
        return send_with_retries(
            partial(self._send_once, request, options),
            _is_connection_error,
            lambda pause: may_repeat and pause <= LONGEST_PAUSE_SECONDS,
            sleep=self.abandoned.wait,
        )

    def _send_once(self, request: requests.PreparedRequest, options: Any) -> requests.Response:
        if self.abandoned.is_set():
            raise Abandoned
        response = super().send(request, **options)
        self.last_status = response.status_code
        return response


def _is_connection_error(error: BaseException) -> bool:
    if isinstance(error, requests.Timeout | requests.exceptions.SSLError):
        return False
    return isinstance(error, requests.ConnectionError | requests.exceptions.ChunkedEncodingError)


@dataclass
class _Statement:
    who: RunAs
    sql: str
    session: StatementSession
    # Returns whether it wants another row.
    on_row: Callable[[list[Any]], object]
    reads_a_table: bool = False
    # Is called with the query's details once it has ended.
    on_details: Callable[[Any], object] | None = None
    cursor: Cursor | None = None
    request_id: str | None = field(default_factory=REQUEST_ID.get)

    def end(self) -> None:
        if self.cursor:
            with suppress(*_OUTAGES):
                self.cursor.cancel()


class TrinoClient:
    """Runs statements on one Trino. Cancelling a call ends its query."""

    def __init__(self, settings: TrinoSettings, context: ConnectorContext) -> None:
        self.name = name = context.name
        self._settings = settings
        self._credentials = Credentials(settings, context.limits)
        self._sockets = HTTPAdapter(pool_maxsize=READING_THREADS)
        self._listing = ThreadPoolExecutor(settings.max_concurrent_queries, f"trino-{name}")
        # A separate pool, so that long scans cannot keep anyone from listing a schema.
        self._reading = ThreadPoolExecutor(READING_THREADS, f"trino-{name}-read")
        self._cancellations: set[Future[None]] = set()

    async def run(self, who: RunAs, sql: str, *, writes: bool = False) -> Rows:
        """Run a metadata statement, and return all its rows."""
        rows: Rows = []
        statement = _Statement(who, sql, self._session(writes=writes), collect_into(rows))
        await self._execute(self._listing, statement)
        return rows

    async def read(self, who: RunAs, sql: str, on_row: Callable[[list[Any]], object]) -> str | None:
        """Stream a table's rows as they come over the wire. Returns the query's id."""
        statement = _Statement(who, sql, self._session(), on_row, reads_a_table=True)
        await self._execute(self._reading, statement)
        return statement.cursor.query_id if statement.cursor else None

    async def referenced_tables(self, who: RunAs, sql: str) -> list[Any]:
        """Run a statement, and return each table that it read, with its filters and masks."""
        tables: list[Any] = []
        statement = _Statement(who, sql, self._session(), lambda _: True, reads_a_table=True)
        statement.on_details = lambda details: tables.extend(details["referencedTables"])
        await self._execute(self._listing, statement)
        if not tables:
            message = f"The engine {self.name} did not say what a query read."
            raise DependencyUnavailable(self.name, message)
        return tables

    def close(self) -> None:
        # A process that a signal stops does not wait for its threads.
        wait(self._cancellations.copy(), CLOSING_SECONDS)
        self._listing.shutdown(wait=False, cancel_futures=True)
        self._reading.shutdown(wait=False)
        self._sockets.close()
        self._credentials.close()

    def _session(self, *, writes: bool = False) -> StatementSession:
        return StatementSession(self._sockets, self._settings.ca_file, writes=writes)

    async def _execute(self, threads: ThreadPoolExecutor, statement: _Statement) -> None:
        def abandon(fetching: Future[None]) -> None:
            # Its own thread ends it too, in case it has no id yet, but only after its next poll.
            statement.session.abandoned.set()
            self._await_on_close(fetching)
            with suppress(RuntimeError):
                self._await_on_close(self._reading.submit(statement.end))

        with upstream_call("trino"):
            await run_in_pool(threads, partial(self._fetch, statement), on_cancel=abandon)

    def _await_on_close(self, work: Future[None]) -> None:
        self._cancellations.add(work)
        work.add_done_callback(self._cancellations.discard)

    def _fetch(self, statement: _Statement) -> None:
        login = self._credentials.login(statement.who)
        statement.cursor = Connection(
            self._settings.url.rstrip("/"),
            user=login.user,
            auth=login.auth,
            source=CLIENT_NAME,
            # Prefixed, since resource groups can be selected by tag, and a client chooses its id.
            client_tags=[f"request:{statement.request_id}"] if statement.request_id else None,
            http_session=statement.session,
            request_timeout=SOCKET_TIMEOUT_SECONDS,
            max_attempts=1,
            timezone="UTC",
            encoding=[],
            legacy_primitive_types=statement.reads_a_table,
            # The settings allow credentials over http only on loopback.
            allow_insecure_auth=True,
        ).cursor()
        try:
            rows = statement.cursor.execute(marked_as_own(statement.sql))
            if not all(map(statement.on_row, rows)):
                statement.end()
            elif statement.on_details:
                statement.on_details(self._details(statement, login.user))
        except Abandoned:
            statement.end()
        except exceptions.TrinoQueryError as error:
            raise self._failure(error, statement) from None
        except _OUTAGES as error:
            statement.end()
            if statement.session.last_status in (401, 403):
                raise CredentialsRefused(self.name, cause=error) from None
            message = f"The engine {self.name} did not answer."
            raise DependencyUnavailable(self.name, message, cause=error) from None

    def _details(self, statement: _Statement, user: str | None) -> Any:
        """Fetch a query's details, which Trino shows to the user who ran it."""
        assert statement.cursor
        reply = statement.session.get(
            f"{self._settings.url.rstrip('/')}/v1/query/{statement.cursor.query_id}",
            params={"pruned": "true"},
            headers={"X-Trino-User": user},
            timeout=SOCKET_TIMEOUT_SECONDS,
            allow_redirects=False,
        )
        reply.raise_for_status()
        return reply.json()

    def _failure(self, error: exceptions.TrinoQueryError, statement: _Statement) -> LakegraphError:
        name = error.error_name or "UNKNOWN"
        if name == "PERMISSION_DENIED":
            return Denied(self.name, error)
        if not statement.reads_a_table:
            return StatementFailed(self.name, name, error.message)
        # Its message can quote a value, which must not reach the log.
        is_transient = error.error_type != "USER_ERROR"
        return StatementFailed(self.name, name, f"query {error.query_id}", retryable=is_transient)


class TrinoLogin(NamedTuple):
    user: str | None
    auth: Authentication | None


class Credentials:
    def __init__(self, settings: TrinoSettings, limits: Limits) -> None:
        self._settings = settings
        self._client = settings.service_client and TokenSource(settings.service_client, limits)
        self._exchange = settings.exchange_client and TokenSource(settings.exchange_client, limits)

    def login(self, who: RunAs) -> TrinoLogin:
        """Return the login for a statement. May block. A caller never runs as the service user."""
        if not isinstance(who, Caller):
            return TrinoLogin(self._settings.service_user, self._service_auth())
        # A header holds Latin-1 at best, and a name that changed on the way would be another user.
        fits_header = all(ord(character) < 256 for character in who.username)
        if self._settings.identity != "impersonate" and not who.is_impersonated:
            token = who.token
            if self._exchange:
                token = self._exchange.exchange(token, who.token_expires_at)
            elif not who.may_forward_token:
                raise TokenNotForwarded
            return TrinoLogin(who.username if fits_header else None, JWTAuthentication(token))
        if not fits_header:
            raise Forbidden("Trino cannot impersonate a user whose name is not Latin-1.")
        return TrinoLogin(who.username, self._service_auth())

    def close(self) -> None:
        for tokens in (self._client, self._exchange):
            if tokens:
                tokens.close()

    def _service_auth(self) -> Authentication | None:
        settings = self._settings
        if settings.service_token:
            return JWTAuthentication(settings.service_token.get_secret_value())
        if settings.service_password:
            password = settings.service_password.get_secret_value()
            return BasicAuthentication(settings.service_user, password)
        return JWTAuthentication(self._client.client_token()) if self._client else None
