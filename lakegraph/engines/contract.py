"""What a kind of engine provides. Catalogs go by the engine's own names here."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Annotated, Any, NamedTuple, Protocol, TypeAlias, runtime_checkable

from pydantic import PositiveInt, StringConstraints

from lakegraph.engines.quality_storage import QualityStorage
from lakegraph.engines.reading import Reader
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Field, Readability, RelationType, TableFormat
from lakegraph.model.errors import Outcome
from lakegraph.model.findings import Finding, ProbeResult
from lakegraph.model.paths import TablePath
from lakegraph.model.settings import Interval, Name, Settings, WebAddress
from lakegraph.model.urn import DEFAULT_ENV


class Service(Enum):
    IDENTITY = "the service identity"


Asker: TypeAlias = Caller | Service


class SchemaPath(NamedTuple):
    catalog: str
    schema: str


# The tables wanted from each schema. None is all of them.
Scope: TypeAlias = Mapping[SchemaPath, Collection[str] | None]


class UnreadableName(str):
    """The name of a folder that may be a schema or a table, and that the engine may not read.

    It counts only where the snapshot has it: a known table then fails, and is not removed.
    """


class CatalogInfo(NamedTuple):
    name: str
    connector: str | None


@dataclass(frozen=True, slots=True)
class TableInfo:
    """None is unknown, and never overwrites what is stored. An empty comment is no comment."""

    name: str
    readability: Readability
    home: str | None = None
    relation_type: RelationType | None = None
    table_format: TableFormat | None = None
    comment: str | None = None
    view_definition: str | None = None
    columns: Sequence[Field] = ()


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
    # With no other engine of its platform, it answers to every host.
    is_host_uncertain: bool = False
    metastores: Sequence[Metastore] = ()
    # A table's files are at `<location>/<schema>/<table>`, so that a path alone names it.
    is_laid_out_by_name: bool = False
    # Where the gateway keeps tables of its own. They are internal, whatever the policy says.
    own_schemas: Sequence[SchemaPath] = ()


class Engine(Protocol):
    """The `list_` methods decide what a caller sees, and must answer as that very caller.

    A failure is an error, never an empty answer: raised where it fails the whole call, and in
    an item's place where it fails only that. A call that is cancelled should end its work.
    """

    @property
    def addresses(self) -> Addresses: ...

    @property
    def reader(self) -> Reader: ...

    @property
    def quality_storage(self) -> QualityStorage | None: ...

    async def list_catalogs(self, who: Asker) -> list[str]: ...

    async def list_schemas(self, who: Asker, catalog: str) -> list[str]: ...

    async def list_tables(
        self, who: Asker, catalog: str, schemas: Collection[str]
    ) -> Mapping[str, Outcome[Collection[str]]]:
        """One entry for each schema. One that is missing or hidden has no tables."""

    async def list_columns(
        self, who: Asker, tables: Collection[TablePath]
    ) -> Mapping[TablePath, Outcome[Sequence[Field]]]:
        """One entry for each table. They are all in one catalog, and were all listed for `who`."""

    async def check_read(self, who: Caller, table: TablePath, columns: Sequence[str]) -> None:
        """Raises Forbidden unless `who` may read those columns. Reads no rows."""

    async def describe_catalogs(self, who: Asker) -> list[CatalogInfo]: ...

    async def describe_tables(
        self, who: Asker, scope: Scope, shared: Sequence[Metastore] = ()
    ) -> Mapping[SchemaPath, Outcome[list[TableInfo]]]:
        """One entry for each schema in the scope, complete or an error.

        `shared` are the metastores that it hosts by bindings, beyond those of its settings.
        """

    async def probe(self) -> ProbeResult:
        """The cheapest question that shows it to be up, as the service identity."""

    async def diagnose(self) -> list[Finding]:
        """Checks the engine as the service identity, for the operator."""

    def close(self) -> None: ...


@runtime_checkable
class DecidesByName(Protocol):
    """For an engine whose rules go by names alone, and so can be asked about what is gone."""

    def would_list_catalog(self, who: Caller, catalog: str) -> bool: ...

    def would_list(self, who: Caller, table: TablePath, column: str | None) -> bool: ...


@runtime_checkable
class HidesByPattern(Protocol):
    """An engine that hides a column when a pattern of its grants matches a field inside it."""

    def hides_field(self, who: Caller, table: TablePath, data_type: str) -> bool:
        """Whether this type, which a column once had, may spell out a field hidden from `who`."""


@runtime_checkable
class ListsFailingCatalogs(Protocol):
    """An engine that goes on listing a catalog which it could not load."""

    async def failing_catalogs(self) -> Collection[str]:
        """Their names, asked as the service identity."""


@runtime_checkable
class SkipsFolders(Protocol):
    """An engine that finds its tables by walking folders."""

    async def skipped(self) -> list[str]:
        """A warning for the operator about each folder or table that it does not serve."""


class Superset(Settings):
    url: WebAddress
    # Superset's own id for its connection to this engine.
    database_id: PositiveInt


class EngineSettings(Settings):
    """The keys that every kind has. Secrets are declared as SecretStr."""

    kind: str
    namespaces: tuple[str, ...] = ()
    exclude_catalogs: tuple[str, ...] = ()
    catalog_prefix: Annotated[str, StringConstraints(pattern=r"^[a-z0-9_-]*$")] = ""
    workspaces: tuple[str, ...] | None = None
    env: Annotated[str, StringConstraints(to_upper=True, pattern=r"^[A-Za-z_]+$")] = DEFAULT_ENV
    platform_instance: Name | None = None
    sync_interval_seconds: Interval = 900
    superset: Superset | None = None
    # Scheduled rules run as this user, and not as their authors.
    quality_user: Annotated[str, StringConstraints(pattern=r"^\S(.*\S)?$")] | None = None

    @property
    def needs_issuer(self) -> bool:
        """Whether callers' tokens leave the gateway, so that the local key's will not do."""
        return False

    @property
    def acts_for_absent_users(self) -> bool:
        """Whether it can answer as a user who has sent no token, as a schedule needs."""
        return True

    @property
    def storage_users(self) -> Sequence[str]:
        """Who the gateway is to the engine when it keeps tables of its own there."""
        return ()

    @property
    def can_mask(self) -> bool:
        """Whether two people who see a column can be given different values or rows of it."""
        return True


@dataclass(frozen=True)
class EngineKind:
    """Registered under the entry-point group `lakegraph.engines`."""

    kind: str
    platform: str
    # What sqlglot calls the language of its views.
    dialect: str | None
    settings: type[EngineSettings]
    # Takes the engine's name and its settings. It must not reach the engine yet.
    connect: Callable[[str, Any], Engine]
    # The table that a name in one of its views stands for. None for the engine's own.
    table_behind: Callable[[TablePath], TablePath | None] = lambda path: path
    # How it lists a name that a database keeps in another case.
    fold: Callable[[str], str] = str
