"""An admin's engines. A direct one comes with its connection's catalogs, bound natively."""

from lakegraph.connections.repository import Change, ConnectionRepository, checked_name
from lakegraph.connections.rows import bind_natively, register_catalog
from lakegraph.model.bindings import BindingMode
from lakegraph.model.caller import Caller
from lakegraph.model.connections import Engine, ProviderRole
from lakegraph.model.errors import Conflict, Unsupported
from lakegraph.model.workspace import AuditAction
from lakegraph.store.tables import bindings, engines


class EngineService:
    def __init__(self, repository: ConnectionRepository) -> None:
        self._repository = repository

    async def listed(self, caller: Caller) -> list[Engine]:
        return list((await self._repository.inventory(caller)).engines.values())

    async def create(self, caller: Caller, name: str, connection: str) -> Engine:
        inventory = await self._repository.inventory(caller)
        checked_name(name)
        opened = await self._repository.opened(
            inventory, inventory.connection(connection, "connection")
        )
        provider = opened.provider
        if provider.role is ProviderRole.REACHABILITY:
            raise Unsupported(f"{provider.title} is served only through a federated engine.")

        def write(change: Change) -> None:
            owner = change.inventory.connection(connection, "connection")
            if owner.engine:
                raise Conflict(f"The connection has the engine {owner.engine.name} already.")
            if name in change.inventory.names_taken - {connection}:
                raise Conflict(f"{name} is, or was, the name of a connection or engine.")
            row = {"name": name, "connection_id": owner.row_id}
            (engine_id,) = change.tx.insert_for_ids(engines, [row])
            change.log(AuditAction.ENGINE_CHANGED, None, {"name": name, "connection": connection})
            if provider.role is ProviderRole.FEDERATED:
                return
            served = [(catalog.row_id, catalog.name) for catalog in owner.catalogs]
            if not served and not provider.table_formats:
                self._repository.require_undeclared(name)
                served = [(register_catalog(change, name, owner, opened.platform, None), name)]
            for catalog in served:
                bind_natively(change, catalog, engine_id, provider.kind, provider.role)

        return (await self._repository.change(caller, write)).engines[name]

    async def delete(self, caller: Caller, name: str) -> None:
        def write(change: Change) -> None:
            engine = change.inventory.engine(name, "name")
            owner = change.inventory.connection(engine.connection.name, "name")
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

    async def unbound_catalogs(self, caller: Caller, engine: Engine) -> list[str]:
        self._repository.authorize(caller)
        live = self._repository.engines.get(engine.name)
        if not (live and engine.is_federated and live.is_granted_to(caller.workspace)):
            return []
        seconds = self._repository.opener.limits.engine_seconds
        listed = live.served(await live.within(seconds, live.client.list_catalogs(caller)))
        return sorted(set(listed) - {binding.name_in_engine for binding in engine.bindings})
