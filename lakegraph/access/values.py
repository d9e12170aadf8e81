"""Finds which values an engine gives a caller unchanged: not denied, masked or filtered by row."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple, TypeAlias

from sqlalchemy import Connection, select

from lakegraph.cache.expiring import ExpiringCache
from lakegraph.connectors.engine import Restrictions, depends_on_user, read_restrictions
from lakegraph.connectors.reading import TableGone
from lakegraph.model.batches import batched, grouped
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Table
from lakegraph.model.errors import Forbidden, Outcome, StatementFailed, attempt, outcome_of, unwrap
from lakegraph.model.limits import MIB, Limits
from lakegraph.model.paths import TablePath, folded_path
from lakegraph.runtime.concurrency import ConcurrencyLimiter
from lakegraph.store.column_types import among
from lakegraph.store.snapshot import IS_LISTED
from lakegraph.store.store import Store
from lakegraph.store.tables import relations
from lakegraph.store.transaction import Revision
from lakegraph.topology.router import Rebound, Router

TABLES_PER_STATEMENT = 50
CACHE_BYTES = 8 * MIB
# Top-level columns. With none, only the table's rows are checked.
Columns: TypeAlias = frozenset[str]
# What something reads: tables, each with a top-level column or with None for its rows alone.
ColumnsRead: TypeAlias = list[tuple[Table, str | None]]


class _Unmasked(NamedTuple):
    """The columns of one table whose values a caller reads unchanged, in every row."""

    has_all_rows: bool
    # In lower case.
    columns: Columns = frozenset()

    def covers(self, column: str | None) -> bool:
        return self.has_all_rows and (column is None or column.lower() in self.columns)

    @property
    def size_bytes(self) -> int:
        return 100 * len(self.columns)

    @property
    def asked_at(self) -> float:
        return 0


class _Key(NamedTuple):
    caller: str
    # The revisions of the policy engines' grants and of the topology.
    revisions: tuple[int, int]
    engine: str
    table: TablePath
    columns: Columns


class ValueVisibility:
    """Asks the engine for masks and row filters, and caches them as long as a listing."""

    def __init__(self, store: Store, router: Router, ttl_seconds: float, limits: Limits) -> None:
        self._store = store
        self._router = router
        self._cache = ExpiringCache[_Key, _Unmasked](ttl_seconds, CACHE_BYTES)
        self._limiter = ConcurrencyLimiter(limits.caller_queries)
        self._seconds = limits.engine_seconds

    def can_mask(self, caller: Caller, table: Table) -> bool:
        return self._router.route(caller.workspace, table.schema.catalog).engine.can_mask

    async def are_unmasked(
        self, caller: Caller, readings: Sequence[ColumnsRead], *, refresh: bool = False
    ) -> list[Outcome[bool]]:
        """Tell, for each set of visible columns, whether the caller gets their values unchanged."""
        wanted: dict[Table, set[str]] = {}
        for table, column in chain.from_iterable(readings):
            if self.can_mask(caller, table):
                wanted.setdefault(table, set()).update([column] if column else ())
        found = await self._unmasked(caller, wanted, refresh=refresh) if wanted else {}

        def is_unmasked(reading: ColumnsRead) -> bool:
            return all(unwrap(found[t]).covers(column) for t, column in reading if t in found)

        return [attempt(is_unmasked, reading) for reading in readings]

    async def close(self) -> None:
        await self._cache.close()

    async def _unmasked(
        self, caller: Caller, wanted: Mapping[Table, Collection[str]], *, refresh: bool
    ) -> dict[Table, Outcome[_Unmasked]]:
        revisions = self._store.revision(Revision.GRANTS), self._router.topology.revision
        keys = {}
        for table, columns in wanted.items():
            route = self._router.route(caller.workspace, table.schema.catalog)
            path, names = route.path(table), frozenset(map(route.spelt, columns))
            keys[table] = _Key(caller.permissions_key, revisions, route.engine.name, path, names)

        async def load(missing: list[_Key]) -> dict[_Key, Outcome[_Unmasked]]:
            by_engine = grouped(missing, lambda key: key.engine).values()
            batches = [b for group in by_engine for b in batched(group, TABLES_PER_STATEMENT)]
            return await self._check_batches(caller, batches)

        found = await self._cache.get_many(set(keys.values()), load, lambda *_: not refresh)
        return {table: found[key] for table, key in keys.items()}

    async def _check_batches(
        self, caller: Caller, batches: Collection[Collection[_Key]]
    ) -> dict[_Key, Outcome[_Unmasked]]:
        results = await asyncio.gather(*(self._check_batch(caller, batch) for batch in batches))
        return {key: each for result in results for key, each in result.items()}

    async def _check_batch(
        self, caller: Caller, keys: Collection[_Key]
    ) -> dict[_Key, Outcome[_Unmasked]]:
        """Check many tables in one statement. If any is restricted, check each one separately."""
        first, *others = keys
        found = await outcome_of(self._restrictions(caller, keys))
        is_refused = isinstance(found, Forbidden | StatementFailed | TableGone)
        is_restricted = isinstance(found, Restrictions) and (found.on_rows or found.masked_columns)
        if others and (is_refused or is_restricted):
            return await self._check_batches(caller, [[key] for key in keys])
        if isinstance(found, Forbidden):
            return {first: await outcome_of(self._check_each_column(caller, first))}
        return {key: attempt(partial(_unmasked, key), found) for key in keys}

    async def _check_each_column(self, caller: Caller, key: _Key) -> _Unmasked:
        """Check columns one by one, since an engine can list a column and deny reading it."""
        if len(key.columns) <= 1:
            return _Unmasked(has_all_rows=False)
        singles = [[key._replace(columns=frozenset([column]))] for column in key.columns]
        results = list(map(unwrap, (await self._check_batches(caller, singles)).values()))
        columns = frozenset(column for each in results for column in each.columns)
        return _Unmasked(any(each.has_all_rows for each in results), columns)

    async def _restrictions(self, caller: Caller, keys: Collection[_Key]) -> Restrictions:
        if (engine := self._router.engines.get(next(iter(keys)).engine)) is None:
            raise Rebound
        reads: dict[TablePath, Columns] = {}
        for key in keys:
            reads[key.table] = key.columns | reads.get(key.table, frozenset())
        async with self._limiter.take(caller):
            reading = read_restrictions(engine.client, caller, reads)
            found = await engine.within(self._seconds, reading)
        if found.on_rows or not found.tables:
            return found
        return found._replace(on_rows=await self._store.read(has_personal_view, found.tables))


def _unmasked(key: _Key, restrictions: Restrictions) -> _Unmasked:
    if restrictions.on_rows:
        return _Unmasked(has_all_rows=False)
    return _Unmasked(True, frozenset(map(str.lower, key.columns - restrictions.masked_columns)))


def has_personal_view(db: Connection, tables: Collection[TablePath]) -> bool:
    """Tell whether any of these is a view whose SQL depends on who reads it."""
    r = relations.c
    keys = {folded_path(table[1:]) for table in tables}
    query = select(r.view_definition).where(among(r.table_key, keys), IS_LISTED)
    return any(depends_on_user(text) for text in db.scalars(query) if text)
