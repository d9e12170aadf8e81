"""Finds the tables and columns that no query read in an observed period, and that feed nothing."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from pyroaring import FrozenBitMap
from sqlalchemy import Connection, exists, select

from lakegraph.access.access import Access
from lakegraph.access.capabilities import refusal
from lakegraph.access.partial import PartialList
from lakegraph.identity.name_resolver import NameResolver
from lakegraph.lineage.change_risks import (
    DataArea,
    is_matched,
    may_use,
    read_untraced,
    read_wildcards,
)
from lakegraph.lineage.column_usage import tallies_by_column
from lakegraph.lineage.usage import read_observed_periods
from lakegraph.lineage.walker import Walker, WalkStart
from lakegraph.lineage.walking.graph import Graph
from lakegraph.lineage.walking.walk import Bounds
from lakegraph.model.batches import batched
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.changes import ChangeAction
from lakegraph.model.entities import Catalog, Column, Schema, Table
from lakegraph.model.errors import BadInput, Forbidden
from lakegraph.model.limits import Limits
from lakegraph.model.lineage import LineageDirection
from lakegraph.model.paging import Order, PageRequest
from lakegraph.model.urn import Ref
from lakegraph.model.usage import ObservedPeriod, UnusedDataset, UnusedPage
from lakegraph.store.column_types import among
from lakegraph.store.store import Store
from lakegraph.store.table_order import tables_by_urn
from lakegraph.store.tables import changes, untraced_statements
from lakegraph.store.usage import read_tallies

BATCH = 200
MAX_DAYS = 3_660
# An engine with no query in the first or the last of these days of a period did not observe it.
MARGIN = timedelta(days=4)
# Nor did one with queries on a smaller share of its days. Working days are 71%.
OBSERVED_SHARE = 0.6
UNUSED: Order[UnusedDataset] = Order("unused datasets", lambda each: (each.dataset.urn,), (str,))


@dataclass(eq=False)
class UnusedService:
    _store: Store
    _access: Access
    _walker: Walker
    _name_resolver: NameResolver
    _limits: Limits

    async def page(
        self, caller: Caller, days: int, within: Ref | None, request: PageRequest
    ) -> UnusedPage | None:
        """List what was not used in the last `days`. Returns None if `within` finds nothing."""
        if not 0 < days <= MAX_DAYS:
            raise BadInput(f"`days` must be from 1 to {MAX_DAYS:,}.", ["days"])
        (start,) = map(str, UNUSED.start(request, self._limits) or ("",))
        if await self._access.posters.applies_to(caller):
            raise Forbidden("You post lineage, so you are not shown all that a table feeds.")
        container = await self._access.lookup.one(caller, within, ["within"]) if within else None
        if within and container is None:
            return None
        if not isinstance(container, Catalog | Schema | None):
            raise BadInput("`within` must name a catalog or a schema.", ["within"])
        since, partial_list = _days_ago(days), PartialList(self._access, caller)
        listing = await partial_list.whole_tree(container)
        catalogs = {catalog.name for catalog in listing.catalogs}
        observed = await self._store.read(_observed_catalogs, caller.workspace, catalogs, days)
        following: list[UnusedDataset] = []
        ids = await tables_by_urn(self._store, listing.ids.bitmap, start) if observed else ()
        for number, batch in enumerate(batched(ids, BATCH)):
            self._limits.check(
                "surveyed_datasets", number * BATCH, "The number of tables to look at"
            )
            tables = [
                table
                for table in await self._access.documents.tables(listing, FrozenBitMap(batch))
                if table.urn > start and table.named_path.catalog in observed
                if not refusal(caller, table, Capability.LINEAGE)
            ]
            listed = await partial_list.columns(tables)
            columns = {table: listed[table] for table in tables if table in listed}
            find = partial(self._unused, caller, columns, observed, since)
            found = await self._walker.read_for_caller(caller, None, find)
            following += sorted(found, key=UNUSED.key)
            if len(following) > request.first:
                break
        partial_list.raise_if_unavailable(following)
        return UnusedPage(
            **vars(UNUSED.page(following, request, None)),
            warnings=partial_list.warnings,
            unobserved_catalogs=sorted(catalogs - observed.keys()),
            source_warnings=await self._walker.warnings(caller),
        )

    def _unused(
        self,
        caller: Caller,
        columns: Mapping[Table, Sequence[Column]],
        observed: Mapping[str, ObservedPeriod],
        since: datetime,
        graph: Graph,
    ) -> list[UnusedDataset]:
        workspace, urns = caller.workspace, {table.urn for table in columns}
        tallies = graph.read(read_tallies, workspace, urns, since)
        wanted = {urn: (urn, its) for urn, its in tallies.items()}
        by_column = graph.read(tallies_by_column, workspace, wanted)
        new = graph.read(_read_new, urns, since)
        wildcards = graph.read(read_wildcards, workspace, DataArea(frozenset(observed)))
        has_untraced = graph.read(_has_untraced, workspace)
        bounds = Bounds(LineageDirection.DOWNSTREAM, 1, 2, self._limits.walk_seconds)

        def feeds_anything(start: WalkStart) -> bool:
            walk = start.walk(graph, caller, bounds, every_pair=False)
            return bool(walk and (walk.sides[0].levels[0].sources or walk.sides[0].levels[0].jobs))

        found = []
        for table, its_columns in columns.items():
            read = by_column.get(table.urn, {})
            if (table.urn, "") in new or None in read or is_matched(table, wildcards):
                continue
            is_whole = table.urn not in tallies and not feeds_anything(WalkStart(table))
            unused = [
                column
                for column in its_columns
                if (name := column.name.lower()) not in read and (table.urn, name) not in new
                if is_whole or not feeds_anything(WalkStart(table, column.parts))
            ]
            untraced: Sequence[Any] = ()
            if has_untraced and (is_whole or unused):
                untraced = graph.read(read_untraced, self._name_resolver, workspace, table, since)
            unused = [c for c in unused if not any(may_use(row, c.name) for row in untraced)]
            if (is_whole := is_whole and not untraced) or unused:
                period = observed[table.named_path.catalog]
                found.append(UnusedDataset(table, is_whole, unused, period))
        return found


def _days_ago(days: int) -> datetime:
    return datetime.now(UTC) - timedelta(days=days)


def _observed_catalogs(
    db: Connection, workspace: str, catalogs: Collection[str], days: int
) -> dict[str, ObservedPeriod]:
    """Find the catalogs whose queries were recorded throughout the last `days`."""
    areas = {DataArea(frozenset([name])): name for name in catalogs}
    since, margin = _days_ago(days), min(MARGIN, timedelta(days=days) / 2)
    return {
        areas[area]: period
        for area, period in read_observed_periods(db, workspace, areas, since).items()
        if period.start <= since + margin and period.end >= _days_ago(0) - margin
        if period.days >= days * OBSERVED_SHARE
    }


def _has_untraced(db: Connection, workspace: str) -> bool:
    return bool(db.scalar(select(exists().where(untraced_statements.c.workspace == workspace))))


def _read_new(db: Connection, urns: Collection[str], since: datetime) -> set[tuple[str, str]]:
    """Read the tables and columns that a sync saw appear since then. A table has no column name."""
    log = changes.c
    actions = log.action.in_([ChangeAction.CREATED, ChangeAction.COLUMNS_CHANGED])
    query = select(*log["urn", "action", "after"]).where(
        among(log.urn, urns), actions, log.at >= since
    )
    return {
        (urn, name)
        for urn, action, added in db.execute(query)
        for name in ([""] if action == ChangeAction.CREATED else (c["name"].lower() for c in added))
    }
