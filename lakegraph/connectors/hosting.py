"""The contract for bindings: how a connector describes its catalog, and how an engine hosts it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, runtime_checkable

from pydantic import SecretStr

from lakegraph.model.entities import TableFormat
from lakegraph.model.errors import BadInput
from lakegraph.model.settings import Settings

# These two properties are the gateway's, and are not sent. With them, an admin accepts that Trino
# uses its own trust store or credentials in place of the gateway's.
ENGINE_TRUST = "lakegraph.use-engine-trust-store"
ENGINE_CREDENTIALS = "lakegraph.use-engine-credentials"


class TrinoCatalog(NamedTuple):
    """A connector's description of the Trino catalog that leads to its system."""

    # Trino's connector for each table format. A system with a single catalog has the key None.
    connectors: Mapping[TableFormat | None, str]
    # Is given the connection's settings, and adds the catalog's properties.
    add_properties: Callable[[Any, "CatalogProperties"], None]
    # The properties that an admin may add, besides those on Trino's allow list in `tuning.py`.
    tuning: Collection[str] = ()


@dataclass(frozen=True)
class BindingRequest:
    """A catalog that an engine is asked to host."""

    connection: str
    template: TrinoCatalog
    settings: Settings
    table_format: TableFormat | None = None
    # The engine's names for the other catalogs of this connection that it hosts.
    siblings: Mapping[TableFormat, str] = field(default_factory=dict)
    # The admin's tuning properties.
    properties: Mapping[str, str] = field(default_factory=dict)
    # Whether the operator lets secrets be sent as values, and not as references.
    sends_secrets: bool = False
    # The engine's release. None is unknown, and stands for the newest.
    engine_version: int | None = None


class CatalogProperties:
    """The properties of a Trino catalog, while a connector adds them."""

    def __init__(self, request: BindingRequest) -> None:
        self.request = request
        self.values: dict[str, str] = {}
        self.variables: dict[str, str] = {}

    def add(self, properties: Mapping[str, str | None]) -> None:
        """Add the properties that have a value."""
        self.values |= {key: value for key, value in properties.items() if value}

    def is_at_least(self, release: int) -> bool:
        """Check whether the Trino that is to host the catalog has this release or a later one."""
        version = self.request.engine_version
        return version is None or version >= release

    def secret(self, key: str) -> str | None:
        """Return the text that stands for a secret setting in a property.

        Trino shows a statement to other users, so this is a reference to Trino's environment.
        """
        secret: SecretStr | None = getattr(self.request.settings, key)
        if not secret:
            return None
        if self.request.sends_secrets:
            return secret.get_secret_value()
        variable = f"LAKEGRAPH_{self.request.connection}__{key}".upper()
        self.variables[variable] = key
        return f"${{ENV:{variable}}}"

    def require_consent(self, consent: str, reason: str) -> None:
        """Raise `BadInput` unless the admin has set the property `consent` to true."""
        if self.request.properties.get(consent) != "true":
            message = f"{reason} set the property {consent} to true."
            raise BadInput(message, ["properties", consent])


class CatalogDefinition(NamedTuple):
    """What an engine is sent to create a catalog."""

    connector: str
    # These can hold secrets, so they are never stored, logged or shown.
    properties: Mapping[str, str]
    # Each variable that the engine's environment must have, with the setting that it holds.
    variables: Mapping[str, str]


@runtime_checkable
class HostsCatalogs(Protocol):
    """A federated engine, which can host other connections' catalogs as its service identity."""

    async def version(self) -> int | None:
        """Ask the engine for its release, which decides what properties it takes."""

    def define_catalog(self, request: BindingRequest) -> CatalogDefinition:
        """Work out a catalog's properties. Raises `BadInput` at the setting or property."""

    async def create_catalog(self, name: str, definition: CatalogDefinition) -> None:
        """Create a catalog. After any error but `DependencyUnavailable`, none was created."""

    async def check_storage(self, name: str, definition: CatalogDefinition) -> None:
        """Raise `BadInput` if a new catalog lists tables, and cannot read their files."""

    async def drop_catalog(self, name: str) -> None:
        """Drop a catalog, if there is one of that name."""

    async def failing_catalogs(self) -> Collection[str]:
        """Return the catalogs that the engine lists, and could not load."""
