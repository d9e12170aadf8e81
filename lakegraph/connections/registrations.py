"""The services through which admins add engines, register catalogs and set their grants."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from lakegraph.connections.repository import Change, ConnectionRepository, added_connection
from lakegraph.connections.rows import (
    bind_natively,
    grant_if_first,
    register_catalog,
    unregister_catalog,
)
from lakegraph.connectors.config import ConnectionConfig
from lakegraph.connectors.contract import Connector
from lakegraph.model.caller import Caller
from lakegraph.model.connections import (
    CatalogRegistration,
    ConnectionProfile,
    EngineRecord,
    ProviderRole,
)
from lakegraph.model.entities import BindingMode, TableFormat
from lakegraph.model.errors import BadInput, Conflict, Unsupported
from lakegraph.model.grants import Grant
from lakegraph.model.workspace import AuditAction
from lakegraph.runtime.plugins import validate_settings
from lakegraph.store.tables import bindings, catalogs, engines
from lakegraph.topology.loader import checked_name


class EngineService:
    def __init__(self, repository: ConnectionRepository) -> None:
        self._repository = repository

    async def listed(self, caller: Caller) -> list[EngineRecord]:
        return list((await self._repository.topology(caller)).engines.values())

    async def create(self, caller: Caller, name: str, connection: str) -> EngineRecord:
        """Make a connection an engine. A direct one comes with its catalogs, bound natively."""
        topology = await self._repository.topology(caller)
        checked_name(name)
        config = await self._repository.config(added_connection(topology, connection, "connection"))
        connector = config.connector
        if connector.role is ProviderRole.REACHABILITY:
            raise Unsupported(f"{connector.title} is served only through a federated engine.")

        def write(change: Change) -> None:
            owner = added_connection(change.topology, connection, "connection")
            if owner.engine:
                raise Conflict(f"The connection has the engine {owner.engine.name} already.")
            if name in change.topology.names_taken - {connection}:
                raise Conflict(f"{name} is, or was, the name of a connection or engine.")
            change.tx.insert(engines, [{"name": name, "connection_id": owner.row_id}])
            change.log(AuditAction.ENGINE_CHANGED, None, {"name": name, "connection": connection})
            if not (connector.is_engine or owner.catalogs or connector.table_formats):
                register_and_log(self._repository, change, name, owner, config, None)
            serve_directly(self._repository, change, connection, connector)

        return (await self._repository.change(caller, write)).engines[name]

    async def delete(self, caller: Caller, name: str) -> None:
        def write(change: Change) -> None:
            engine = change.topology.engine(name, "name")
            owner = added_connection(change.topology, engine.connection.name, "name")
            if engine.is_federated and owner.catalogs:
                raise Conflict(f"It is in use by the catalog {owner.catalogs[0].name}.")
            for binding in engine.bindings:
                catalog = binding.registration.name
                if binding.mode is not BindingMode.NATIVE:
                    raise Conflict(f"The catalog {catalog} is bound to it.")
                if binding.workspaces:
                    raise Conflict(f"It is the target of {binding.workspaces[0]} for {catalog}.")
            change.tx.delete(bindings, (binding.row_id for binding in engine.bindings))
            change.tx.delete(engines, [engine.row_id])
            change.log(AuditAction.ENGINE_CHANGED, {"name": name, "connection": owner.name}, None)

        await self._repository.change(caller, write)

    async def unbound_catalogs(self, caller: Caller, engine: EngineRecord) -> list[str]:
        self._repository.authorize(caller)
        live = self._repository.router.engines.get(engine.name)
        if not (live and engine.is_federated and live.is_granted_to(caller.workspace)):
            return []
        seconds = self._repository.loader.limits.engine_seconds
        listed = live.served(await live.within(seconds, live.client.list_catalogs(caller)))
        return sorted(set(listed) - {binding.name_in_engine for binding in engine.bindings})


class RegistrationService:
    def __init__(self, repository: ConnectionRepository) -> None:
        self._repository = repository

    async def listed(self, caller: Caller) -> list[CatalogRegistration]:
        return list((await self._repository.topology(caller)).catalogs.values())

    async def create(
        self, caller: Caller, name: str, connection: str, table_format: TableFormat | None
    ) -> CatalogRegistration:
        topology = await self._repository.topology(caller)
        checked_name(name)
        config = await self._repository.config(added_connection(topology, connection, "connection"))
        connector = config.connector
        if table_format not in ([*connector.table_formats] or (None,)):
            wanted = " or ".join(connector.table_formats) or "left out"
            raise BadInput(f"For this kind, it must be {wanted}.", ["input", "tableFormat"])

        def write(change: Change) -> None:
            owner = added_connection(change.topology, connection, "connection")
            if connector.is_engine and not owner.engine:
                raise Conflict("Make the connection an engine first.")
            for other in () if connector.is_engine else owner.catalogs:
                if other.table_format == table_format:
                    raise Conflict(f"The catalog {other.name} has those tables already.")
            register_and_log(self._repository, change, name, owner, config, table_format)
            serve_directly(self._repository, change, connection, connector)

        return (await self._repository.change(caller, write)).catalogs[name]

    async def delete(self, caller: Caller, name: str) -> None:
        def write(change: Change) -> None:
            catalog = _changeable(change.topology.catalog(name, "name"))
            unregister_catalog(change.tx, self._repository.entity_resolver, catalog)
            before = {"name": name, "connection": catalog.connection.name}
            change.log(AuditAction.CATALOG_CHANGED, before, None)

        await self._repository.change(caller, write)

    async def takes_grants(self, caller: Caller, catalog: CatalogRegistration) -> bool:
        self._repository.authorize(caller)
        return (await self._repository.config(catalog.connection)).takes_grants

    async def set_grants(
        self,
        caller: Caller,
        name: str,
        given: Sequence[Mapping[str, object]],
        expected: Sequence[Mapping[str, object]] | None,
    ) -> CatalogRegistration:
        catalog = _changeable((await self._repository.topology(caller)).catalog(name))
        config = await self._repository.config(catalog.connection)
        if given and not config.takes_grants:
            raise Unsupported("Its engine's own rules decide who sees this catalog.")
        self._repository.loader.limits.check("catalog_grants", len(given), "The number of grants")
        grants = []
        for index, values in enumerate(given):
            try:
                grants.append(validate_settings(Grant, values, Path()))
            except BadInput as error:
                raise BadInput(f"A grant {error.message}", ["input", "grants", index]) from None

        def write(change: Change) -> None:
            catalog = change.topology.catalog(name)
            before = [grant.model_dump(mode="json") for grant in catalog.grants]
            if expected not in (None, before):
                raise Conflict("The grants have been changed since you read them.")
            after = [grant.model_dump(mode="json") for grant in grants]
            change.tx.update(catalogs, {catalog.row_id: {"grants": after}})
            logged = ({"name": name, "grants": each} for each in (before, after))
            change.log(AuditAction.CATALOG_CHANGED, *logged)

        return (await self._repository.change(caller, write)).catalogs[name]


def register_and_log(
    repository: ConnectionRepository,
    change: Change,
    name: str,
    connection: ConnectionProfile,
    config: ConnectionConfig,
    table_format: TableFormat | None,
) -> None:
    repository.require_undeclared(name)
    register_catalog(change.tx, name, connection, config.scheme, table_format)
    logged = {"name": name, "connection": connection.name, "tableFormat": table_format}
    change.log(AuditAction.CATALOG_CHANGED, None, logged)


def serve_directly(
    repository: ConnectionRepository, change: Change, connection: str, connector: Connector
) -> None:
    """Bind a connection's catalogs to its direct engine, if it has one by now."""
    owner = repository.router.reader.read(change.tx.db).connections[connection]
    if owner.engine and not connector.is_engine:
        for catalog_id, binding_id in bind_natively(change.tx, owner, connector):
            grant_if_first(change, catalog_id, binding_id)


def _changeable(catalog: CatalogRegistration) -> CatalogRegistration:
    if catalog.connection.is_declared:
        raise Conflict(f"{catalog.name} is in the config file, and cannot be changed from here.")
    return catalog
