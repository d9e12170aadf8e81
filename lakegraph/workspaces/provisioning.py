"""Stores the users and groups that an identity provider sends."""

from collections.abc import Callable
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from lakegraph.access.capabilities import require_role
from lakegraph.model.annotations import OwnerKind
from lakegraph.model.caller import Caller, Role
from lakegraph.model.errors import BadInput, Conflict, NotFound
from lakegraph.model.text import is_storable, label
from lakegraph.store.column_types import among
from lakegraph.store.store import Store
from lakegraph.store.tables import provisioned_people
from lakegraph.store.transaction import Transaction

_P = provisioned_people.c


class Provisioned(NamedTuple):
    """A user or a group, with the SCIM resource that describes it."""

    name: str
    is_active: bool
    resource: dict[str, Any]


class ProvisioningService:
    """Stores what an identity provider sends. It gives nobody a role, a group or any access."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def authorize(self, caller: Caller) -> None:
        require_role(caller, Role.PROVISIONER)

    async def get(self, caller: Caller, kind: OwnerKind, id_: str) -> Any:
        return (await self._store.read(_read_row, self._of(caller, kind), id_)).resource

    async def page(
        self, caller: Caller, kind: OwnerKind, name: str | None, start: int, count: int | None
    ) -> tuple[int, list[Any]]:
        """Return how many resources there are, or have this name, and some of them."""
        where = self._of(caller, kind) & _P.resource_id.is_not(None)
        if name is not None:
            where &= among(_P.folded_name, [name.casefold()] if is_storable(name) else [])

        def read(db: Connection) -> tuple[int, list[Any]]:
            total = db.scalar(select(func.count()).where(where)) or 0
            query = select(_P.resource).where(where).order_by(_P.id)
            return total, list(db.scalars(query.offset(min(start, total)).limit(count)))

        return await self._store.read(read)

    async def save(
        self, caller: Caller, kind: OwnerKind, id_: str | None, edit: Callable[[Any], Provisioned]
    ) -> Any:
        """Store what `edit` makes of a resource, or of None for a new one, and return that."""
        ours = self._of(caller, kind)

        def write(tx: Transaction) -> Any:
            before = None if id_ is None else _read_row(tx.db, ours, id_)
            name, is_active, resource = edit(before and before.resource)
            if not is_storable(name):
                raise BadInput("A name cannot hold a null character, or half of a surrogate pair.")
            folded = label(name, ["name"]).casefold()
            holder = tx.db.scalar(select(_P.resource_id).where(ours, _P.folded_name == folded))
            if holder not in (None, id_):
                raise Conflict(f"Another {kind.lower()} has that name.")
            if before and before.folded_name != folded:
                _retire(tx, before.id)
            key = {"workspace": caller.workspace, "kind": kind, "folded_name": folded}
            values = {"is_active": is_active, "resource_id": resource["id"], "resource": resource}
            tx.upsert(provisioned_people, key, values)
            return resource

        return await self._store.write(write)

    async def delete(self, caller: Caller, kind: OwnerKind, id_: str) -> None:
        ours = self._of(caller, kind)
        await self._store.write(lambda tx: _retire(tx, _read_row(tx.db, ours, id_).id))

    def _of(self, caller: Caller, kind: OwnerKind) -> ColumnElement[bool]:
        self.authorize(caller)
        return (_P.workspace == caller.workspace) & (_P.kind == kind)


def _read_row(db: Connection, where: ColumnElement[bool], id_: str) -> Any:
    query = select(provisioned_people).where(where, _P.resource_id == id_)
    if is_storable(id_) and (row := db.execute(query).first()):
        return row
    raise NotFound("Nothing has that id.")


def _retire(tx: Transaction, row_id: int) -> None:
    gone = {"is_active": False, "resource_id": None, "resource": None}
    tx.update(provisioned_people, {row_id: gone})
