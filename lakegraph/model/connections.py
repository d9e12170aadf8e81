"""Connections, engines, registered catalogs and bindings. None holds a readable secret."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from lakegraph.model.entities import BindingMode, Catalog, Schema, TableFormat
from lakegraph.model.grants import Grant
from lakegraph.model.urn import UrnScheme


class Origin(StrEnum):
    CONFIG_FILE = "CONFIG_FILE"
    API = "API"


class ProviderRole(StrEnum):
    """What a kind of connection can do by itself."""

    REACHABILITY = "REACHABILITY"
    METADATA = "METADATA"
    QUERY = "QUERY"
    FEDERATED = "FEDERATED"


class BindingDrift(StrEnum):
    """A way in which an engine differs from a binding."""

    UNFINISHED = "UNFINISHED"
    MISSING = "MISSING"
    OTHER_CONNECTOR = "OTHER_CONNECTOR"
    OUTDATED = "OUTDATED"
    FAILING = "FAILING"


@dataclass(frozen=True, slots=True)
class ConnectionProvider:
    """A connector, as the API describes it."""

    kind: str
    title: str
    role: ProviderRole
    settings_schema: Mapping[str, Any]
    missing_extra: str | None
    table_formats: Sequence[TableFormat]
    is_read_only: bool
    bindable_into: Sequence[str]


@dataclass(frozen=True, slots=True)
class ConnectionTest:
    succeeded: bool
    detail: str


class DatabaseAddress(NamedTuple):
    """Where OpenLineage locates a catalog's tables, which it names `[database.]schema.table`."""

    namespace: str
    database: str | None = None


@dataclass(frozen=True, eq=False)
class ConnectionProfile:
    """A connection: the way to one database, metastore or engine."""

    row_id: int
    name: str
    kind: str
    origin: Origin
    # Whether the config file has it now. One that has left the file keeps its origin.
    is_declared: bool
    settings: Mapping[str, Any]
    secret_keys: Sequence[str]
    encrypted_secrets: str | None = field(repr=False)
    version: int
    # Its own address comes first, if it has one.
    addresses: Sequence[DatabaseAddress]
    # At most one.
    engines: Sequence["EngineRecord"]
    # Oldest first.
    catalogs: Sequence["CatalogRegistration"]

    @property
    def engine(self) -> "EngineRecord | None":
        return self.engines[0] if self.engines else None

    @property
    def is_federated(self) -> bool:
        return any(engine.is_federated for engine in self.engines)


@dataclass(frozen=True, eq=False)
class EngineRecord:
    """An engine as the store has it, with the registered catalogs that are bound to it."""

    row_id: int
    name: str
    connection: ConnectionProfile
    is_federated: bool
    bindings: Sequence["BindingRecord"]

    @property
    def origin(self) -> Origin:
        return self.connection.origin


@dataclass(frozen=True, eq=False)
class CatalogRegistration:
    """A catalog that belongs to a connection, and not to an engine that lists it as its own."""

    row_id: int
    name: str
    scheme: UrnScheme
    connection: ConnectionProfile
    table_format: TableFormat | None
    grants: Sequence[Grant]
    bindings: Sequence["BindingRecord"]

    @property
    def route(self) -> tuple[None, tuple[str]]:
        """The route to this catalog from the root of the tree."""
        return None, (self.name,)

    @property
    def bound_as(self) -> dict[str, str]:
        """Its name in each federated engine that hosts it."""
        return {
            binding.engine.name: binding.name_in_engine
            for binding in self.bindings
            if binding.is_ready and binding.mode is not BindingMode.NATIVE
        }

    @property
    def siblings(self) -> list[str]:
        """The catalogs on its metastore, itself included. A federated engine's share nothing."""
        alike = [self] if self.connection.is_federated else self.connection.catalogs
        return [catalog.name for catalog in alike]


@dataclass(frozen=True, eq=False)
class BindingRecord:
    """A registered catalog in an engine, whether or not the binding is ready."""

    row_id: int
    registration: CatalogRegistration
    engine: EngineRecord
    name_in_engine: str
    connector: str | None
    mode: BindingMode
    is_ready: bool
    properties: Mapping[str, str]
    digest: str | None
    # The workspaces whose target it is.
    workspaces: Sequence[str]


@dataclass(frozen=True, slots=True)
class SecretVariable:
    """A variable that the engine's environment must have."""

    name: str
    key: str


@dataclass(frozen=True, slots=True)
class WorkspaceTarget:
    catalog: Catalog
    engine: str
    name_in_engine: str
    schema: Schema | None
    is_default: bool
