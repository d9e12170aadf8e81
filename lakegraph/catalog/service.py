"""Browses the tree, and finds entities in it. A batch's results are in the order of its keys."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from itertools import islice

from lakegraph.access.access import Access
from lakegraph.access.partial import PartialList
from lakegraph.access.paths import Found, NamePath
from lakegraph.access.settings import PolicySettings
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Catalog, Column, Dataset, Schema, Table
from lakegraph.model.errors import Outcome, attempt, input_at, split_errors
from lakegraph.model.idset import IdSet
from lakegraph.model.limits import Limits
from lakegraph.model.naming import pick, pick_column
from lakegraph.model.paging import ListWarning, Order, Page, PageRequest, PartialPage
from lakegraph.model.paths import TablePath, split_name
from lakegraph.model.urn import Ref
from lakegraph.store.store import Store
from lakegraph.store.tree_queries import TABLES_IN

CATALOGS: Order[Catalog] = Order("catalogs", lambda catalog: (catalog.name,), (str,))
SCHEMAS: Order[Schema] = Order("schemas", lambda schema: (schema.name,), (str,))
TABLES: Order[Table] = Order("tables", lambda table: (table.name,), (str,))
COLUMNS: Order[Column] = Order("columns", lambda c: (c.position or 0, c.name), (int, str))


class LandingState(StrEnum):
    ONE_CATALOG = "ONE_CATALOG"
    MANY_CATALOGS = "MANY_CATALOGS"
    NO_ACCESS = "NO_ACCESS"


@dataclass(frozen=True, slots=True)
class Landing:
    """Which page a client should show first."""

    state: LandingState
    catalog: Catalog | None
    access_request_url: str | None


@dataclass(eq=False)
class CatalogService:
    """Pages catalogs, schemas, tables and columns, and looks entities up."""

    _store: Store
    _access: Access
    _policy: PolicySettings
    _limits: Limits

    async def landing(self, caller: Caller, previous: str | None) -> Landing:
        partial_list = PartialList(self._access, caller)
        catalogs = await partial_list.catalogs()
        partial_list.raise_if_unavailable(catalogs)
        if not catalogs:
            return Landing(LandingState.NO_ACCESS, None, self._policy.access_request_url)
        defaults = (
            c.name for c in catalogs if (t := c.targets.get(caller.workspace)) and t.is_default
        )
        names = filter(None, (previous, *defaults, self._policy.default_catalog))
        preferred = next(filter(None, (pick(catalogs, name) for name in names)), catalogs[0])
        state = LandingState.MANY_CATALOGS if catalogs[1:] else LandingState.ONE_CATALOG
        return Landing(state, preferred, self._policy.access_request_url)

    async def catalogs(self, caller: Caller, request: PageRequest) -> PartialPage[Catalog]:
        CATALOGS.start(request, self._limits)
        partial_list = PartialList(self._access, caller)
        catalogs = await partial_list.catalogs()
        partial_list.raise_if_unavailable(catalogs)
        matching = (catalog for catalog in catalogs if request.matches(catalog.name))
        page = CATALOGS.slice(matching, request, self._limits)
        return PartialPage.of(page, partial_list.warnings)

    async def warnings(self, caller: Caller) -> list[ListWarning]:
        """Report the caller's catalogs and schemas that cannot be listed now."""
        partial_list = PartialList(self._access, caller)
        await partial_list.whole_tree()
        return partial_list.warnings

    async def schemas(
        self, caller: Caller, keys: Sequence[tuple[Catalog, tuple[PageRequest, bool]]]
    ) -> list[Outcome[Page[Schema]]]:
        """Page each catalog's schemas. The flag in a key says whether to include system schemas."""
        listed = await self._access.tree.schemas(caller, {key[0] for key in keys})

        def page(request: PageRequest, with_system: bool, schemas: list[Schema]) -> Page[Schema]:
            shown = (schema for schema in schemas if with_system or not schema.is_system)
            return SCHEMAS.slice(shown, request, self._limits)

        return [attempt(partial(page, *arguments), listed[catalog]) for catalog, arguments in keys]

    async def tables(
        self, caller: Caller, keys: Sequence[tuple[Schema, PageRequest]]
    ) -> list[Outcome[Page[Table]]]:
        schemas = {schema for schema, _ in keys}
        seen, failed = split_errors(await self._access.tree.table_ids(caller, schemas))
        tables = await self._store.cached(TABLES_IN, seen)

        def page(key: tuple[Schema, PageRequest]) -> Page[Table]:
            schema, request = key
            return table_page(tables[schema], seen[schema], request, self._limits)

        return [failed.get(key[0]) or attempt(page, key) for key in keys]

    async def columns(
        self, caller: Caller, keys: Sequence[tuple[Dataset, PageRequest]]
    ) -> list[Outcome[Page[Column]]]:
        listed = await self._access.listable_columns(caller, [dataset for dataset, _ in keys])
        return [attempt(partial(self._column_page, request), listed[d]) for d, request in keys]

    async def column(
        self, caller: Caller, keys: Sequence[tuple[Dataset, str]]
    ) -> list[Outcome[Column | None]]:
        listed = await self._access.listable_columns(caller, [dataset for dataset, _ in keys])
        return [attempt(partial(_column_at, path), listed[dataset]) for dataset, path in keys]

    async def by_qualified_name(
        self, caller: Caller, paths: Sequence[TablePath]
    ) -> list[Outcome[Table | None]]:
        """Find tables by their qualified names, through any catalog that lists them."""
        found = await self._access.paths.find_tables(caller, paths, recheck=True)
        return [found[path] for path in paths]

    async def by_path(self, caller: Caller, paths: Sequence[NamePath]) -> list[Found]:
        return await self._access.paths.find(caller, paths, recheck=True)

    async def by_ref(self, caller: Caller, refs: Sequence[Ref]) -> list[Found]:
        return await self._access.lookup.find(caller, refs)

    async def readable_as(self, caller: Caller, tables: Sequence[Table]) -> list[Found]:
        real = await self._access.resolve_foreign(caller, tables)
        return [None if each is table else each for table, each in zip(tables, real, strict=True)]

    def _column_page(self, request: PageRequest, columns: Sequence[Column]) -> Page[Column]:
        start = 0
        if after := COLUMNS.start(request, self._limits):
            # By name, since positions shift. If that column is gone, the next has taken its place.
            vacated = max(int(after[0]) - 1, 0)
            start = next((at for at, c in enumerate(columns, 1) if c.name == after[1]), vacated)
        return COLUMNS.page(columns[start:], request, len(columns))


def _column_at(path: str, columns: Sequence[Column]) -> Column | None:
    with input_at("path"):
        return pick_column(columns, split_name(path))


def table_page(
    in_name_order: Sequence[Table], visible: IdSet, request: PageRequest, limits: Limits
) -> Page[Table]:
    """Page the visible tables of one schema."""
    after, tables, total = TABLES.start(request, limits), in_name_order, len(visible)
    if request.name_contains:
        tables = [t for t in tables if t.row_id in visible and request.matches(t.name)]
        total = len(tables)
    start = bisect_right(tables, after, key=TABLES.key) if after else 0
    following = (table for table in islice(tables, start, None) if table.row_id in visible)
    return TABLES.page(list(islice(following, request.first + 1)), request, total)
