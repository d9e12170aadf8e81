"""Lists everything that a caller sees, with a section for each kind in a fixed order."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

from pyroaring import AbstractBitMap, FrozenBitMap

from lakegraph.access.access import Access
from lakegraph.access.documents import VisibleTree
from lakegraph.access.outlines import VisibleOutline
from lakegraph.access.partial import PartialList
from lakegraph.model.batches import batched
from lakegraph.model.caller import Caller
from lakegraph.model.entities import (
    PROCESS_KINDS,
    REPORTED_TYPES,
    Catalog,
    Column,
    Dataset,
    Entity,
    EntityKind,
    ExternalDataset,
    Reported,
    Schema,
    Table,
)
from lakegraph.model.errors import DependencyUnavailable
from lakegraph.model.limits import Limits
from lakegraph.model.paging import Count, CountedPage, Order, PageRequest, SortKey
from lakegraph.store.search_index import union
from lakegraph.store.store import Store
from lakegraph.store.table_order import table_order, tables_by_urn

SCAN_BATCH = 500
SECTIONS = (Catalog, Schema, Table, *REPORTED_TYPES.values())
_IN_SCHEMAS = (EntityKind.DATASET, EntityKind.COLUMN)
# Yields a section's entities in batches, from a URN on.
Scan: TypeAlias = Callable[[str], AsyncIterator[Sequence[Entity]]]


class EntityFilter(NamedTuple):
    """Which entities a list is to have. A field that is None allows any value."""

    kinds: frozenset[EntityKind] | None = None
    platforms: frozenset[str] | None = None
    only_tables: bool = False

    def allows_kind(self, kind: EntityKind) -> bool:
        # Columns cost engine calls for every table, so they come only when asked for.
        return kind is not EntityKind.COLUMN if self.kinds is None else kind in self.kinds

    def allows_platform(self, platform: str) -> bool:
        return self.platforms is None or platform in self.platforms


def _sort_key(entity: Entity) -> SortKey:
    if isinstance(entity, Column):
        section = len(SECTIONS) + isinstance(entity.dataset, ExternalDataset)
        return section, entity.dataset.urn, entity.name
    text = entity.qualified_name if isinstance(entity, Catalog | Schema) else entity.urn
    return SECTIONS.index(type(entity)), text, ""


ENTITIES: Order[Entity] = Order("entities", _sort_key, (int, str, str))


class Directory:
    """Pages and counts the `entities` list."""

    def __init__(self, store: Store, access: Access, limits: Limits) -> None:
        self._store = store
        self._access = access
        self._limits = limits

    async def page(
        self, caller: Caller, wanted: EntityFilter, request: PageRequest
    ) -> CountedPage[Entity]:
        after = ENTITIES.start(request, self._limits) or (-1, "", "")
        sections = _Sections(self._store, self._access, caller, wanted, request.first + 2)
        following: list[Entity] = []
        for section, scan in (await sections.scans()).items():
            if section < int(after[0]) or len(following) > request.first:
                continue
            async for batch in scan(str(after[1]) if section == after[0] else ""):
                following += [entity for entity in batch if _sort_key(entity) > after]
                if len(following) > request.first:
                    break
        sections.partial_list.raise_if_unavailable(following)
        page = ENTITIES.page(following, request, None)
        count = partial(self.count, caller, wanted)
        return CountedPage.counting(page, sections.partial_list.warnings, count)

    async def scan(
        self, caller: Caller, within: Catalog | Schema | None, *, is_partial: bool
    ) -> AsyncIterator[Sequence[Entity]]:
        """Yield all but the columns, in batches. An engine's failure raises, unless partial."""
        wanted = EntityFilter(only_tables=within is not None)
        sections = _Sections(self._store, self._access, caller, wanted, SCAN_BATCH, within)

        def require_whole() -> None:
            if (warnings := sections.partial_list.warnings) and not is_partial:
                advice = "A partial export leaves that out."
                raise DependencyUnavailable("engine", f"{warnings[0].message} {advice}")

        for scan in (await sections.scans()).values():
            async for batch in scan(""):
                require_whole()
                yield batch
        require_whole()

    async def count(self, caller: Caller, wanted: EntityFilter) -> Count:
        sections = _Sections(self._store, self._access, caller, wanted, SCAN_BATCH)
        total, reported = 0, []
        for section, scan in (await sections.scans()).items():
            type_ = SECTIONS[section] if section < len(SECTIONS) else Column
            if type_ is Table:
                total += len(await sections.table_ids())
            elif issubclass(type_, Reported):
                reported.append(type_.kind)
            else:
                total += sum([len(batch) async for batch in scan("")])
        total += await sections.count_reported(reported)
        return Count(total, sections.partial_list.warnings)


class _Sections:
    """Scans the directory's sections, for one caller and filter."""

    def __init__(
        self,
        store: Store,
        access: Access,
        caller: Caller,
        wanted: EntityFilter,
        batch_size: int,
        within: Catalog | Schema | None = None,
    ) -> None:
        self._within = within
        self._batch_size = batch_size
        self._store = store
        self._access = access
        self._caller = caller
        self._wanted = wanted
        # A job of any platform is seen through its datasets, which may be in any catalog.
        self._has_jobs = not wanted.only_tables and any(map(wanted.allows_kind, PROCESS_KINDS))
        platforms = None if self._has_jobs else wanted.platforms
        self.partial_list = PartialList(access, caller, platforms)
        self._listing: VisibleTree | None = None

    async def scans(self) -> dict[int, Scan]:
        """Make the scan of each wanted section. Every page warns of whatever is down."""
        if self._has_jobs or any(map(self._wanted.allows_kind, _IN_SCHEMAS)):
            self._listing = await self.partial_list.whole_tree(self._within)
        elif self._wanted.allows_kind(EntityKind.SCHEMA):
            await self._schemas()
        external_datasets = partial(self._reported, EntityKind.DATASET)
        scans: list[tuple[EntityKind, Scan]] = [
            (EntityKind.CATALOG, lambda _: _one_batch(self._catalogs())),
            (EntityKind.SCHEMA, lambda _: _one_batch(self._schemas())),
            (EntityKind.DATASET, self._tables),
            *((kind, partial(self._reported, kind)) for kind in REPORTED_TYPES),
            (EntityKind.COLUMN, partial(self._columns, self._tables)),
            (EntityKind.COLUMN, partial(self._columns, external_datasets)),
        ]
        allows = self._wanted.allows_kind
        return {section: scan for section, (kind, scan) in enumerate(scans) if allows(kind)}

    async def table_ids(self) -> AbstractBitMap:
        """Find the tables. A view that several catalogs list counts once, under its home."""
        listed = (await self._tree()).ids.bitmap
        return listed & self._on_platforms((await table_order(self._store)).platforms)

    async def count_reported(self, kinds: Sequence[EntityKind]) -> int:
        def count(visible: VisibleOutline) -> int:
            return sum(len(self._reported_ids(kind, visible)) for kind in kinds)

        if self._wanted.only_tables or not kinds:
            return 0
        return await self._access.outlines.read(self._caller, await self._tree(), count)

    async def _tree(self) -> VisibleTree:
        """Return the caller's tree. A list of assets alone does not warn of its failures."""
        return self._listing or await self._access.documents.listed(self._caller)

    def _on_platforms(self, by_platform: Mapping[str, AbstractBitMap]) -> AbstractBitMap:
        return union(ids for name, ids in by_platform.items() if self._wanted.allows_platform(name))

    def _reported_ids(self, kind: EntityKind, visible: VisibleOutline) -> AbstractBitMap:
        return visible.listed(kind) & self._on_platforms(visible.outline.platforms)

    async def _catalogs(self) -> list[Catalog]:
        if self._within:
            return [self._within] if isinstance(self._within, Catalog) else []
        catalogs = await self.partial_list.catalogs()
        return [catalog for catalog in catalogs if self._wanted.allows_platform(catalog.platform)]

    async def _schemas(self) -> list[Schema]:
        if isinstance(self._within, Schema):
            return [] if self._within.is_system else [self._within]
        listed = await self.partial_list.schemas(await self._catalogs())
        return [schema for schema in listed if not schema.is_system]

    async def _tables(self, start: str) -> AsyncIterator[Sequence[Entity]]:
        listing, in_order = (
            await self._tree(),
            tables_by_urn(self._store, await self.table_ids(), start),
        )
        for ids in batched(await in_order, self._batch_size):
            tables = await self._access.documents.tables(listing, FrozenBitMap(ids))
            yield sorted(tables, key=_sort_key)

    async def _reported(self, kind: EntityKind, start: str) -> AsyncIterator[Sequence[Entity]]:
        if self._wanted.only_tables:
            return
        select, listing = partial(self._reported_ids, kind), await self._tree()
        async for outcomes in self._access.outlines.by_urn(
            self._caller, listing, kind, select, start=start, batch_size=self._batch_size
        ):
            found = await self.partial_list.drop_undecided(outcomes)
            yield [entity for entity in found.values() if entity and not isinstance(entity, Table)]

    async def _columns(self, datasets: Scan, start: str) -> AsyncIterator[Sequence[Entity]]:
        async for batch in datasets(start):
            found = [dataset for dataset in batch if isinstance(dataset, Dataset)]
            listed = await self.partial_list.columns(found)
            for dataset in found:
                yield sorted(listed.get(dataset, ()), key=_sort_key)


async def _one_batch(found: Awaitable[Sequence[Entity]]) -> AsyncIterator[Sequence[Entity]]:
    yield sorted(await found, key=_sort_key)
