"""Lists everything that a caller sees, with a section for each kind in a fixed order."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

from sqlalchemy import ColumnElement, Connection, Select, func, select

from lakegraph.access.access import Access
from lakegraph.access.partial import PartialList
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
    Readability,
    Schema,
    Table,
)
from lakegraph.model.limits import Limits
from lakegraph.model.paging import ListWarning, Order, PageRequest, PartialPage, SortKey
from lakegraph.store.column_types import among
from lakegraph.store.graph import IS_PRESENT, VERTEX, Vertex
from lakegraph.store.snapshot import TABLE_COLUMNS, table_of
from lakegraph.store.store import Store
from lakegraph.store.tables import entities, relations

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


@dataclass(eq=False)
class EntityPage(PartialPage[Entity]):
    """A page of the directory. Its total scans everything, so it waits until it is asked for."""

    # Counts once, however often it is called.
    count: Callable[[], Awaitable["Count"]]


class Count(NamedTuple):
    """The length of a list. With warnings it is only a lower bound."""

    total: int
    warnings: Sequence[ListWarning]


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

    async def page(self, caller: Caller, wanted: EntityFilter, request: PageRequest) -> EntityPage:
        after = ENTITIES.start(request, self._limits) or (-1, "", "")
        sections = _Sections(self._store, self._access, caller, wanted)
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
        count = cache(lambda: asyncio.ensure_future(self.count(caller, wanted)))
        return EntityPage(**vars(page), warnings=sections.partial_list.warnings, count=count)

    async def count(self, caller: Caller, wanted: EntityFilter) -> Count:
        sections, total = _Sections(self._store, self._access, caller, wanted), 0
        for section, scan in (await sections.scans()).items():
            if section == SECTIONS.index(Table):
                _, is_visible = await sections.visible_tables()
                distinct = select(func.count(relations.c.urn.distinct())).where(is_visible)
                total += (await self._store.read(_read_rows, distinct))[0][0]
            else:
                total += sum([len(batch) async for batch in scan("")])
        return Count(total, sections.partial_list.warnings)


class _Sections:
    """Scans the directory's sections, for one caller and filter."""

    def __init__(self, store: Store, access: Access, caller: Caller, wanted: EntityFilter) -> None:
        self._store = store
        self._access = access
        self._caller = caller
        self._wanted = wanted
        # A job of any platform is seen through its datasets, which may be in any catalog.
        self._has_jobs = not wanted.only_tables and any(map(wanted.allows_kind, PROCESS_KINDS))
        platforms = None if self._has_jobs else wanted.platforms
        self.partial_list = PartialList(access, caller, platforms)

    async def scans(self) -> dict[int, Scan]:
        """Make the scan of each wanted section. Every page warns of whatever is down."""
        if self._has_jobs or any(map(self._wanted.allows_kind, _IN_SCHEMAS)):
            await self.partial_list.whole_tree()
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

    async def visible_tables(self) -> tuple[dict[int, Schema], ColumnElement[bool]]:
        seen = await self.partial_list.table_ids(await self._schemas())
        is_visible = among(relations.c.id, chain.from_iterable(seen.values()))
        schemas = {schema.row_id: schema for schema in seen}
        return schemas, is_visible & (relations.c.readability != Readability.FOREIGN)

    async def _catalogs(self) -> list[Catalog]:
        catalogs = await self.partial_list.catalogs()
        return [catalog for catalog in catalogs if self._wanted.allows_platform(catalog.platform)]

    async def _schemas(self) -> list[Schema]:
        listed = await self.partial_list.schemas(await self._catalogs())
        return [schema for schema in listed if not schema.is_system]

    async def _tables(self, start: str) -> AsyncIterator[Sequence[Entity]]:
        schemas, is_visible = await self.visible_tables()
        query = select(*TABLE_COLUMNS).where(is_visible)
        async for rows in self._in_urn_order(query, relations.c.urn, start):
            # A view that several catalogs list is one dataset: under its home, if that is visible.
            tables = [table_of(row, schemas[row.schema_id]) for row in rows]
            tables.sort(key=lambda table: table.path == table.named_path)
            yield sorted({table.urn: table for table in tables}.values(), key=_sort_key)

    async def _reported(self, kind: EntityKind, start: str) -> AsyncIterator[Sequence[Entity]]:
        if self._wanted.only_tables:
            return
        e = entities.c
        query = select(*VERTEX).where(e.workspace == self._caller.workspace, e.kind == kind)
        if self._wanted.platforms is not None:
            query = query.where(among(e.platform, self._wanted.platforms))
        async for rows in self._in_urn_order(query.where(IS_PRESENT), entities.c.urn, start):
            vertices = [Vertex(*row) for row in rows]
            outcomes = await self._access.graph.visible_entities(self._caller, vertices)
            found = await self.partial_list.drop_undecided(outcomes)
            yield [entity for entity in found.values() if entity and not isinstance(entity, Table)]

    async def _columns(self, datasets: Scan, start: str) -> AsyncIterator[Sequence[Entity]]:
        async for batch in datasets(start):
            found = [dataset for dataset in batch if isinstance(dataset, Dataset)]
            listed = await self.partial_list.columns(found)
            for dataset in found:
                yield sorted(listed.get(dataset, ()), key=_sort_key)

    async def _in_urn_order(
        self, query: Select[Any], urn: ColumnElement[str], start: str
    ) -> AsyncIterator[Sequence[Any]]:
        remaining, in_order = urn >= start, query.order_by(urn).limit(SCAN_BATCH)
        while rows := await self._store.read(_read_rows, in_order.where(remaining)):
            yield rows
            if len(rows) < SCAN_BATCH:
                return
            remaining = urn > rows[-1].urn


async def _one_batch(found: Awaitable[Sequence[Entity]]) -> AsyncIterator[Sequence[Entity]]:
    yield sorted(await found, key=_sort_key)


def _read_rows(db: Connection, query: Select[Any]) -> Sequence[Any]:
    return db.execute(query).all()
