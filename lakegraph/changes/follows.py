"""Keeps what each user follows. Nobody else reads it, and it is not logged."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, select

from lakegraph.access.access import Access
from lakegraph.access.partial import PartialList
from lakegraph.annotations.targets import stored_name
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Column, Entity
from lakegraph.model.errors import Unsupported, unwrap
from lakegraph.model.limits import Limits
from lakegraph.model.paging import Count, CountedPage, Order, PageRequest
from lakegraph.model.urn import Ref
from lakegraph.store.change_log import read_last_id
from lakegraph.store.store import Store
from lakegraph.store.tables import entities, entity_names, follows
from lakegraph.store.transaction import Transaction

_BY_URN: Order[Entity] = Order("followed entities", lambda entity: (entity.urn,), (str,))
_FOLLOWS = (
    select(follows.c.id, follows.c.since_id, entities.c.urn)
    .join_from(follows, entity_names, entity_names.c.name_id == follows.c.name_id)
    .join(entities)
)


class FollowService:
    def __init__(
        self, store: Store, access: Access, entity_resolver: EntityResolver, limits: Limits
    ) -> None:
        self._store = store
        self._access = access
        self._entity_resolver = entity_resolver
        self._limits = limits

    async def page(self, caller: Caller, request: PageRequest) -> CountedPage[Entity]:
        """List what the caller follows and still sees."""
        urns = {row.urn for row in await self._store.read(read_follows, caller)}
        partial_list = PartialList(self._access, caller)
        outcomes = await self._access.lookup.by_urns(caller, urns, recheck=False)
        found = await partial_list.drop_undecided(outcomes)
        seen = {entity.urn: entity for entity in found.values() if entity}.values()
        partial_list.raise_if_unavailable(seen)

        async def count() -> Count:
            return Count(len(seen), partial_list.warnings)

        page = _BY_URN.slice(seen, request, self._limits)
        return CountedPage.counting(page, partial_list.warnings, count)

    async def are_followed(self, caller: Caller, subjects: Sequence[Entity]) -> list[bool]:
        urns = {row.urn for row in await self._store.read(read_follows, caller)}
        return [each.urn in urns for each in subjects]

    async def change(self, caller: Caller, ref: Ref, *, is_followed: bool) -> Entity:
        found = await self._access.lookup.require(caller, ref)
        await self._access.lookup.refuse_reserved(caller, Ref(urn=found.urn))
        if isinstance(found, Column):
            raise Unsupported("Follow the column's dataset, which includes its columns.")
        entity = unwrap((await self._access.resolve_foreign(caller, [found]))[0])
        if entity is None:
            raise Unsupported("This catalog lists the name, and cannot read it.")

        def write(tx: Transaction) -> None:
            stored = read_follows(tx.db, caller)
            ids = [row.id for row in stored if row.urn == entity.urn]
            if not is_followed:
                tx.delete(follows, ids)
            elif not ids:
                self._limits.check("follows", len(stored) + 1, "The number of followed entities")
                name_id = stored_name(tx, self._entity_resolver, caller.workspace, entity)
                key = {"person": caller.person, "name_id": name_id}
                tx.upsert(follows, key, {"since_id": read_last_id(tx.db)})

        await self._store.write(write)
        return entity


def read_follows(db: Connection, caller: Caller) -> Sequence[Any]:
    return db.execute(_FOLLOWS.where(follows.c.person == caller.person)).all()
