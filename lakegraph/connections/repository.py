"""The one way to change the topology: check who asks, write in one transaction, and publish."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from lakegraph.access.capabilities import require_installation_admin
from lakegraph.connectors.config import ConnectionConfig
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.model.caller import Caller
from lakegraph.model.connections import ConnectionProfile, Origin
from lakegraph.model.errors import BadInput, Conflict
from lakegraph.model.workspace import AuditAction
from lakegraph.store.audit import audit
from lakegraph.store.snapshot import mark_changed
from lakegraph.store.store import Store
from lakegraph.store.tables import catalogs
from lakegraph.store.transaction import Transaction
from lakegraph.topology.loader import ConnectionLoader
from lakegraph.topology.model import Topology
from lakegraph.topology.router import Router
from lakegraph.topology.stored import begin_topology_change, publish_topology


@dataclass
class Change:
    """An admin's change to the topology, while its transaction is open."""

    tx: Transaction
    caller: Caller
    # As it was when the change began.
    topology: Topology

    def log(self, action: AuditAction, before: Any, after: Any) -> None:
        audit(self.tx, self.caller, action, before, after)


@dataclass
class ConnectionRepository:
    """Reads and changes the topology for the installation's admins."""

    store: Store
    router: Router
    entity_resolver: EntityResolver

    @property
    def loader(self) -> ConnectionLoader:
        return self.router.loader

    def authorize(self, caller: Caller) -> None:
        require_installation_admin(caller, self.loader.settings.workspace)

    async def topology(self, caller: Caller) -> Topology:
        self.authorize(caller)
        return await self.store.read(self.router.reader.read)

    async def config(self, connection: ConnectionProfile) -> ConnectionConfig:
        """Load a connection's configuration. Raises `Conflict` if it is no longer valid."""
        if connection.is_declared:
            return self.router.declared[connection.name].config
        if connection.origin is Origin.CONFIG_FILE:
            raise Conflict(f"The connection {connection.name} has left the config file.")
        try:
            return await asyncio.to_thread(self.loader.from_store, connection)
        except BadInput as error:
            message = f"The connection {connection.name} must be updated first. {error.message}"
            raise Conflict(message) from None

    def require_undeclared(self, catalog: str) -> None:
        """Refuse the name of a declared metastore's catalog, whose lineage it would take."""
        if catalog in self.entity_resolver.name_resolver.declared.siblings:
            raise Conflict(f"{catalog} is, or was, the name of another catalog.")

    async def change(self, caller: Caller, step: Callable[[Change], object]) -> Topology:
        """Run an admin's change, and return the topology that results."""
        self.authorize(caller)
        after = await self.store.write(self.write, lambda tx, it: step(Change(tx, caller, it)))
        await self.store.catch_up()
        return after

    def write(self, tx: Transaction, step: Callable[[Transaction, Topology], object]) -> Topology:
        """Run `step`, and then update all that depends on the topology."""
        before = self.router.reader.read(tx.db)
        begin_topology_change(tx)
        step(tx, before)
        mark_changed(tx, catalogs, catalogs.c.connection_id.is_not(None))
        publish_topology(tx)
        after = self.router.reader.read(tx.db)
        self.entity_resolver.follow_topology(tx, before, after)
        return after


def added_connection(topology: Topology, name: str, at: str) -> ConnectionProfile:
    """Find a connection that was added over the API, to change it or to build on it."""
    found = topology.connection(name, at)
    if found.origin is Origin.CONFIG_FILE:
        raise Conflict(f"{name} is in the config file, and cannot be changed from here.")
    return found
