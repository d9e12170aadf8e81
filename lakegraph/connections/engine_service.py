"""The service through which admins add and delete engines."""

from lakegraph.connections.registrations import register_and_log, serve_directly
from lakegraph.connections.repository import Change, ConnectionRepository, added_connection
from lakegraph.model.bindings import BindingMode
from lakegraph.model.caller import Caller
from lakegraph.model.connections import EngineRecord, ProviderRole
from lakegraph.model.errors import Conflict, Unsupported
from lakegraph.model.workspace import AuditAction
from lakegraph.store.tables import bindings, engines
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
