"""The engine interface: what lists tables as a caller, describes them and reads their rows.

Catalogs have the engine's own names here, with no prefix.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple, Protocol, TypeAlias, runtime_checkable

from lakegraph.connectors.quality_storage import QualityStorage
from lakegraph.connectors.reading import Query, Reader, fetch_one_row
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Field, Readability, RelationType, TableFormat
from lakegraph.model.errors import Outcome
from lakegraph.model.grants import Grant
from lakegraph.model.health import Finding, ProbeResult
from lakegraph.model.keys import DeclaredKeys
from lakegraph.model.paths import TablePath
from lakegraph.model.settings import Settings

_READER = re.compile(r"\bcurrent_(?:user|groups)\b", re.IGNORECASE)


class Service(Enum):
    IDENTITY = "the service identity"


# Whom an engine is asked as.
RunAs: TypeAlias = Caller | Service


class SchemaPath(NamedTuple):
    catalog: str
    schema: str


# The tables wanted from each schema. None is all of them.
TableSelection: TypeAlias = Mapping[SchemaPath, Collection[str] | None]


class UnreadableName(str):
    """The name of a folder that could be a schema or a table, and that the engine cannot read.

    It is ignored unless the snapshot has it. A known table then fails, and is not removed.
    """


class CatalogInfo(NamedTuple):
    name: str
    connector: str | None


class ObjectIds(NamedTuple):
    """The ids that a table and its columns keep when they are renamed."""

    # It is unique in the table's catalog.
    table: str
    # The path of each column, and of each member inside one, by its id. Empty if they have none.
    columns: Mapping[str, Sequence[str]]


@dataclass(frozen=True, slots=True)
class TableInfo:
    """An engine's description of a table.

    None means unknown, and never overwrites what is stored. An empty comment means no comment.
    """

    name: str
    readability: Readability
    # The catalog that really holds it, where several catalogs list its name.
    home: str | None = None
    relation_type: RelationType | None = None
    table_format: TableFormat | None = None
    comment: str | None = None
    view_definition: str | None = None
    columns: Sequence[Field] = ()
    # Any text that differs whenever the rest might, read before the rest. See `SkipsUnchanged`.
    version: str | None = field(default=None, repr=False, compare=False)
    ids: ObjectIds | None = field(default=None, compare=False)
    keys: DeclaredKeys | None = None


class Metastore(Settings):
    """Catalogs that share one set of tables, and what producers call that set."""

    catalogs: tuple[str, ...]
    namespaces: tuple[str, ...] = ()
    locations: tuple[str, ...] = ()


@dataclass(frozen=True)
class Addresses:
    """How lineage events name an engine's tables."""

    # Namespaces whose names are `catalog.schema.table`.
    namespaces: Sequence[str] = ()
    # Whether any host of its platform means this engine, when no other engine has that platform.
    is_host_uncertain: bool = False
    metastores: Sequence[Metastore] = ()
    # A table's files are at `<location>/<schema>/<table>`, so that a path alone names it.
    is_laid_out_by_name: bool = False
    # Where the gateway keeps tables of its own. They are internal, whatever the policy says.
    storage_schemas: Sequence[SchemaPath] = ()


class Engine(Protocol):
    """A system that decides who sees which tables. The `list_` methods must answer as `who`.

    A failure is an error, never an empty answer. Raise it if the whole call fails, and return it
    in an item's place if only that item does. A cancelled call should stop its work.
    """

    @property
    def addresses(self) -> Addresses: ...

    @property
    def reader(self) -> Reader: ...

    @property
    def quality_storage(self) -> QualityStorage | None: ...

    async def list_catalogs(self, who: RunAs) -> list[str]: ...

    async def list_schemas(self, who: RunAs, catalog: str) -> list[str]: ...

    async def list_tables(
        self, who: RunAs, catalog: str, schemas: Collection[str]
    ) -> Mapping[str, Outcome[Collection[str]]]:
        """List the tables of each schema. A missing or hidden schema has none."""

    async def list_columns(
        self, who: RunAs, tables: Collection[TablePath]
    ) -> Mapping[TablePath, Outcome[Sequence[Field]]]:
        """List the columns of each table. All are in one catalog, and were listed for `who`."""

    async def check_read(self, who: Caller, table: TablePath, columns: Sequence[str]) -> None:
        """Raise `Forbidden` unless `who` may read those columns. Reads no rows."""

    async def describe_catalogs(self, who: RunAs) -> list[CatalogInfo]: ...

    async def describe_tables(
        self, who: RunAs, selection: TableSelection, shared: Sequence[Metastore] = ()
    ) -> Mapping[SchemaPath, Outcome[list[TableInfo]]]:
        """Describe the selected tables. Each schema gets a complete list, or an error.

        `shared` has the metastores that it hosts through bindings, besides those in its settings.
        """

    async def probe(self) -> ProbeResult:
        """Check as cheaply as possible that the engine is up, as the service identity."""

    async def diagnose(self, excluded: Collection[str] = ()) -> list[Finding]:
        """Check the engine's set-up as the service identity, apart from `excluded` catalogs."""

    def close(self) -> None: ...


@runtime_checkable
class SkipsUnchanged(Protocol):
    """An engine that can tell that a table is unchanged more cheaply than it can describe it."""

    async def describe_changed(
        self, versions: Mapping[SchemaPath, Mapping[str, str]]
    ) -> Mapping[SchemaPath, Outcome[list[TableInfo | str]]]:
        """Describe whole schemas as the service identity, as `describe_tables` does.

        `versions` has the last `TableInfo.version` of some tables. For one that is certain to be
        still at it, its name stands in the place of a description.
        """


class KnownColumns(NamedTuple):
    """All the columns that a table had at one `TableInfo.version`, or at an unknown one."""

    version: str | None
    columns: Sequence[Field]


@runtime_checkable
class ListsKnownColumns(Protocol):
    """An engine that can tell a caller's columns from all of a table's, without opening it."""

    async def list_known_columns(
        self, who: Caller, tables: Mapping[TablePath, KnownColumns]
    ) -> Mapping[TablePath, Outcome[Sequence[Field]]]:
        """List columns as `list_columns` does, from those given if their version still holds."""


@runtime_checkable
class DecidesByName(Protocol):
    """An engine whose rules depend on names alone, so it can be asked about dropped objects."""

    def would_list_catalog(self, who: Caller, catalog: str) -> bool: ...

    def would_list(self, who: Caller, table: TablePath, column: str | None) -> bool: ...


@runtime_checkable
class AppliesGrants(Protocol):
    """An engine that shows a caller exactly what the gateway's own grants allow."""

    def grants_of(self, who: Caller, catalog: str) -> Sequence[Grant]:
        """Return the grants that `who` holds in a catalog."""


@runtime_checkable
class HidesByPattern(Protocol):
    """An engine that hides a column when a pattern of its grants matches a field inside it."""

    def hides_field(self, who: Caller, table: TablePath, data_type: str) -> bool:
        """Whether this type, which a column once had, may spell out a field hidden from `who`."""


@runtime_checkable
class SkipsFolders(Protocol):
    """An engine that finds its tables by walking folders."""

    async def skipped(self) -> list[str]:
        """Return a warning for the operator about each folder or table that it does not serve."""


class AppliedMask(NamedTuple):
    """A mask that a statement gets on one column."""

    table: TablePath
    column: str
    # False if the table is behind a view.
    is_direct: bool
    # Whether its expression depends on who reads, and so may leave this user's values as they are.
    is_conditional: bool


class Restrictions(NamedTuple):
    """The masks and row filters that would apply to one statement."""

    # A row filter, or a mask behind a view. Any value may then differ from person to person.
    on_rows: bool = False
    masked_columns: frozenset[str] = frozenset()
    # All that the statement would read, through views too. A view can filter by its reader's name.
    tables: frozenset[TablePath] = frozenset()
    # Every mask with its table, those behind views too.
    masks: frozenset[AppliedMask] = frozenset()


@runtime_checkable
class ReportsRestrictions(Protocol):
    """A reader whose engine can tell which masks and row filters a statement gets."""

    async def restrictions(
        self, who: Caller, reads: Mapping[TablePath, Collection[str]]
    ) -> Restrictions: ...


async def read_restrictions(
    engine: Engine, who: Caller, reads: Mapping[TablePath, Collection[str]]
) -> Restrictions:
    """Find the masks and row filters for these columns, without reading rows.

    Raises `Forbidden` unless `who` may read them all. An engine that has no way to tell is assumed
    to filter everything.
    """
    reader = engine.reader
    if isinstance(reader, ReportsRestrictions):
        return await reader.restrictions(who, reads)
    for table, columns in reads.items():
        await engine.check_read(who, table, sorted(columns))
    tests = [reader.syntax.has_row_filter(table) for table in reads]
    sql = f"SELECT CASE WHEN {' OR '.join(tests)} THEN 1 ELSE 0 END"
    (is_filtered,) = await fetch_one_row(reader, who, Query(sql, reads))
    return Restrictions(on_rows=is_filtered != "0")


def depends_on_user(sql: str) -> bool:
    """Check whether a view's or a filter's SQL can give each user different rows."""
    return _READER.search(sql) is not None
