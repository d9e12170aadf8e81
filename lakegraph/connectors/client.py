"""The blocking client of a database or metastore, which the gateway serves as a direct engine."""

from collections.abc import Collection, Mapping, Sequence
from typing import Protocol, runtime_checkable

from lakegraph.connectors.engine import TableInfo
from lakegraph.connectors.reading import Query, RowHandler
from lakegraph.runtime.deadline import Call
from lakegraph.sql.syntax import Syntax


class Client(Protocol):
    """A client whose methods block, run on several threads at once, and end by their deadline.

    A failure is an exception, never an empty answer. Any that is no `LakegraphError` counts
    as an outage. Its text goes to the log and to admins, with the connection's secrets redacted.
    """

    def test(self, call: Call, /) -> str:
        """Log in, and return a description of the server, such as `PostgreSQL 18.1`."""

    def close(self) -> None: ...


class MetadataClient(Client, Protocol):
    """A client that lists tables, with names as the system stores them and no system schemas."""

    def schemas(self, call: Call, /) -> Sequence[str]: ...

    def tables(self, call: Call, schema: str, /) -> Sequence[str]:
        """List a schema's tables and views. A missing schema has none."""

    def describe(
        self, call: Call, schema: str, names: Collection[str] | None, /
    ) -> list[TableInfo]:
        """Describe the named tables, or all of them. One that cannot be opened is BROKEN.

        `home` is left None. Types are spelt as Trino spells them, so that they are the same through
        every binding. A type that Trino lacks keeps its own spelling.
        """


@runtime_checkable
class VersionedClient(Protocol):
    """A `MetadataClient` that gives each `TableInfo` a version, and can check one cheaply."""

    def describe_changed(
        self, call: Call, schema: str, versions: Mapping[str, str], /
    ) -> list[TableInfo | str]:
        """Describe all the tables, but give only the name of one that is still at its version."""


class QueryClient(MetadataClient, Protocol):
    """A client that also reads rows, for previews and quality runs."""

    @property
    def syntax(self) -> Syntax:
        """The database's SQL syntax. It must ignore the catalog in a table's path."""

    def query(self, call: Call, query: Query, on_row: RowHandler) -> None:
        """Run a read-only query and stream its rows to `on_row`. Raises as `Reader.query` does."""
