"""Asks the engines what another user may read, without reading rows. No answer is cached.

An engine's listing for the user shows what is hidden from them. Being listed does not prove
SELECT, so what is listed is then put into statements that select nothing, many tables at a time.
"""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import TypeAlias, TypeVar

from lakegraph.access.granted_columns import GrantedColumns
from lakegraph.access.readable import FIRST_COLUMNS, readable_among
from lakegraph.access.values import TABLES_PER_STATEMENT, has_personal_view
from lakegraph.connectors.engine import (
    AppliesGrants,
    ReportsRestrictions,
    Restrictions,
    read_restrictions,
)
from lakegraph.connectors.reading import TableGone
from lakegraph.model.batches import batched, grouped
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Catalog, RelationType, Table
from lakegraph.model.errors import (
    BrokenTable,
    CannotActAs,
    Forbidden,
    LakegraphError,
    Outcome,
    StatementFailed,
    outcome_of,
    split_errors,
)
from lakegraph.model.leaks import LeakGapCode, TableRights
from lakegraph.model.limits import Limits
from lakegraph.model.paths import TablePath
from lakegraph.runtime.concurrency import ConcurrencyLimiter
from lakegraph.store.store import Store
from lakegraph.topology.engines import ConfiguredEngine
from lakegraph.topology.router import Route, Router

T = TypeVar("T")
# Top-level columns, as the snapshot spells them.
Wanted: TypeAlias = Mapping[Table, Sequence[str]]
# Is told of each thing that could not be checked: a code, the reason, and its name.
OnGap: TypeAlias = Callable[[LeakGapCode, str, str], None]

TABLES_PER_LISTING = 1_000
COLUMNS_PER_STATEMENT = 2_000
_NEEDS_TOKEN = (
    "The engine needs the user's own token, so the gateway cannot ask as them. "
    'It can with identity = "impersonate".'
)
_REFUSED = "The engine does not let the gateway act as this user."
_NO_GROUPS = (
    "The catalog's grants may go by roles and groups, and no token of this user has told theirs. "
    "Give them."
)
_NO_MASKS = "The engine did not tell whether a mask applies."
_NO_ROWS = "The catalog is served for its metadata only, so its engine cannot confirm a read."
_PERSONAL_VIEW = "The copy is a view whose SQL depends on who reads it."


class UserRights:
    """Starts inquiries, and keeps each caller's within their limit on concurrent queries."""

    def __init__(
        self, store: Store, router: Router, granted: GrantedColumns, limits: Limits
    ) -> None:
        limiter = ConcurrencyLimiter(limits.caller_queries)
        self.inquiry = partial(Inquiry, store, router, granted, limiter, limits.engine_seconds)


@dataclass(eq=False)
class Inquiry:
    """One caller's questions about one user. A table that an engine fails on gets no answer."""

    _store: Store
    _router: Router
    _granted: GrantedColumns
    _limiter: ConcurrencyLimiter
    _seconds: float
    _caller: Caller
    _user: Caller
    # False if the user's roles and groups are only assumed to be none.
    _knows_groups: bool
    _on_gap: OnGap

    def __post_init__(self) -> None:
        self.rights: dict[Table, TableRights] = {}
        self._asked: set[Table] = set()
        self._catalogs: dict[str, Outcome[list[str]]] = {}
        self._by_grants = cache(partial(self._granted.are_decided_in, self._caller.workspace))

    async def lacks_all(self, catalogs: Collection[Catalog]) -> bool:
        """Tell whether the user is known to have none of these catalogs."""
        for catalog in catalogs:
            engine, name, _ = self._router.route(self._caller.workspace, catalog)
            listed = await self._catalogs_in(engine)
            if isinstance(listed, LakegraphError) or name in listed or self._lacks_groups(engine):
                return False
        return True

    async def find_restrictions(self, wanted: Wanted) -> None:
        """Find what is denied or masked. Where grants decide that, no statement is needed."""
        await self._list({table: wanted[table] for table in wanted.keys() - self._asked})
        await self._confirm({t: wanted[t] for t in wanted if not self._by_grants(t.schema.catalog)})

    async def confirm_reads(self, wanted: Wanted) -> None:
        """Find the restrictions, and have every engine confirm that the rest can be read."""
        await self.find_restrictions(wanted)
        await self._confirm(wanted)

    def is_masked_behind(self, view: Table, table: Table, column: str) -> bool:
        """Tell whether a table's column is masked when the user reads it through a view."""
        route = self._route(table)
        return (route.path(table), route.spelt(column)) in self.rights[view].masked_behind

    def _route(self, table: Table) -> Route:
        return self._router.route(self._caller.workspace, table.schema.catalog)

    async def _ask(self, engine: ConfiguredEngine, ask: Callable[[], Awaitable[T]]) -> Outcome[T]:
        async with self._limiter.take(self._caller):
            return await outcome_of(engine.within(self._seconds, ask()))

    def _note(self, error: LakegraphError, name: str) -> None:
        code = LeakGapCode.CANNOT_ASK if isinstance(error, CannotActAs) else LeakGapCode.UNAVAILABLE
        self._on_gap(code, error.message, name)

    def _fail(self, tables: Collection[Table], error: LakegraphError) -> None:
        for table in tables:
            self.rights.pop(table, None)
            self._note(error, table.qualified_name)

    def _lacks_groups(self, engine: ConfiguredEngine) -> bool:
        return isinstance(engine.client, AppliesGrants) and not self._knows_groups

    async def _catalogs_in(self, engine: ConfiguredEngine) -> Outcome[list[str]]:
        if self._user.is_impersonated and not engine.config.settings.acts_for_absent_users:
            return CannotActAs(_NEEDS_TOKEN)
        if engine.name not in self._catalogs:
            listed = await self._ask(engine, partial(engine.client.list_catalogs, self._user))
            is_refused = isinstance(listed, Forbidden)
            self._catalogs[engine.name] = CannotActAs(_REFUSED) if is_refused else listed
        return self._catalogs[engine.name]

    async def _has_catalog_of(self, table: Table) -> bool | None:
        """Tell whether the user has a table's catalog. If that is unknown, note why."""
        engine, name, _ = route = self._route(table)
        listed = await self._catalogs_in(engine)
        # A database lists nothing for a role that the gateway may not take, as for a missing one.
        if listed == [] and engine.config.settings.acts_as_caller:
            check = partial(engine.client.check_read, self._user, route.path(table), [])
            if isinstance(await self._ask(engine, check), CannotActAs):
                listed = self._catalogs[engine.name] = CannotActAs(_REFUSED)
        if isinstance(listed, LakegraphError):
            self._note(listed, table.schema.catalog.name)
            return None
        if self._lacks_groups(engine):
            self._on_gap(LeakGapCode.GROUPS_UNKNOWN, _NO_GROUPS, table.schema.catalog.name)
            return name in listed or None
        return name in listed

    async def _list(self, wanted: Wanted) -> None:
        self._asked.update(wanted)
        for tables in grouped(wanted, lambda table: table.schema.catalog).values():
            has_catalog = await self._has_catalog_of(tables[0])
            if has_catalog:
                in_order = sorted(tables, key=lambda table: table.path)
                for batch in batched(in_order, TABLES_PER_LISTING):
                    await self._list_columns(await self._list_tables(batch), wanted)
            elif has_catalog is not None:
                self.rights |= {t: TableRights(is_denied=True, has_catalog=False) for t in tables}

    async def _list_tables(self, tables: Sequence[Table]) -> list[Table]:
        """Return the tables that are listed for the user, and record the others."""
        engine = (route := self._route(tables[0])).engine
        by_schema = grouped(tables, lambda table: route.spelt(table.schema.name))
        list_tables = partial(engine.client.list_tables, self._user, route.catalog, [*by_schema])
        reply, listed = await self._ask(engine, list_tables), []
        for schema, group in by_schema.items():
            names = reply if isinstance(reply, LakegraphError) else reply[schema]
            if isinstance(names, LakegraphError):
                self._fail(group, names)
                continue
            shown = set(names)
            for table in group:
                is_listed = route.spelt(table.name) in shown
                self.rights[table] = TableRights(is_denied=not is_listed)
                listed += [table] * is_listed
        return listed

    async def _list_columns(self, tables: Sequence[Table], wanted: Wanted) -> None:
        if not tables:
            return
        if self._by_grants(tables[0].schema.catalog):
            for table, hidden in (await self._granted.hidden_names(self._user, tables)).items():
                self.rights[table].denied = hidden.intersection(wanted[table])
            return
        engine = (route := self._route(tables[0])).engine
        paths = {table: route.path(table) for table in tables}
        list_columns = partial(engine.client.list_columns, self._user, set(paths.values()))
        reply = await self._ask(engine, list_columns)
        for table, path in paths.items():
            fields = reply if isinstance(reply, LakegraphError) else reply[path]
            if isinstance(fields, LakegraphError):
                self._fail([table], fields)
            # With no column at all, the engine may have failed to open it. A statement will tell.
            elif shown := {each.name for each in fields}:
                self.rights[table].denied = {
                    c for c in wanted[table] if route.spelt(c) not in shown
                }

    async def _confirm(self, wanted: Wanted) -> None:
        open_: dict[Table, Sequence[str]] = {}
        for table, names in wanted.items():
            rights = self.rights.get(table)
            if rights is None or rights.is_denied or rights.is_confirmed:
                continue
            rights.is_confirmed = True
            binding = table.schema.catalog.binding_for(self._caller.workspace)
            if binding and not binding.reads_rows:
                rights.doubt = _NO_ROWS
            elif listed := [name for name in names if name not in rights.denied]:
                open_[table] = listed
        groups = grouped(open_, lambda table: (table.schema.catalog, table.relation_type))
        batches = [batch for group in groups.values() for batch in self._batches(group, open_)]
        await asyncio.gather(*(self._check({t: open_[t] for t in batch}) for batch in batches))

    def _batches(self, tables: list[Table], wanted: Wanted) -> list[list[Table]]:
        if not isinstance(self._route(tables[0]).engine.client.reader, ReportsRestrictions):
            return [[table] for table in tables]
        widest = max(len(wanted[table]) for table in tables)
        size = max(1, min(TABLES_PER_STATEMENT, COLUMNS_PER_STATEMENT // widest))
        return list(batched(sorted(tables, key=lambda table: table.path), size))

    async def _check(self, wanted: Wanted, *, is_narrowed: bool = False) -> None:
        """Check some tables of one catalog in one statement, and in halves if it does not tell."""
        first, *others = wanted
        route = self._route(first)
        reads = {route.path(t): list(map(route.spelt, names)) for t, names in wanted.items()}
        found = await self._ask(route.engine, partial(self._restrictions, route.engine, reads))
        is_refused = isinstance(found, Forbidden | StatementFailed | TableGone)
        is_personal = isinstance(found, Restrictions) and await self._is_personal(first, found)
        is_unclear = isinstance(found, Restrictions) and (
            is_personal or any(not (it.is_direct and it.table in reads) for it in found.masks)
        )
        if others and (is_refused or is_unclear):
            halves = batched(wanted, (len(wanted) + 1) // 2)
            await asyncio.gather(*(self._check({t: wanted[t] for t in half}) for half in halves))
        elif isinstance(found, Restrictions):
            for table, names in wanted.items():
                self._record(table, names, found, is_alone=not others, is_personal=is_personal)
        elif isinstance(found, Forbidden) and not (is_narrowed or isinstance(found, CannotActAs)):
            await self._check_each_column(first, wanted[first])
        elif is_refused or isinstance(found, BrokenTable) or not route.engine.masks_columns:
            self._fail(wanted, found)
        else:
            for table in wanted:
                self._doubt_masks(table, f"{_NO_MASKS} {found.message}")

    async def _restrictions(
        self, engine: ConfiguredEngine, reads: Mapping[TablePath, Sequence[str]]
    ) -> Restrictions:
        if engine.can_mask:
            return await read_restrictions(engine.client, self._user, reads)
        for path, names in reads.items():
            await engine.client.check_read(self._user, path, names)
        return Restrictions()

    async def _is_personal(self, table: Table, found: Restrictions) -> bool:
        """Tell whether a view that was read can give each user different values."""
        if table.relation_type is RelationType.TABLE:
            return False
        # An engine that does not name the tables behind a view has looked at their SQL itself.
        if not found.tables:
            return found.on_rows
        return await self._store.read(has_personal_view, found.tables)

    async def _check_each_column(self, table: Table, names: Sequence[str]) -> None:
        engine = (route := self._route(table)).engine
        ask = partial(readable_among, engine.client, self._user, route.path(table))
        groups = enumerate(batched(map(route.spelt, names), FIRST_COLUMNS))
        found, failed = split_errors(
            {i: await self._ask(engine, partial(ask, g)) for i, g in groups}
        )
        if errors := [error for error in failed.values() if not isinstance(error, Forbidden)]:
            self._fail([table], errors[0])
            return
        allowed = set[str]().union(*found.values())
        readable = [name for name in names if route.spelt(name) in allowed]
        self.rights[table].is_denied = not readable
        self.rights[table].denied.update(set(names).difference(readable))
        if readable:
            await self._check({table: readable}, is_narrowed=True)

    def _record(
        self,
        table: Table,
        names: Sequence[str],
        found: Restrictions,
        *,
        is_alone: bool,
        is_personal: bool,
    ) -> None:
        rights, route = self.rights[table], self._route(table)
        # A table that is redirected to another catalog has its masks under that name.
        own = [it for it in found.masks if is_alone or it.table == route.path(table)]
        direct = {it.column: it for it in own if it.is_direct}
        rights.masked = {name for name in names if route.spelt(name) in direct}
        rights.conditional = {n for n in rights.masked if direct[route.spelt(n)].is_conditional}
        behind = [it for it in own if not it.is_direct]
        rights.masked_behind = {(it.table, it.column) for it in behind if not it.is_conditional}
        if is_personal or any(it.is_conditional for it in behind):
            rights.doubt = _PERSONAL_VIEW
        engine = route.engine
        if engine.masks_columns and not isinstance(engine.client.reader, ReportsRestrictions):
            self._doubt_masks(table, _NO_MASKS)

    def _doubt_masks(self, table: Table, reason: str) -> None:
        self.rights[table].doubt = _NO_MASKS
        self._on_gap(LeakGapCode.MASKS_UNKNOWN, reason, table.qualified_name)
