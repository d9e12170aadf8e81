"""The connector contract: what Lakegraph needs to know about one kind of system."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from pydantic import Field, PositiveFloat, SecretStr, StringConstraints

from lakegraph.connectors.client import Client
from lakegraph.connectors.engine import Engine
from lakegraph.connectors.hosting import TrinoCatalog
from lakegraph.model.connections import DatabaseAddress, ProviderRole
from lakegraph.model.entities import TableFormat
from lakegraph.model.limits import Limits
from lakegraph.model.paths import TablePath
from lakegraph.model.reach import Reach, Reaching
from lakegraph.model.settings import Interval, Name, WebAddress
from lakegraph.runtime.http import WebSettings
from lakegraph.runtime.plugins import Registry

Filled = Annotated[str, StringConstraints(min_length=1)]


class RangerSettings(WebSettings):
    """The Ranger that guards an engine: `[ranger.NAME]`, or a Trino's `ranger`."""

    url: WebAddress
    user: Filled
    password: SecretStr
    # People wait for its answers.
    timeout_seconds: PositiveFloat = 15
    # Ranger's name for the service that guards the engine.
    service: Filled = "trino"
    workspace: Name = "default"
    tags: Literal["push", "watch", "off"] = "push"
    reconcile_seconds: Interval = 300
    # Who may use the internal schemas, besides the gateway's own users.
    internal_users: tuple[Filled, ...] = ()
    # Where everyone may read the system schemas, or "*". Everyone then sees these catalogs' names,
    # so there is no default, and the bootstrap refuses to run until it is set.
    public_catalogs: tuple[Filled, ...] | None = None
    # Older policies, by name, that the bootstrap takes over or removes.
    replaced_policies: tuple[Filled, ...] = ("information-schema-reader",)


class ConnectorSettings(Reaching):
    """The base of each connector's settings, for the config file and the API alike.

    Give each key a description, since the schema is published for forms. Declare a secret as a
    `SecretStr` and a file as a `LocalPath`. `[reach]` finds hosts under `host` and `port`, and
    under keys that are `url` or end in `_url`. The key `use_ambient_credentials` needs the
    operator's consent.
    """

    # The keys that the API refuses, and the defaults that differ in the config file.
    file_only_keys: ClassVar[Sequence[str]] = ()
    file_defaults: ClassVar[Mapping[str, object]] = {}

    namespaces: tuple[str, ...] = Field(
        (), description="Other OpenLineage namespaces that producers know it by."
    )
    sync_interval_seconds: Interval = Field(
        900, description="How often its catalogs are synced. 0 is never."
    )

    @property
    def lineage_address(self) -> DatabaseAddress | None:
        """Where OpenLineage events locate its tables."""
        return None

    @property
    def data_files(self) -> Sequence[Path]:
        """The files whose contents it serves."""
        return ()

    @property
    def acts_as_caller(self) -> bool:
        """Whether a `Client` logs in as `Call.user`, so that the database replaces the grants."""
        return False

    @property
    def can_mask(self) -> bool:
        """Whether an `Engine` can give two people who see a column different values or rows."""
        return True

    @property
    def masks_columns(self) -> bool:
        """Whether a system that gives people different rows can mask a column's values too."""
        return True

    @property
    def needs_issuer(self) -> bool:
        """Whether callers' tokens are passed on, so that tokens of the local key will not do."""
        return False

    @property
    def forwards_tokens(self) -> bool:
        """Whether it is sent the very token that a caller sent, rather than one made for it."""
        return self.needs_issuer

    @property
    def acts_for_absent_users(self) -> bool:
        """Whether it can answer as a user who has sent no token, as a schedule needs."""
        return True

    @property
    def storage_users(self) -> Sequence[str]:
        """The users as whom the gateway writes its own tables there."""
        return ()

    @property
    def policy_engine(self) -> RangerSettings | None:
        """The Ranger that guards it, where the settings name one."""
        return None


class ConnectorContext(NamedTuple):
    """What a connector is given besides its settings."""

    # The engine's or connection's name, for errors.
    name: str
    limits: Limits
    # For checking a host that a server points to. Those in the settings are checked already.
    reach: Reach


class TestedAgainst(StrEnum):
    REAL = "a real server"
    DOUBLE = "a double"
    NOTHING = "nothing yet"


@dataclass(frozen=True)
class Connector:
    """One kind of system, registered under the entry-point group `lakegraph.connectors`.

    Most connectors give a blocking `Client`, and the gateway adds threads, deadlines and grants. A
    system that lists its own catalogs and decides who sees them sets `is_engine`, and gives an
    `Engine`. Its module should import no optional driver until `connect` is called.
    """

    kind: str
    title: str
    # The platform in its catalogs' URNs, or a function from its settings to that.
    platform: str | Callable[[Any], str]
    settings: type[ConnectorSettings]
    # A client must be a `QueryClient` for QUERY, and a `MetadataClient` for METADATA. An engine
    # that is FEDERATED must implement `HostsCatalogs`.
    role: ProviderRole
    # Builds the client or engine from the settings. It must not reach the server yet.
    connect: Callable[[Any, ConnectorContext], Client | Engine]
    is_engine: bool = False
    # The modules that it imports, and the extra that installs them.
    drivers: Sequence[str] = ()
    extra: str | None = None
    # sqlglot's name for the SQL of its views.
    dialect: str | None = None
    # For a metastore, which has one catalog for each of these formats that is wanted.
    table_formats: Sequence[TableFormat] = ()
    # How Trino hosts its catalogs. With None, they cannot be bound.
    trino: TrinoCatalog | None = None
    # For an engine: how it lists a name that a database stores in another case.
    fold: Callable[[str], str] = str
    # For an engine: the table that a name in a view stands for. None is the engine's own metadata.
    table_behind: Callable[[TablePath], TablePath | None] = lambda path: path
    is_read_only: bool = False
    tested_against: TestedAgainst = TestedAgainst.NOTHING

    @property
    def is_file_only(self) -> bool:
        """Whether only the config file can have it. An added engine serves only its bindings."""
        return self.is_engine and self.role is not ProviderRole.FEDERATED

    @property
    def reads_metadata(self) -> bool:
        """Whether its catalogs' snapshots are read through its client, and not a binding."""
        return not self.is_engine and self.role is not ProviderRole.REACHABILITY

    @property
    def missing_extra(self) -> str | None:
        """The extra to install, if one of its drivers is missing."""
        missing = [name for name in self.drivers if not find_spec(name.partition(".")[0])]
        return (self.extra or missing[0]) if missing else None


CONNECTORS: Registry[Connector] = Registry("lakegraph.connectors")
