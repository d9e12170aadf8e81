"""ConnectionProfile, Engine, CatalogRegistration and Binding. Only admins reach these."""

import strawberry

from lakegraph.model.connections import BindingDrift, Origin, ProviderRole
from lakegraph.model.entities import BindingMode, TableFormat
from loaders.catalog import EntityByPathLoader
from loaders.connections import (
    DriftByBindingLoader,
    TakesGrantsByRegistrationLoader,
    UnboundCatalogsByEngineLoader,
    VariablesByBindingLoader,
)
from resolvers.catalog import Catalog
from resolvers.enums import publish
from resolvers.fields import Guard, batched_field, described
from resolvers.scalars import Json

publish(
    Origin,
    "Where a connection or an engine is defined.",
    CONFIG_FILE="In the config file. It is read-only here.",
    API="An admin made it here.",
)
publish(
    ProviderRole,
    "What a kind of connection can do without another engine.",
    REACHABILITY="Nothing: its tables are read through a binding.",
    METADATA="It lists and describes its tables.",
    QUERY="It also runs previews and quality rules.",
    FEDERATED="It hosts other connections' catalogs.",
)
publish(
    BindingMode,
    "Who created the catalog in the engine.",
    MANAGED="The gateway, which drops it when it is unbound.",
    ADOPTED="Someone else. The gateway never changes or drops it.",
    NATIVE="Nobody: the engine is the catalog's own connection.",
)
publish(
    BindingDrift,
    "A way in which an engine differs from a binding.",
    UNFINISHED="Binding or unbinding it was cut short, or is under way. It cannot be a target.",
    MISSING="The engine has no catalog of that name.",
    OTHER_CONNECTOR="The engine's catalog of that name has another connector.",
    OUTDATED="The engine was sent other properties than it would be now.",
    FAILING="The engine lists the catalog, and says that it could not load it.",
)


@strawberry.type(description="A kind of connection.")
class ConnectionProvider:
    kind: str = described("Such as `postgresql`.")
    title: str = described("Its display name.")
    role: ProviderRole = described("What it can do without another engine.")
    settings_schema: Json = described("The JSON Schema of its settings. Secrets are `writeOnly`.")
    missing_extra: str | None = described("What the operator must install before it can be used.")
    table_formats: list[TableFormat] = described("For a metastore: it has a catalog for each.")
    is_read_only: bool = described("No engine can write through it.")
    bindable_into: list[str] = described("The kinds of engine that can be made to host it.")


@strawberry.type(description="How to reach one database, metastore or federated engine.")
class ConnectionProfile:
    name: str = described("Unique among connections and engines.")
    kind: str = described("Such as `postgresql` or `trino`.")
    origin: Origin = described("Where it is defined.")
    settings: Json = described("The settings given over the API, without the secrets.")
    secret_keys: list[str] = described("The secrets that are set. They are never shown.")
    version: int = described("Counts its updates, from 1.")
    engine: "Engine | None" = described("The engine that it backs.")
    catalogs: list["CatalogRegistration"] = described("The catalogs registered on it.")


@strawberry.type(description="What decides who sees a catalog, and runs its previews.")
class Engine:
    name: str = described("Unique in the installation.")
    origin: Origin = described("Where it is defined.")
    is_federated: bool = described("It hosts other connections' catalogs. Otherwise it is direct.")
    connection: ConnectionProfile = described(
        "The connection through which the gateway reaches it."
    )
    bindings: list["Binding"] = described("Its bindings of registered catalogs, oldest first.")
    unbound_catalogs: list[str] | None = batched_field(
        UnboundCatalogsByEngineLoader,
        needs=Guard.ADMIN,
        description="The other catalogs that a federated engine lists for you, by its own names.",
    )


@strawberry.type(description="Who sees which tables through a direct engine.")
class CatalogGrant:
    users: list[str] = described("The names of the users whom it applies to.")
    roles: list[str] = described("The roles that it applies to, as tokens spell them.")
    groups: list[str] = described("The groups that it applies to, as tokens spell them.")
    tables: list[str] = described("Patterns of `schema.table`, or `*`.")
    hide_columns: list[str] = described("Patterns of the columns that it leaves out.")


@strawberry.type(description="A connection's catalog, whether or not you see it in the tree.")
class CatalogRegistration:
    name: str = described("Its name in the tree.")
    connection: ConnectionProfile = described("Where its tables are.")
    table_format: TableFormat | None = described("For a metastore: its tables' format.")
    grants: list[CatalogGrant] = described("For a direct engine that cannot act as the caller.")
    takes_grants: bool | None = batched_field(
        TakesGrantsByRegistrationLoader,
        needs=Guard.ADMIN,
        description="Whether `grants` decide who sees it through a direct engine. Otherwise the "
        "system's own rules do.",
    )
    bindings: list["Binding"] = described("Its bindings into engines, oldest first.")
    catalog: Catalog | None = batched_field(
        EntityByPathLoader,
        key="route",
        needs=Guard.VISIBLE,
        description="The catalog in the tree, if your workspace has it and you see it.",
    )


@strawberry.type(description="A variable that the engine's environment must have.")
class SecretVariable:
    name: str = described("The variable's name.")
    key: str = described("The connection's secret that it must hold.")


@strawberry.type(description="A catalog in an engine.")
class Binding:
    registration: CatalogRegistration = described("The registered catalog that is bound.")
    engine: Engine = described("The engine that serves the catalog through this binding.")
    name_in_engine: str = described("What SQL calls it there.")
    connector: str | None = described("The engine's name for its connector.")
    mode: BindingMode = described("Who made it there.")
    properties: Json = described("The properties that an admin added to a managed binding.")
    workspaces: list[str] = described("The workspaces whose target it is.")
    drift: list[BindingDrift] | None = batched_field(
        DriftByBindingLoader, needs=Guard.ADMIN, description="Asks the engine now. Empty if none."
    )
    secret_variables: list[SecretVariable] | None = batched_field(
        VariablesByBindingLoader,
        needs=Guard.ADMIN,
        description="The variables that a managed binding uses in place of secrets.",
    )
