"""What every change to connections goes through: who may, one transaction, and who must hear."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from sqlalchemy import select, update

from lakegraph.access.capabilities import require_installation_admin
from lakegraph.connections.inventory import Inventory
from lakegraph.connections.opening import Opened, Opener
from lakegraph.engines.routes import Engines
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.model.bindings import BindingMode
from lakegraph.model.caller import Caller
from lakegraph.model.connections import ConnectionProfile, Origin
from lakegraph.model.errors import BadInput, Conflict
from lakegraph.model.register import Place, Register, Registered
from lakegraph.model.workspace import AuditAction
from lakegraph.store.register import read_register, write_register
from lakegraph.store.snapshot import read_catalogs
from lakegraph.store.store import Store
from lakegraph.store.tables import catalogs, connections
from lakegraph.store.transaction import Revision, Transaction
from lakegraph.workspaces.audit import audit

T = TypeVar("T")

# A name becomes a catalog in SQL, and a part of an environment variable that `__` ends.
_NAME = re.compile(r"[a-z](?:_?[a-z0-9])*")
MAX_NAME_CHARACTERS = 63


def checked_name(name: str, at: str = "name") -> str:
    if len(name) > MAX_NAME_CHARACTERS or not _NAME.fullmatch(name):
        raise BadInput(
            f"A name is up to {MAX_NAME_CHARACTERS} lower-case letters and digits, beginning with "
            "a letter, with single underscores between them.",
            ["input", at],
        )
    return name


@dataclass
class Change:
    tx: Transaction
    caller: Caller
    # As it was when the change began.
    inventory: Inventory

    def log(self, action: AuditAction, before: Any, after: Any) -> None:
        audit(self.tx, self.caller, action, before, after)


@dataclass
class ConnectionRepository:
    store: Store
    engines: Engines
    entity_resolver: EntityResolver
    opener: Opener

    def authorize(self, caller: Caller) -> None:
        require_installation_admin(caller, self.opener.settings.workspace)

    async def inventory(self, caller: Caller) -> Inventory:
        self.authorize(caller)
        return await self.store.read(Inventory, self.engines.in_file)

    async def opened(self, inventory: Inventory, connection: ConnectionProfile) -> Opened:
        try:
            return await asyncio.to_thread(self.opener.stored, inventory.rows[connection.name])
        except BadInput as error:
            message = f"The connection {connection.name} must be updated first. {error.message}"
            raise Conflict(message) from None

    def require_undeclared(self, catalog: str) -> None:
        """Lineage that the config file gives to a metastore's catalog would go to its namesake."""
        if catalog in self.entity_resolver.naming.declared_catalogs:
            raise Conflict(f"{catalog} is, or was, the name of another catalog.")

    async def change(self, caller: Caller, step: Callable[[Change], object]) -> Inventory:
        """Answers the state that it left."""
        self.authorize(caller)

        def write(tx: Transaction) -> Inventory:
            step(Change(tx, caller, Inventory(tx.db, self.engines.in_file)))
            return self._publish(tx)

        inventory = await self.store.write(write)
        await self.store.catch_up()
        return inventory

    def _publish(self, tx: Transaction) -> Inventory:
        tx.advance(Revision.CONNECTIONS)
        changed = update(catalogs).where(catalogs.c.connection_id.is_not(None))
        tx.db.execute(changed.values(revision=tx.advance(Revision.SNAPSHOT)))
        inventory = Inventory(tx.db, self.engines.in_file)
        before, after = read_register(tx.db), _register(tx, inventory)
        write_register(tx, after)
        self.entity_resolver.follow_register(tx, before, after)
        return inventory


def _register(tx: Transaction, inventory: Inventory) -> Register:
    rows = tx.db.execute(select(connections.c.name, connections.c.places))
    places = {name: tuple(map(Place._make, its)) for name, its in rows}
    schemes = {catalog.name: catalog.scheme for catalog in read_catalogs(tx.db)}
    # A federated engine's own address comes before a catalog's name, and is no place of tables.
    hosts = {
        place.namespace: engine.name
        for engine in inventory.engines.values()
        if engine.is_federated and engine.origin is Origin.API
        for place in places.pop(engine.connection.name)
    }
    registered = [
        Registered(
            each.name,
            schemes[each.name],
            each.connection.name,
            places.get(each.connection.name, ()),
            tuple(
                (binding.engine.name, binding.name_in_engine)
                for binding in each.bindings
                if binding.is_ready and binding.mode is not BindingMode.NATIVE
            ),
        )
        for each in sorted(inventory.catalogs.values(), key=lambda each: each.row_id)
    ]
    return Register(registered, hosts)
