"""Finds the table behind a dataset's identity, through any catalog that shows it to the caller."""

from collections.abc import Collection, Mapping, Sequence

from lakegraph.access.paths import Found, PathFinder
from lakegraph.access.tree import Tree
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Table
from lakegraph.model.errors import LakegraphError, Outcome
from lakegraph.model.paths import TablePath, folded_path
from lakegraph.store.column_types import among
from lakegraph.store.snapshot import Listing, read_listings
from lakegraph.store.store import Store
from lakegraph.store.tables import relations


class TableFinder:
    def __init__(self, store: Store, tree: Tree, paths: PathFinder) -> None:
        self.listed = tree.listed
        self._store = store
        self._paths = paths

    async def find(
        self, caller: Caller, homes: Collection[TablePath], *, recheck: bool = False
    ) -> dict[TablePath, Outcome[Table | None]]:
        """The table listed at each path or, failing that, another listing of the same dataset."""
        found = await self._at(caller, list(homes), recheck=recheck)
        missing = [home for home, table in found.items() if table is None]
        twins = {
            listing.path: home
            for home, listings in (await self.listings_of(missing)).items()
            for listing in listings
            if not listing.is_foreign and listing.path != home
        }
        for path, table in (await self._at(caller, list(twins), recheck=False)).items():
            if not isinstance(found[twins[path]], Table):
                found[twins[path]] = table or found[twins[path]]
        return found

    async def listings_of(self, homes: Sequence[TablePath]) -> Mapping[TablePath, list[Listing]]:
        """Where the snapshot lists each dataset, whoever may see that. Never to be shown."""
        if not homes:
            return {}
        keys = among(relations.c.table_key, {folded_path(home[1:]) for home in homes})
        listings = [it for it in await self._store.read(read_listings, keys) if not it.is_removed]
        by_home = grouped(listings, lambda it: it.path._replace(catalog=it.home or it.path.catalog))
        return {home: by_home.get(home, []) for home in homes}

    async def _at(
        self, caller: Caller, paths: Sequence[TablePath], *, recheck: bool
    ) -> dict[TablePath, Outcome[Table | None]]:
        found = await self._paths.find(caller, [(None, path) for path in paths], recheck=recheck)
        return dict(zip(paths, map(as_table, found), strict=True))


def as_table(found: Found) -> Outcome[Table | None]:
    return found if isinstance(found, Table | LakegraphError) else None
