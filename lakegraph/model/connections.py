"""Connections, engines and bindings, as an admin sees them. None of these holds a secret."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from lakegraph.model.bindings import BindingMode
from lakegraph.model.entities import Catalog, Schema, TableFormat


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


@dataclass(eq=False)
class ConnectionProfile:
    row_id: int
    name: str
    kind: str
    origin: Origin
    settings: Mapping[str, Any]
    secret_keys: Sequence[str]
    version: int
    engine: "Engine | None" = None
    catalogs: list["CatalogRegistration"] = field(default_factory=list)


@dataclass(eq=False)
class Engine:
    row_id: int
    name: str
    connection: ConnectionProfile
    is_federated: bool
    bindings: list["Binding"] = field(default_factory=list)

    @property
    def origin(self) -> Origin:
        return self.connection.origin


@dataclass(frozen=True, slots=True)
class CatalogGrant:
    """Says who sees which tables through a direct engine."""

    tables: Sequence[str]
    users: Sequence[str] = ()
    roles: Sequence[str] = ()
    groups: Sequence[str] = ()
    hide_columns: Sequence[str] = ()


@dataclass(eq=False)
class CatalogRegistration:
    row_id: int
    name: str
    connection: ConnectionProfile
    table_format: TableFormat | None
    grants: Sequence[CatalogGrant]
    bindings: list["Binding"] = field(default_factory=list)

    @property
    def route(self) -> tuple[None, tuple[str]]:
        """The route to this catalog from the root of the tree."""
        return None, (self.name,)


@dataclass(eq=False)
class Binding:
    row_id: int
    registration: CatalogRegistration
    engine: Engine
    name_in_engine: str
    connector: str | None
    mode: BindingMode
    is_ready: bool
    properties: Mapping[str, str]
    digest: str | None
    workspaces: list[str] = field(default_factory=list)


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
