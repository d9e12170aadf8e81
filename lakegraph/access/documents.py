"""Decides which search documents a caller sees, as the bitmaps that a search starts from."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeAlias

from pyroaring import BitMap, FrozenBitMap

from lakegraph.access.graph import GraphVisibility
from lakegraph.access.paths import Found
from lakegraph.access.reserved import ReservedSchemas
from lakegraph.access.tree import Tree
from lakegraph.access.visibility import VisibilityResolver
from lakegraph.access.visibility_cache import Visibility
from lakegraph.model.caller import Caller, Role
from lakegraph.model.entities import Catalog, Schema, Table
from lakegraph.model.errors import Forbidden, LakegraphError, Outcome, split_errors
from lakegraph.model.idset import IdSet
from lakegraph.store.graph_cache import cached_vertices
from lakegraph.store.search_index import NO_DOCUMENTS, Documents, Flag, Key, Range, union, weigh
from lakegraph.store.search_view import IndexView
from lakegraph.store.store import Store
from lakegraph.store.transaction import Revision
from lakegraph.store.tree_queries import BROKEN_TABLES, SHARED_TABLE_IDS, tables_by_id_query

# Up to this many tables, all are opened to find the broken ones. Beyond it, only those that the
# snapshot has as broken are.
PROBED_TABLES = 100

# The errors of listings, by the engine's name or by the catalog or schema.
Failures: TypeAlias = Mapping[str | Catalog | Schema, LakegraphError]


@dataclass(frozen=True, slots=True, kw_only=True)
class VisibleTree(Visibility):
    """All the catalogs, schemas and tables that a caller sees. Its `ids` are document ids."""

    # Unlike `ids`, this has every listing of a dataset that several catalogs share.
    tables: Documents
    catalogs: Sequence[Catalog]
    failures: Failures
    is_any_engine_up: bool

    @property
    def size_bytes(self) -> int:
        return 2 * self.ids.size_bytes

    @property
    def is_small(self) -> bool:
        """Whether it has so few tables that the columns of them all are listed."""
        return self.tables.intersection_cardinality(self.ids.bitmap) <= PROBED_TABLES


class Candidates(NamedTuple):
    """The documents that a caller may see."""

    # Known to be visible.
    certain: Documents
    # Jobs, flows, unmatched names and what may be gone. `DocumentVisibility.entities` checks them.
    uncertain: Documents


@dataclass(eq=False)
class DocumentVisibility:
    """Lists a caller's whole tree as document ids, and finds the entities behind those."""

    _store: Store
    _visibility: VisibilityResolver
    _tree: Tree
    _graph: GraphVisibility
    _reserved: ReservedSchemas

    def __post_init__(self) -> None:
        self._tables = tables_by_id_query(self._store)

    async def listed(self, caller: Caller, within: Catalog | Schema | None = None) -> VisibleTree:
        """List the caller's whole tree, apart from what fails. This can add to the snapshot."""
        subject = f"{within.kind}{within.row_id}" if within else ""
        list_all = partial(self._list_all, caller, within)
        return await self._visibility.combined(caller, subject, list_all)

    async def unreadable(self, caller: Caller, listing: VisibleTree) -> dict[Table, LakegraphError]:
        """Find the listed tables whose columns cannot be read now.

        This does not depend on what is searched for, so it reveals nothing about hidden columns.
        """
        ids: Documents = listing.tables & listing.ids.bitmap
        if not listing.is_small:
            ids &= (await self._store.cached(BROKEN_TABLES, [None]))[None].bitmap
        tables = [table for table in await self.tables(listing, ids) if not table.is_foreign]
        return split_errors(await self._tree.shows_all_columns(caller, tables))[1]

    async def tables(self, listing: VisibleTree, documents: Documents) -> list[Table]:
        found = await self._store.cached(self._tables, list(documents & listing.tables))
        return [table for group in found.values() for table in group]

    async def candidates(
        self, caller: Caller, listed: Documents, index: IndexView, *, is_index_behind: bool
    ) -> Candidates:
        await index.load(key.term("") for key in (Key.FLAG, Key.PLATFORM, Key.REPORTED_IN))
        flags, platforms = index.postings(Key.FLAG), index.postings(Key.PLATFORM)
        restricted = (name for name in platforms if not self._graph.allows_platform(caller, name))
        excluded = union(platforms[name] for name in restricted) | self._in_reserved_schemas(index)
        uncertain = flags.get(Flag.PROCESS, NO_DOCUMENTS) - excluded
        if caller.has(Role.PLATFORM_ADMIN):
            uncertain |= flags.get(Flag.UNMATCHED, NO_DOCUMENTS)
        # A name that its catalog cannot read is listed, and has no document.
        tree = listed & union(platforms.values())
        ungoverned = flags.get(Flag.UNGOVERNED, NO_DOCUMENTS) - excluded
        if is_index_behind:
            return Candidates(tree, uncertain | ungoverned)
        return Candidates(tree | ungoverned, uncertain)

    async def entities(
        self, caller: Caller, listing: VisibleTree, documents: Collection[int]
    ) -> dict[int, Found]:
        """Find the entity of each document. One that is hidden or gone is None, or is left out."""
        listed = FrozenBitMap(documents) & listing.ids.bitmap
        found: dict[int, Found] = {t.row_id: t for t in await self.tables(listing, listed)}
        if containers := listed - listing.tables:
            known = await self._tree.containers()
            catalogs = {Range.CATALOGS + each.row_id: each for each in listing.catalogs}
            found |= {d: catalogs.get(d) or known.by_id.get(d - Range.SCHEMAS) for d in containers}
        if ids := [each - Range.ENTITIES for each in documents if each >= Range.ENTITIES]:
            stored = (await cached_vertices(self._store, ids)).values()
            vertices = [vertex for vertex in stored if vertex.is_reported and not vertex.is_removed]
            revealed = await self._graph.visible_entities(caller, vertices)
            # A name that has just turned out to be a table has that table's document.
            others = {id_: each for id_, each in revealed.items() if not isinstance(each, Table)}
            found |= {Range.ENTITIES + id_: each for id_, each in others.items()}
        return found

    def _in_reserved_schemas(self, index: IndexView) -> Documents:
        def find() -> Documents:
            schemas, is_reserved = index.postings(Key.REPORTED_IN), self._reserved.is_reserved
            return union(ids for s, ids in schemas.items() if is_reserved(*s.partition("\n")[::2]))

        name = ("reserved", frozenset(self._reserved.internal))
        return index.derived(name, [Key.REPORTED_IN.term("")], find, weigh)

    async def _list_all(self, caller: Caller, within: Catalog | Schema | None) -> VisibleTree:
        revision, began = self._store.revision(Revision.SNAPSHOT), time.monotonic()
        only = within.catalog if isinstance(within, Schema) else within
        by_engine = await self._tree.catalog_ids(caller, [only.name] if only else ())
        engines = split_errors(by_engine)[0].values()
        known = await self._tree.containers()
        catalogs = [
            catalog
            for catalog in known.catalogs
            if any(catalog.row_id in engine.ids for engine in engines)
            and (only is None or catalog.row_id == only.row_id)
        ]
        by_catalog = await self._visibility.schemas(caller, catalogs)
        known = await self._tree.containers()
        schemas = [
            schema
            for catalog, seen in split_errors(by_catalog)[0].items()
            for schema in known.by_catalog.get(catalog.row_id, ())
            if schema.row_id in seen.ids
            and not self._reserved.is_reserved(catalog.name, schema.name)
            and (not isinstance(within, Schema) or schema.row_id == within.row_id)
        ]
        by_schema = await self._visibility.tables(caller, schemas)
        tables = union(seen.ids.bitmap for seen in split_errors(by_schema)[0].values())
        documents = BitMap(tables)
        for shared in (await self._store.cached(SHARED_TABLE_IDS, [None]))[None]:
            for duplicate in [id_ for id_ in shared if id_ in documents][1:]:
                documents.remove(duplicate)
        documents.update(Range.SCHEMAS + schema.row_id for schema in schemas)
        documents.update(Range.CATALOGS + catalog.row_id for catalog in catalogs)
        outcomes: dict[str | Catalog | Schema, Outcome[Visibility]] = {}
        for level in (by_engine, by_catalog, by_schema):
            outcomes.update(level.items())
        listings, failures = split_errors(outcomes)
        failures |= {parent: each.fault for parent, each in listings.items() if each.fault}
        faults = (error for parent, error in failures.items() if not is_refusal(parent, error))
        return VisibleTree(
            IdSet.of(documents),
            revision,
            next(faults, None),
            min((each.asked_at for each in listings.values()), default=began),
            tables=tables,
            catalogs=catalogs,
            failures=failures,
            is_any_engine_up=bool(engines),
        )


def is_refusal(parent: str | Catalog | Schema, error: LakegraphError) -> bool:
    """Tell whether an error only means that the caller sees nothing in a catalog or schema."""
    return isinstance(error, Forbidden) and not isinstance(parent, str)
