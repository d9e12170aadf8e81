"""Stops people who post lineage from using it to guess hidden tables.

A posted name joins a table's node only if it is that table's. The shape of the hidden part of the
graph would show whether it did. So a caller who has posted lineage, and has something hidden from
them, is shown only the entities that they see, and no restricted node.
"""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial

from sqlalchemy import Connection, select

from lakegraph.access.reserved import ReservedSchemas
from lakegraph.access.tree import Tree
from lakegraph.access.visibility import VisibilityResolver
from lakegraph.access.visibility_cache import Visibility
from lakegraph.model.caller import Caller, Role
from lakegraph.model.errors import LakegraphError, outcome_of, split_errors
from lakegraph.model.idset import IdSet
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.store import Store
from lakegraph.store.tables import posters
from lakegraph.store.transaction import Revision, Transaction
from lakegraph.store.tree_queries import TABLE_IDS


def record_poster(tx: Transaction, caller: Caller) -> None:
    """Record that the caller has posted lineage."""
    if not tx.db.scalar(select(posters.c.id).filter_by(person=caller.person)):
        tx.insert(posters, [{"person": caller.person}])


async def is_poster(store: Store, caller: Caller) -> bool:
    return caller.person in (await store.cached(_POSTERS, [None]))[None]


@dataclass(eq=False)
class PosterConfinement:
    """Finds the callers who are shown no restricted nodes."""

    _store: Store
    _visibility: VisibilityResolver
    _tree: Tree
    _reserved: ReservedSchemas
    _restricted_platforms: Mapping[str, Collection[str]]

    async def may_have_posted(self, caller: Caller) -> bool:
        """Tell whether the caller may have posted lineage.

        The `ingester` role is enough, since an older release did not record who posted.
        """
        return Role.INGESTER in caller.roles or await is_poster(self._store, caller)

    async def applies_to(self, caller: Caller) -> bool:
        if not await self.may_have_posted(caller):
            return False
        if any(
            set(caller.roles).isdisjoint(roles) for roles in self._restricted_platforms.values()
        ):
            return True
        find_hidden = partial(self._hidden_schemas, caller)
        hidden = await outcome_of(self._visibility.combined(caller, "hidden", find_hidden))
        return isinstance(hidden, LakegraphError) or bool(hidden.ids)

    async def _hidden_schemas(self, caller: Caller) -> Visibility:
        """Find the schemas that have a table which is hidden from the caller."""
        began = time.monotonic()
        by_catalog = await self._tree.schemas(caller, await self._tree.catalogs(caller))
        listed = [schema for group in split_errors(by_catalog)[0].values() for schema in group]
        seen = await self._tree.table_ids(caller, [s for s in listed if not s.is_system])
        seen_by_id = {schema.row_id: ids for schema, ids in seen.items() if isinstance(ids, IdSet)}
        revision = self._store.revision(Revision.SNAPSHOT)
        schemas = (await self._tree.containers()).by_id
        is_reserved = self._reserved.is_reserved
        ordinary = [id_ for id_, s in schemas.items() if not is_reserved(s.catalog.name, s.name)]
        hidden = [
            id_
            for id_, tables in (await self._store.cached(TABLE_IDS, ordinary)).items()
            if not tables.ids.bitmap <= seen_by_id.get(id_, IdSet.of([])).bitmap
        ]
        return Visibility(IdSet.of(hidden), revision, asked_at=began)


def _read_posters(db: Connection, _: Collection[None]) -> dict[None, set[str]]:
    return {None: set(db.scalars(select(posters.c.person)))}


_POSTERS = CachedQuery(Revision.SOURCES, _read_posters, lambda people: 200 + 150 * len(people))
