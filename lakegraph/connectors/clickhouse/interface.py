"""Runs a statement over ClickHouse's HTTP interface.

clickhouse-connect is not used. Its timeout is set for the client, not for a call, and it would
still leave us the query's limits, its cancelling and the meaning of its errors.
"""

import math
import re
from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from itertools import chain, islice
from uuid import uuid4

import httpx
from pydantic import Field, field_validator

from lakegraph.connectors.database.client import (
    DENIED,
    GRACE_SECONDS,
    KILLED,
    TIMED_OUT,
    ErrorCodes,
    error_for_code,
)
from lakegraph.connectors.database.settings import ServerSettings
from lakegraph.connectors.reading import Row, RowHandler, TableGone, collect_into
from lakegraph.model.connections import DatabaseAddress
from lakegraph.model.errors import CredentialsRefused, StatementFailed
from lakegraph.model.reach import Port
from lakegraph.runtime.deadline import Call, ends_by_deadline

_OVERFLOWS = ("read", "result", "timeout", "join", "set", "distinct", "group_by", "sort")
# These are the defaults, which even a read-only login may ask for. A profile that changes them
# would give partial or approximate answers that look whole.
_EXACT = {
    **{f"{limit}_overflow_mode": "throw" for limit in _OVERFLOWS},
    "count_distinct_implementation": "uniqExact",
    "limit": "0",
    "offset": "0",
    "skip_unavailable_shards": "0",
    "transform_null_in": "0",
    "use_query_cache": "0",
}
_PROFILE = "SELECT getSetting('readonly') AS a, getSetting('max_execution_time') AS b"
_ERROR_CODES: ErrorCodes = {497: DENIED, 60: TableGone, 81: TableGone, 159: TIMED_OUT, 394: KILLED}
_LOGIN_CODES = (192, 193, 194, 195, 516)
_SETTING_CODES = (164, 452)
_ERROR = re.compile(rb"Code: (\d+)[.,] ")
_FIELD = re.compile(rb"(?:[^\\=]|\\.)*=(.*)", re.DOTALL)
_ESCAPES = {b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t", b"0": b"\0"}


class ClickhouseSettings(ServerSettings):
    """A ClickHouse server. It is one catalog, and its databases are the schemas."""

    port: Port = Field(
        8443, description="The port of the HTTP interface, which is usually 8123 without TLS."
    )

    @field_validator("user")
    @classmethod
    def _fits_basic_authentication(cls, user: str) -> str:
        if ":" in user:
            raise ValueError("must not hold a colon")
        return user

    @property
    def lineage_address(self) -> DatabaseAddress:
        return DatabaseAddress(f"clickhouse://{self.authority}")


class HttpInterface:
    """Streams a statement's rows. `WebApi` is not used, since it holds a whole reply in memory."""

    def __init__(self, name: str, settings: ClickhouseSettings) -> None:
        self._name = name
        self._settings = settings

    @cached_property
    def _http(self) -> httpx.Client:
        settings = self._settings
        return httpx.Client(
            base_url=f"{'http' if settings.tls == 'off' else 'https'}://{settings.authority}",
            auth=(settings.user, settings.plain_password),
            verify=settings.tls_context() or False,
            # The server drops an idle connection after as little as three seconds.
            limits=httpx.Limits(keepalive_expiry=2),
            trust_env=False,
        )

    def close(self) -> None:
        if "_http" in vars(self):
            self._http.close()

    @ends_by_deadline
    def read(self, call: Call, sql: str, on_row: RowHandler) -> None:
        def on_wanted_row(row: Row) -> bool:
            call.check()
            return on_row(row)

        query_id = str(uuid4())
        settings = {"query_id": query_id, **self._limits(call), **_EXACT}
        kill = f"KILL QUERY WHERE query_id = '{query_id}' ASYNC"
        stop = partial(self._send, kill, {}, GRACE_SECONDS, lambda _: True)
        with call.stopped_by(stop):
            self._send(sql, settings, call.seconds, on_wanted_row)

    def _limits(self, call: Call) -> Mapping[str, str]:
        """Return the settings that limit a query. A login with `readonly = 1` may change none."""
        rows: list[Row] = []
        self._send(_PROFILE, {}, call.seconds, collect_into(rows))
        ((readonly, profile_seconds),) = rows
        if readonly == "1":
            return {}
        seconds = min(float(profile_seconds or 0) or math.inf, call.seconds + GRACE_SECONDS)
        return {
            "max_execution_time": str(math.ceil(seconds)),
            "cancel_http_readonly_queries_on_client_close": "1",
            "readonly": "2",
        }

    def _send(
        self, sql: str, settings: Mapping[str, str], seconds: float, on_row: RowHandler
    ) -> None:
        # An error can follow rows that went out with status 200. In this format it is unlike a row.
        parameters = {"default_format": "TSKV", **settings}
        with self._http.stream(
            "POST", "/", params=parameters, content=sql, timeout=seconds + GRACE_SECONDS
        ) as reply:
            lines = _lines(reply)
            if reply.status_code != httpx.codes.OK:
                raise self._failure(reply, lines)
            for line in lines:
                fields = [_FIELD.fullmatch(field) for field in line.split(b"\t")]
                if _ERROR.match(line) or not all(fields):
                    raise self._failure(reply, chain([line], lines))
                if not on_row([_value(field[1]) for field in fields if field]):
                    return

    def _failure(self, reply: httpx.Response, lines: Iterator[bytes]) -> Exception:
        found = next(filter(None, map(_ERROR.search, islice(lines, 10))), None)
        code = reply.headers.get("X-ClickHouse-Exception-Code") or (found[1] if found else "")
        if not code.isdigit():
            status = reply.status_code
            return ConnectionError(f"The reply, of status {status}, is not ClickHouse's.")
        if int(code) in _LOGIN_CODES:
            return CredentialsRefused(self._name, cause=f"ClickHouse's code is {int(code)}")
        if int(code) in _SETTING_CODES:
            cause = "the login's profile forbids a write, or a setting that whole answers need"
            return StatementFailed(self._name, "READONLY", cause, retryable=False)
        return error_for_code(self._name, _ERROR_CODES, int(code), "DB::Exception")


def _lines(reply: httpx.Response) -> Iterator[bytes]:
    """Split a reply at line feeds. httpx would also split at Unicode's separators inside values."""
    rest = b""
    for chunk in reply.iter_bytes():
        *whole, rest = (rest + chunk).split(b"\n")
        yield from whole
    if rest:
        # Whatever it is, it is not a whole row.
        yield b"\t" + rest


def _value(field: bytes) -> str | None:
    if field == rb"\N":
        return None
    plain = re.sub(rb"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), field)
    return plain.decode(errors="replace")
