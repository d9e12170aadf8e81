"""Finds objects in the tree by name. A hidden object is None, exactly like a missing one."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import TypeAlias

from lakegraph.access.reserved import ReservedSchemas
from lakegraph.access.tree import Tree
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Catalog, Column, Entity, Schema, Table
from lakegraph.model.errors import Forbidden, LakegraphError, Outcome, split_errors
from lakegraph.model.naming import pick
from lakegraph.model.paths import TablePath, folded_path
from lakegraph.store.column_types import among
from lakegraph.store.snapshot import StoredListing, read_listings
from lakegraph.store.store import Store
from lakegraph.store.tables import relations

# A lookup that finds nothing asks the engine again, so that what was created a moment ago is
# served. This limits how often.
RECHECK_AFTER_SECONDS = 2

# An object and the name of a child. The root of the tree is None.
ChildName: TypeAlias = tuple[Entity | None, str]
# Where to start, and the names to follow from there.
NamePath: TypeAlias = tuple[Entity | None, tuple[str, ...]]
# The result of a lookup: the entity, None if it is hidden or missing, or an error.
Found: TypeAlias = Outcome[Entity | None]


class PathFinder:
    """Follows names from the root of the tree, or from an entity, to what they lead to."""

    def __init__(self, store: Store, tree: Tree, reserved: ReservedSchemas) -> None:
        self._store = store
        self._tree = tree
        self._reserved = reserved

    async def find(
        self, caller: Caller, paths: Sequence[NamePath], *, recheck: bool
    ) -> list[Found]:
        """Follow all the paths a level at a time, so that each level is listed in bulk."""
        reached: list[Found] = [start for start, _ in paths]
        for depth in range(max((len(names) for _, names in paths), default=0)):
            wanted: dict[int, ChildName] = {
                index: (at, names[depth])
                for index, (at, (_, names)) in enumerate(zip(reached, paths, strict=True))
                if depth < len(names) and not isinstance(at, LakegraphError) and (at or not depth)
            }
            found = await self._children(caller, set(wanted.values()), math.inf)
            if recheck and (missed := {key for key, child in found.items() if child is None}):
                # The first listing has not expired, so it is kept if the engine fails now.
                rechecked = await self._children(caller, missed, RECHECK_AFTER_SECONDS)
                found |= split_errors(rechecked)[0]
            for index, child_name in wanted.items():
                reached[index] = found[child_name]
        return reached

    async def find_tables(
        self, caller: Caller, homes: Collection[TablePath], *, recheck: bool = False
    ) -> dict[TablePath, Outcome[Table | None]]:
        """Find the table at each path or, failing that, the same dataset in another catalog."""
        found = await self._tables_at(caller, list(homes), recheck=recheck)
        missing = [home for home, table in found.items() if table is None]
        home_of = {
            listing.path: home
            for home, listings in (await self.stored_listings(missing)).items()
            for listing in listings
            if not listing.is_foreign and listing.path != home
        }
        for path, table in (await self._tables_at(caller, list(home_of), recheck=False)).items():
            if not isinstance(found[home_of[path]], Table):
                found[home_of[path]] = table or found[home_of[path]]
        return found

    async def stored_listings(
        self, homes: Sequence[TablePath]
    ) -> Mapping[TablePath, list[StoredListing]]:
        """Read where the snapshot lists each dataset, hidden or not. Never show this."""
        if not homes:
            return {}
        keys = among(relations.c.table_key, {folded_path(home[1:]) for home in homes})
        listings = [it for it in await self._store.read(read_listings, keys) if not it.is_removed]
        by_home = grouped(listings, lambda it: it.path._replace(catalog=it.home or it.path.catalog))
        return {home: by_home.get(home, []) for home in homes}

    async def _tables_at(
        self, caller: Caller, paths: Sequence[TablePath], *, recheck: bool
    ) -> dict[TablePath, Outcome[Table | None]]:
        found = await self.find(caller, [(None, path) for path in paths], recheck=recheck)
        return {
            path: each if isinstance(each, Table | LakegraphError) else None
            for path, each in zip(paths, found, strict=True)
        }

    async def _children(
        self, caller: Caller, wanted: Collection[ChildName], max_age: float
    ) -> dict[ChildName, Found]:
        tree, is_internal = self._tree, self._reserved.is_internal
        found: dict[ChildName, Outcome[Sequence[Entity]]] = {}
        if names := [name for parent, name in wanted if parent is None]:
            found.update(await self._catalogs(caller, names, max_age))
        if in_catalogs := [(c, name) for c, name in wanted if isinstance(c, Catalog)]:
            served = [(c, name) for c, name in in_catalogs if not is_internal(c.name, name)]
            found.update((await tree.schemas_named(caller, served, max_age)).items())
        if in_schemas := [(s, name) for s, name in wanted if isinstance(s, Schema)]:
            found.update((await tree.tables_named(caller, in_schemas, max_age)).items())
        if in_tables := [(t, name) for t, name in wanted if isinstance(t, Table)]:
            columns = await tree.columns(caller, {table for table, _ in in_tables}, max_age)
            found.update(((table, name), columns[table]) for table, name in in_tables)
        found.update(((c, name), c.fields) for c, name in wanted if isinstance(c, Column))
        return {key: pick_child(found.get(key, ()), *key) for key in wanted}

    async def _catalogs(
        self, caller: Caller, names: Sequence[str], max_age: float
    ) -> Mapping[ChildName, Outcome[Sequence[Entity]]]:
        # The engines that hold these catalogs are asked first. For a name that they do not list,
        # all are, so that a hidden catalog and a missing one fail alike in an outage.
        for named in (names, ()):
            by_engine = await self._tree.catalogs_by_engine(caller, named, max_age)
            listed, failed = split_errors(by_engine)
            catalogs = [catalog for of_engine in listed.values() for catalog in of_engine]
            if failed or all(pick(catalogs, name) for name in names):
                break
        # It may be in an engine that did not answer, so "not found" would be a guess.
        unknown = next(iter(failed.values()), None)
        return {(None, name): catalogs if pick(catalogs, name) else unknown or () for name in names}


def pick_child(candidates: Outcome[Sequence[Entity]], parent: Entity | None, name: str) -> Found:
    """Pick a child by name from its parent's listing, which may have failed."""
    # What a caller may not list is hidden. At the root, a denial is about who the caller is.
    if isinstance(candidates, Forbidden) and parent is not None:
        return None
    return candidates if isinstance(candidates, LakegraphError) else pick(candidates, name)
