"""What a kind of connection provides. A connection leads to one database, or one metastore."""

import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from pydantic import Field

from lakegraph.engines.contract import EngineSettings, TableInfo
from lakegraph.engines.reading import Query, Take
from lakegraph.model.connections import ProviderRole
from lakegraph.model.entities import TableFormat
from lakegraph.model.errors import Cancelled
from lakegraph.model.limits import Limits
from lakegraph.model.reach import Reach, Reaching
from lakegraph.model.register import Place as Place
from lakegraph.model.settings import Interval
from lakegraph.runtime.plugins import Registry
from lakegraph.sql.syntax import Syntax


class ConnectionSettings(Reaching):
    """Flat keys, each with a description, since their schema is published for forms.

    A secret is a SecretStr. A file is a LocalPath. A host is `host` and `port`, or a key that is
    `url` or ends in `_url`. `use_ambient_credentials` needs the operator's consent.
    """

    namespaces: tuple[str, ...] = Field(
        (), description="Other OpenLineage namespaces that producers know it by."
    )
    sync_interval_seconds: Interval = Field(
        900, description="How often its catalogs are synced. 0 is never."
    )

    @property
    def place(self) -> Place | None:
        return None

    @property
    def acts_as_caller(self) -> bool:
        """Whether the database's own rules decide what `Call.user` sees and reads."""
        return False

    @property
    def data_files(self) -> Sequence[Path]:
        """The files whose contents it serves."""
        return ()


class Call:
    """One call to a client, which runs on a thread of its own."""

    def __init__(self, seconds: float, user: str | None = None) -> None:
        # Set only with `acts_as_caller`. None is the connection's own login.
        self.user = user
        self._deadline = time.monotonic() + seconds
        self._lock = threading.Lock()
        self._is_cancelled = False
        self._stop: Callable[[], object] | None = None

    def check(self) -> None:
        """Raises Cancelled once nobody is waiting."""
        if self._is_cancelled:
            raise Cancelled("Nobody is waiting for the answer.")

    @property
    def seconds(self) -> float:
        """What is left, for a driver's timeouts. It raises as `check` does."""
        self.check()
        return max(self._deadline - time.monotonic(), 0.001)

    @contextmanager
    def stopped_by(self, stop: Callable[[], object]) -> Iterator[None]:
        """`stop` is called on another thread, and only while the block runs."""
        with self._lock:
            self.check()
            self._stop = stop
        try:
            yield
        finally:
            with self._lock:
                self._stop = None

    def cancel(self) -> None:
        """May block."""
        with self._lock:
            self._is_cancelled = True
            if self._stop:
                self._stop()


class Client(Protocol):
    """Calls block, come on several threads at once, and end by their deadline.

    A failure is an exception, never an empty answer. Any that is no LakegraphError is taken for an
    outage, and its text goes to the log and to admins, with the connection's secrets struck out.
    """

    def test(self, call: Call) -> str:
        """Logs in, where it can. Answers what it met, such as `PostgreSQL 18.1`."""

    def close(self) -> None: ...


class MetadataClient(Client, Protocol):
    """Names are spelt as the system stores them. Its own system schemas are left out."""

    def schemas(self, call: Call) -> Sequence[str]: ...

    def tables(self, call: Call, schema: str) -> Sequence[str]:
        """With its views. A schema that is missing has none."""

    def describe(self, call: Call, schema: str, names: Collection[str] | None) -> list[TableInfo]:
        """Those of `names` that exist, or all. One that cannot be opened is BROKEN.

        `home` is left None. Types are spelt as Trino spells them, so that they are the same through
        every binding. One that has no such spelling keeps its own.
        """


class QueryClient(MetadataClient, Protocol):
    @property
    def syntax(self) -> Syntax:
        """It ignores the catalog of a table's path."""

    def query(self, call: Call, query: Query, take: Take) -> None:
        """Can change nothing, and holds few rows at a time. It raises as a Reader does."""


class ConnectorContext(NamedTuple):
    # The connection's, for errors.
    name: str
    limits: Limits
    # For a host that a server points to. Those in the settings were checked.
    reach: Reach


class TestedAgainst(StrEnum):
    REAL = "a real server"
    DOUBLE = "a double"
    NOTHING = "nothing yet"


@dataclass(frozen=True)
class ProviderKind:
    """Registered under the entry-point group `lakegraph.providers`.

    Its module imports no driver until `connect` is called, and that reaches no server.
    """

    kind: str
    title: str
    # For its catalogs' URNs. A function is given the settings.
    platform: str | Callable[[Any], str]
    settings: type[ConnectionSettings]
    # Gives a QueryClient for QUERY, a MetadataClient for METADATA, and else a Client.
    role: ProviderRole
    connect: Callable[[Any, ConnectorContext], Client]
    # The modules that it imports, and the extra that installs them.
    drivers: Sequence[str] = ()
    extra: str | None = None
    # What sqlglot calls the language of its views.
    dialect: str | None = None
    # For a metastore, which has a catalog for each of these that is wanted.
    table_formats: Sequence[TableFormat] = ()
    is_read_only: bool = False
    tested_against: TestedAgainst = TestedAgainst.NOTHING
    # For FEDERATED: the engine's settings, given the connection's.
    engine_settings: Callable[[Any], EngineSettings] | None = None


PROVIDER_KINDS: Registry[ProviderKind] = Registry("lakegraph.providers")
