"""What makes a kind of federated engine host the catalogs of other connections."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from lakegraph.connections.providers.contract import ConnectionSettings
from lakegraph.model.entities import TableFormat
from lakegraph.runtime.plugins import Registry


@dataclass(frozen=True)
class BindingRequest:
    """A catalog that an engine is to host."""

    connection: str
    provider: str
    settings: ConnectionSettings
    table_format: TableFormat | None = None
    # The engine's names for the connection's other catalogs that it hosts.
    siblings: Mapping[TableFormat, str] = field(default_factory=dict)
    # From the admin.
    properties: Mapping[str, str] = field(default_factory=dict)
    # The operator lets secrets go as they are, and not as references.
    sends_secrets: bool = False


class Blueprint(NamedTuple):
    connector: str
    # With `sends_secrets` they hold secrets, so they are never stored, logged or shown.
    properties: Mapping[str, str]
    # The variables of the engine's environment that they refer to, each with its setting's key.
    variables: Mapping[str, str]


class Binder(Protocol):
    """Registered under the entry-point group `lakegraph.binders`, by its engine's kind.

    `engine` is that kind's client, and is asked as its service identity.
    """

    def connector(self, provider: str, table_format: TableFormat | None) -> str | None:
        """None if it cannot host such a catalog."""

    def blueprint(self, binding_request: BindingRequest) -> Blueprint:
        """Raises BadInput, at `properties` and the key for one of those."""

    async def create(self, engine: Any, name: str, blueprint: Blueprint) -> None:
        """Raises Conflict if the name is taken. Only DependencyUnavailable may have made it."""

    async def drop(self, engine: Any, name: str) -> None:
        """One that is missing is no error."""


BINDERS: Registry[Binder] = Registry("lakegraph.binders")
