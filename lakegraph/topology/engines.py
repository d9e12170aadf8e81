"""The engines that this process runs: each connection's client, with its configuration."""

from collections.abc import Awaitable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar, cast

from lakegraph.connectors.config import ConnectionConfig, EngineOptions
from lakegraph.connectors.contract import Connector, ConnectorContext, ConnectorSettings
from lakegraph.connectors.direct.engine import DirectEngine, GrantedEngine, ServedCatalog
from lakegraph.connectors.direct.runner import ClientRunner
from lakegraph.connectors.engine import Engine, Service
from lakegraph.model.connections import ConnectionTest, ProviderRole
from lakegraph.model.errors import DependencyUnavailable, LakegraphError, Outcome, for_operator
from lakegraph.model.limits import Limits
from lakegraph.model.reach import Reach
from lakegraph.runtime.deadline import deadline

T = TypeVar("T")

# Stands in for a configuration that does not load. The engine's every call fails, and so a broken
# connection is an outage: no binding takes its place, and it is not taken for an empty one.
_UNUSABLE = ConnectionConfig(
    Connector("", "", "", ConnectorSettings, ProviderRole.METADATA, NotImplemented),
    ConnectorSettings(sync_interval_seconds=0),
    ConnectorContext("", Limits(), Reach()),
    EngineOptions(kind=""),
)


@dataclass(frozen=True, eq=False)
class ConfiguredEngine:
    """An engine's client, with the configuration that says how the installation uses it."""

    name: str
    connection: str
    config: ConnectionConfig
    client: Engine
    # Whether it adds the catalogs that it lists to the tree. Any other engine serves only the
    # registered catalogs that are bound to it.
    has_own_catalogs: bool

    @property
    def connector(self) -> Connector:
        return self.config.connector

    @property
    def can_mask(self) -> bool:
        """Whether two people who see a column can be given different values or rows of it."""
        settings = self.config.settings
        return settings.can_mask if self.connector.is_engine else settings.acts_as_caller

    @property
    def masks_columns(self) -> bool:
        return self.can_mask and self.config.settings.masks_columns

    def catalog_name(self, name_in_engine: str) -> str:
        """Return the name in the tree of one of its own catalogs."""
        return self.config.options.catalog_prefix + name_in_engine

    def served(self, names_in_engine: Iterable[str]) -> list[str]:
        """Leave out the catalogs that the config file excludes."""
        excludes = self.config.options.excludes
        return [name for name in names_in_engine if not (self.has_own_catalogs and excludes(name))]

    def is_granted_to(self, workspace: str) -> bool:
        workspaces = self.config.options.workspaces
        return workspaces is None or workspace in workspaces

    async def within(self, seconds: float, question: Awaitable[T]) -> T:
        try:
            async with deadline(seconds):
                return await question
        except TimeoutError:
            message = f"The engine {self.name} did not answer within {seconds:g} s."
            raise DependencyUnavailable(self.name, message) from None


class OpenConnection:
    """What this process keeps open for one version of a connection. Nothing is reached at first."""

    def __init__(
        self, name: str, config: Outcome[ConnectionConfig], engine_name: str | None = None
    ) -> None:
        self.config = _UNUSABLE if isinstance(config, LakegraphError) else config
        self._name = name
        self._runner = ClientRunner(name, config)
        self._engine = None
        if self.config.connector.is_engine:
            context = self.config.context._replace(name=engine_name or name)
            client = cast(Engine, self.config.connector.connect(self.config.settings, context))
            self._engine = ConfiguredEngine(context.name, name, self.config, client, False)

    def engine(self, catalogs: Mapping[str, ServedCatalog]) -> ConfiguredEngine:
        """Return the connector's own engine, or a direct engine that serves these catalogs."""
        if self._engine:
            return self._engine
        has_grants = self.config is not _UNUSABLE and self.config.takes_grants
        client = (GrantedEngine if has_grants else DirectEngine)(self._runner, catalogs)
        return ConfiguredEngine(self._name, self._name, self.config, client, False)

    def declared_engine(self) -> ConfiguredEngine:
        """Return the engine of a section in the config file, which needs nothing from the store."""
        grants, catalogs = self.config.declared_grants, self.config.declared_catalogs
        engine = self.engine({name: ServedCatalog(each, grants) for name, each in catalogs.items()})
        return replace(engine, has_own_catalogs=self.config.connector.is_engine)

    async def test(self, *, tells_cause: bool = True) -> ConnectionTest:
        """Log in as the service identity, within `limits.engine_seconds`."""
        client, seconds = self.engine({}).client, self.config.context.limits.engine_seconds
        try:
            async with deadline(seconds):
                version = (await client.probe()).version or ""
                if self._engine:
                    await client.list_catalogs(Service.IDENTITY)
                    version = f"{self.config.connector.title} {version}"
        except TimeoutError:
            return ConnectionTest(False, f"It did not answer within {seconds:g} s.")
        except LakegraphError as error:
            detail = for_operator(error) if tells_cause else error.message
            return ConnectionTest(False, self.config.redact(detail))
        return ConnectionTest(True, self.config.redact(version))

    def close(self) -> None:
        self._runner.close()
        if self._engine:
            self._engine.client.close()
