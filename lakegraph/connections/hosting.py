"""One catalog on one federated engine: what that engine is told, and what it says."""

import hashlib
from collections.abc import Awaitable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

import orjson

from lakegraph.connections.binders.contract import BINDERS, Binder, BindingRequest, Blueprint
from lakegraph.connections.inventory import Inventory
from lakegraph.connections.opening import Opened, redact
from lakegraph.connections.repository import ConnectionRepository
from lakegraph.engines.contract import ListsFailingCatalogs, Service
from lakegraph.engines.registry import ConfiguredEngine
from lakegraph.model.bindings import BindingMode
from lakegraph.model.connections import Binding, BindingDrift, CatalogRegistration
from lakegraph.model.entities import SYSTEM_SCHEMAS
from lakegraph.model.errors import (
    BadInput,
    Conflict,
    DependencyUnavailable,
    Unsupported,
    for_operator,
    outcome_of,
)

T = TypeVar("T")


def federated_engine(repository: ConnectionRepository, name: str) -> ConfiguredEngine:
    if not (engine := repository.engines.get(name)):
        raise Conflict(f"The engine {name} has left the config file.")
    if engine.kind.kind not in BINDERS.names():
        raise Unsupported(f"The engine {name} hosts no other connection's catalogs.")
    return engine


@dataclass(frozen=True)
class Hosting:
    repository: ConnectionRepository
    catalog: CatalogRegistration
    opened: Opened
    engine: ConfiguredEngine
    # The engine's name for the catalog.
    name: str

    @classmethod
    async def of(
        cls, repository: ConnectionRepository, inventory: Inventory, binding: Binding
    ) -> "Hosting":
        opened = await repository.opened(inventory, binding.registration.connection)
        engine = federated_engine(repository, binding.engine.name)
        return cls(repository, binding.registration, opened, engine, binding.name_in_engine)

    @property
    def binder(self) -> Binder:
        return BINDERS.load(self.engine.kind.kind)

    @property
    def connector(self) -> str | None:
        return self.binder.connector(self.opened.provider.kind, self.catalog.table_format)

    def blueprint(self, properties: Mapping[str, str]) -> Blueprint:
        if self.connector is None:
            raise Unsupported(f"{self.engine.name} cannot be made to host this kind of catalog.")
        try:
            return self.binder.blueprint(self._wish(properties))
        except BadInput as error:
            raise error.under("input") from None

    def digest(self, properties: Mapping[str, str]) -> str:
        """It is stored, so a secret counts only by the version of its connection."""
        binding_request = self._wish(properties)
        plain = self.binder.blueprint(replace(binding_request, sends_secrets=False))
        version = self.catalog.connection.version if binding_request.sends_secrets else 0
        sent = [plain.connector, sorted(plain.properties.items()), version]
        return hashlib.sha256(orjson.dumps(sent)).hexdigest()

    async def connectors(self) -> dict[str, str | None]:
        """Of all the engine's catalogs. Never to be shown."""
        return dict(await self.in_time(self.engine.client.describe_catalogs(Service.IDENTITY)))

    async def failing(self) -> Collection[str]:
        """The catalogs that the engine could not load. Never to be shown."""
        if isinstance(client := self.engine.client, ListsFailingCatalogs):
            return await self.in_time(client.failing_catalogs())
        return ()

    async def create(self, blueprint: Blueprint) -> None:
        try:
            await self.in_time(self.binder.create(self.engine.client, self.name, blueprint))
        except BadInput as error:
            raise error.under("input") from None

    async def drop(self) -> None:
        await self.in_time(self.binder.drop(self.engine.client, self.name))

    async def verify(self) -> None:
        """Trino accepts a catalog whose endpoint is dead, and can answer a fault with no rows."""
        try:
            listed = await self.in_time(
                self.engine.client.list_schemas(Service.IDENTITY, self.name)
            )
        except DependencyUnavailable as error:
            cause = redact(for_operator(error), self.opened.settings)
            message = f"{self.engine.name} could not list the catalog's schemas. {cause}"
            raise DependencyUnavailable(self.engine.name, message) from None
        if not (source := self.repository.engines.added.readers.get(self.catalog.connection.name)):
            return
        own = await outcome_of(
            source.within(
                self._seconds, source.client.list_schemas(Service.IDENTITY, self.catalog.name)
            )
        )
        expected = (
            set(map(self.engine.kind.fold, own)) - SYSTEM_SCHEMAS if isinstance(own, list) else ()
        )
        if expected and not set(listed).intersection(expected):
            raise Conflict(
                f"{self.engine.name} lists none of the catalog's schemas under that name."
            )

    def drift(
        self, binding: Binding, connectors: Mapping[str, str | None], failing: Collection[str]
    ) -> list[BindingDrift]:
        is_managed = binding.mode is BindingMode.MANAGED
        found = {
            BindingDrift.UNFINISHED: not binding.is_ready,
            BindingDrift.MISSING: self.name not in connectors,
            BindingDrift.OTHER_CONNECTOR: connectors.get(self.name)
            not in (None, binding.connector),
            BindingDrift.OUTDATED: is_managed and binding.digest != self.digest(binding.properties),
            BindingDrift.FAILING: self.name in failing,
        }
        return [drift for drift, holds in found.items() if holds]

    async def in_time(self, question: Awaitable[T]) -> T:
        try:
            return await self.engine.within(self._seconds, question)
        except DependencyUnavailable as error:
            error.cause = redact(error.cause, self.opened.settings)
            raise

    @property
    def _seconds(self) -> float:
        return self.repository.opener.limits.binding_seconds

    def _wish(self, properties: Mapping[str, str]) -> BindingRequest:
        catalog, provider = self.catalog, self.opened.provider.kind
        siblings = {
            other.table_format: binding.name_in_engine
            for other in catalog.connection.catalogs
            for binding in other.bindings
            if other is not catalog and other.table_format
            if binding.is_ready and binding.engine.name == self.engine.name
        }
        what = (catalog.connection.name, provider, self.opened.settings, catalog.table_format)
        return BindingRequest(
            *what, siblings, properties, self.repository.opener.settings.send_secrets
        )
