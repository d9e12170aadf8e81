"""One catalog in one federated engine: what the engine is sent, and what it reports."""

import hashlib
from collections.abc import Awaitable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypeVar

import orjson

from lakegraph.connections.repository import Change, ConnectionRepository
from lakegraph.connectors.config import ConnectionConfig, secrets_in
from lakegraph.connectors.engine import Service
from lakegraph.connectors.hosting import BindingRequest, CatalogDefinition, HostsCatalogs
from lakegraph.model.connections import BindingDrift, BindingRecord, CatalogRegistration
from lakegraph.model.entities import SYSTEM_SCHEMAS, BindingMode
from lakegraph.model.errors import (
    Conflict,
    DependencyUnavailable,
    Unsupported,
    for_operator,
    input_at,
    outcome_of,
)
from lakegraph.store.tables import bindings
from lakegraph.topology.engines import ConfiguredEngine

T = TypeVar("T")


def federated_engine(
    repository: ConnectionRepository, name: str
) -> tuple[ConfiguredEngine, HostsCatalogs]:
    if not (engine := repository.router.engines.get(name)):
        raise Conflict(f"The engine {name} has left the config file.")
    if not isinstance(engine.client, HostsCatalogs):
        raise Unsupported(f"The engine {name} hosts no other connection's catalogs.")
    return engine, engine.client


class EngineState(NamedTuple):
    """What an engine tells the service identity of all its catalogs. It is never shown."""

    connectors: Mapping[str, str | None]
    failing: Collection[str]
    version: int | None


@dataclass(frozen=True)
class HostedCatalog:
    """A registered catalog, with the engine that hosts it or is about to."""

    repository: ConnectionRepository
    catalog: CatalogRegistration
    config: ConnectionConfig
    engine: ConfiguredEngine
    binder: HostsCatalogs
    # The engine's name for the catalog.
    name: str
    # Set by `with_version`.
    engine_version: int | None = None

    @classmethod
    async def of(cls, repository: ConnectionRepository, binding: BindingRecord) -> Self:
        config = await repository.config(binding.registration.connection)
        engine = federated_engine(repository, binding.engine.name)
        return cls(repository, binding.registration, config, *engine, binding.name_in_engine)

    @property
    def connector(self) -> str | None:
        """The engine's connector for this catalog, if there is one."""
        template = self.config.connector.trino
        return template.connectors.get(self.catalog.table_format) if template else None

    async def with_version(self, properties: Mapping[str, str]) -> Self:
        """Check an admin's properties, and then ask the engine for its release."""
        self.definition(properties)
        return replace(self, engine_version=await self.in_time(self.binder.version()))

    def definition(self, properties: Mapping[str, str]) -> CatalogDefinition:
        with input_at("input"):
            return self.binder.define_catalog(self._request(properties))

    def digest(self, properties: Mapping[str, str]) -> str:
        """Hash what the engine is sent, so that a later change shows as drift."""
        request = self._request(properties)
        plain = self.binder.define_catalog(replace(request, sends_secrets=False))
        secrets = self._secrets_version() if request.sends_secrets else 0
        sent = [plain.connector, sorted(plain.properties.items()), secrets]
        return hashlib.sha256(orjson.dumps(sent)).hexdigest()

    def insert_binding(self, change: Change, state: Mapping[str, object]) -> int:
        row = {
            "catalog_id": change.topology.catalog(self.catalog.name).row_id,
            "engine_id": change.topology.engine(self.engine.name).row_id,
            "name_in_engine": self.name,
            "reads_rows": True,
        }
        return change.tx.insert_for_ids(bindings, [{**row, **state}])[0]

    async def connectors(self) -> dict[str, str | None]:
        """Map all the engine's catalogs to their connectors. This is never to be shown."""
        return dict(await self.in_time(self.engine.client.describe_catalogs(Service.IDENTITY)))

    async def engine_state(self) -> EngineState:
        connectors = await self.connectors()
        failing = await self.in_time(self.binder.failing_catalogs())
        return EngineState(connectors, failing, await self.in_time(self.binder.version()))

    async def create(self, definition: CatalogDefinition) -> None:
        with input_at("input"):
            await self.in_time(self.binder.create_catalog(self.name, definition))

    async def verify_created(self, definition: CatalogDefinition) -> None:
        """Check that a catalog which the gateway created lists its schemas and reads its files."""
        await self.verify()
        with input_at("input"):
            await self.in_time(self.binder.check_storage(self.name, definition))

    async def drop(self) -> None:
        await self.in_time(self.binder.drop_catalog(self.name))

    async def verify(self) -> None:
        """Check that the engine lists the catalog's schemas.

        Trino accepts a catalog whose endpoint is dead, and can answer a fault with no rows.
        """
        engine = self.engine
        try:
            listed = await self.in_time(engine.client.list_schemas(Service.IDENTITY, self.name))
        except DependencyUnavailable as error:
            cause = self.config.redact(for_operator(error))
            message = f"{engine.name} could not list the catalog's schemas. {cause}"
            raise DependencyUnavailable(engine.name, message) from None
        source = self.repository.router.connections.get(self.catalog.connection.name)
        if not (source and source.connector.reads_metadata):
            return
        listing = source.client.list_schemas(Service.IDENTITY, self.catalog.name)
        if not isinstance(names := await outcome_of(source.within(self._seconds, listing)), list):
            return
        expected = set(map(engine.connector.fold, names)) - SYSTEM_SCHEMAS
        if expected and expected.isdisjoint(listed):
            raise Conflict(f"{engine.name} lists none of the catalog's schemas under that name.")

    def drift(self, binding: BindingRecord, state: EngineState) -> list[BindingDrift]:
        is_managed = binding.mode is BindingMode.MANAGED
        current = replace(self, engine_version=state.version)
        is_outdated = is_managed and binding.digest != current.digest(binding.properties)
        connector = state.connectors.get(self.name)
        found = {
            BindingDrift.UNFINISHED: not binding.is_ready,
            BindingDrift.MISSING: self.name not in state.connectors,
            BindingDrift.OTHER_CONNECTOR: connector not in (None, binding.connector),
            BindingDrift.OUTDATED: is_outdated,
            BindingDrift.FAILING: self.name in state.failing,
        }
        return [drift for drift, holds in found.items() if holds]

    async def in_time(self, question: Awaitable[T]) -> T:
        try:
            return await self.engine.within(self._seconds, question)
        except DependencyUnavailable as error:
            error.cause = self.config.redact(error.cause)
            raise

    @property
    def _seconds(self) -> float:
        return self.repository.loader.limits.binding_seconds

    def _secrets_version(self) -> int | str:
        """Stand for the connection's secrets in a digest, which is stored and could be cracked."""
        connection = self.catalog.connection
        if not connection.is_declared:
            return connection.version
        # The config file has no version to go by, so this is a slow hash, as for a password.
        secrets, salt = orjson.dumps([*secrets_in(self.config.settings)]), str(connection.addresses)
        return hashlib.scrypt(secrets, salt=salt.encode(), n=2**14, r=8, p=1).hex()

    def _request(self, properties: Mapping[str, str]) -> BindingRequest:
        catalog, template = self.catalog, self.config.connector.trino
        if not (template and self.connector):
            raise Unsupported(f"{self.engine.name} cannot be made to host this kind of catalog.")
        siblings = {
            other.table_format: name
            for other in catalog.connection.catalogs
            if other is not catalog and other.table_format
            if (name := other.bound_as.get(self.engine.name))
        }
        what = (catalog.connection.name, template, self.config.settings, catalog.table_format)
        sends_secrets = self.repository.loader.settings.send_secrets
        return BindingRequest(*what, siblings, properties, sends_secrets, self.engine_version)
