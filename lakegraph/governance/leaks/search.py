"""Finds one user's leaks among the tables that a caller sees.

1. The engines tell what they keep from the user, in the tables that feed anything.
2. The column lineage is followed from only those columns.
3. The engines confirm which of the columns at the far end the user can read.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from lakegraph.access.user_rights import Inquiry
from lakegraph.governance.leaks.flow_graph import ColumnKey, FlowGraph, Place
from lakegraph.governance.leaks.gaps import Gaps
from lakegraph.governance.leaks.starts import Starts
from lakegraph.governance.leaks.table_hops import Ends
from lakegraph.governance.leaks.visible_lineage import VisibleLineage
from lakegraph.lineage.walker import Walker
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Catalog, Entity, Schema, Table
from lakegraph.model.leaks import Leak, LeakGapCode, Restriction, TableColumn
from lakegraph.model.limits import Limits
from lakegraph.model.naming import pick

_NO_LINEAGE = "No table that you see has lineage out of it, so there was nothing to follow."
_NO_ACCESS = "This user can read none of the tables that were checked. Is the name right?"
_UNTRACED = (
    "Denied values may take these hops to a table that the user can read, "
    "and their column lineage is unknown or incomplete."
)
_UNSEEN = (
    "Denied values may go this way to a table that the user can read, "
    "through a table or job that is gone or that you do not see."
)
_MAY_DIFFER = (
    "The two catalogs have tables of the same name, which may be one table. "
    "Declare their metastores to settle that."
)


class _Denied(NamedTuple):
    column: TableColumn
    restriction: Restriction


class Findings(NamedTuple):
    leaks: list[Leak]
    # How many of the columns that were kept from the user could have leaked.
    restricted_column_count: int


@dataclass(eq=False)
class LeakSearch:
    """One search. What it cannot check goes into `_gaps`."""

    _walker: Walker
    _limits: Limits
    _caller: Caller
    _lineage: VisibleLineage
    _inquiry: Inquiry
    _gaps: Gaps

    async def run(self, starts: Starts, within: Entity | None, *, is_known: bool) -> Findings:
        """`is_known` tells whether a token or an identity provider has ever named the user."""
        feeding = {each.urn for each in (await self._lineage.reveal(starts.feeding)).values()}
        feeding |= {origin for origin, _ in starts.untraced_views}
        twins = starts.shared | starts.aliases.keys()
        listings = await self._lineage.tables(feeding | twins)
        listings = {urn: its for urn, its in listings.items() if _is_within(its, within)}
        self._limits.check("surveyed_datasets", len(listings), "The number of tables to look at")
        if feeding.isdisjoint(listings):
            self._gaps.add(LeakGapCode.NO_LINEAGE, _NO_LINEAGE)

        await self._inquiry.find_restrictions(await self._columns_of(listings))
        denied = dict(self._denied_columns(listings))
        flows, untraced = await self._lineage.downstream_of(denied)
        reached = flows.reached_from(denied)

        with_twins = [key for key in denied if key[0] in twins]
        beside = {other for urn, _ in with_twins for other in (urn, *starts.aliases.get(urn, ()))}
        await self._inquiry.confirm_reads(await self._columns_of({u for u, _ in reached} | beside))
        pair_up = partial(self._pair_up, flows, denied, reached)
        leaks = await self._walker.run_on_thread(self._caller, pair_up)
        leaks += self._in_second_catalogs({key: denied[key] for key in with_twins}, starts.aliases)

        holding = {urn for urn, _ in (*denied, *reached)}
        await self._note_unfollowed(holding, untraced, starts)
        await self._note_no_access(may_be_misspelt=not (is_known or within))
        return Findings(leaks, len({*filter(flows.has_flow_from, denied), *with_twins}))

    async def _columns_of(self, urns: Collection[str]) -> dict[Table, list[str]]:
        listings = await self._lineage.tables(urns)
        return await self._lineage.column_names([t for its in listings.values() for t in its])

    def _denied_columns(
        self, listings: Mapping[str, Sequence[Table]]
    ) -> Iterator[tuple[ColumnKey, _Denied]]:
        """Yield what is kept from the user. Of a table's listings, the home comes last and wins."""
        for urn, tables in listings.items():
            for table in reversed(tables):
                rights = self._inquiry.rights.get(table)
                # Lacking a catalog that also lists a table is not being denied that table.
                if rights and rights.restricts_any and (rights.has_catalog or table is tables[0]):
                    for column in self._lineage.columns[table]:
                        if restriction := rights.restriction(column.name):
                            denied = _Denied(TableColumn(table, column), restriction)
                            yield (urn, column.name), denied

    def _readable(self, urn: str, name: str) -> Iterator[tuple[TableColumn, str | None]]:
        """Yield the column in each catalog that lets the user read it, with any doubt of that."""
        for table in self._lineage.listings.get(urn, ()):
            rights = self._inquiry.rights.get(table)
            column = rights and pick(self._lineage.columns[table], name)
            if rights and column and rights.may_read(column.name):
                yield TableColumn(table, column), rights.doubt_about(column.name)

    def _pair_up(
        self, flows: FlowGraph, denied: Mapping[ColumnKey, _Denied], reached: Iterable[ColumnKey]
    ) -> list[Leak]:
        leaks, walked = [], 0
        for urn, name in reached:
            if not (options := list(self._readable(urn, name))):
                continue
            copy, doubt = min(options, key=lambda option: self._is_obstructed(*option))
            is_behind_masks = self._inquiry.rights[copy.table].masked_behind
            is_masked = partial(self._is_masked_behind, copy.table) if is_behind_masks else None
            for key, trail in flows.trails_into(Place(copy.table, (name,)), is_masked):
                walked += 1
                if origin := denied.get(key):
                    leaks.append(Leak(origin.column, copy, origin.restriction, trail, doubt))
            self._limits.check("walked_nodes", walked, "The number of columns on paths to copies")
        return leaks

    def _is_obstructed(self, copy: TableColumn, doubt: str | None) -> tuple[bool, bool]:
        return bool(self._inquiry.rights[copy.table].masked_behind), bool(doubt)

    def _is_masked_behind(self, view: Table, place: Place) -> bool:
        tables = self._lineage.listings.get(place.dataset.urn, ())
        return any(self._inquiry.is_masked_behind(view, each, place.parts[0]) for each in tables)

    def _in_second_catalogs(
        self, denied: Mapping[ColumnKey, _Denied], aliases: Mapping[str, Collection[str]]
    ) -> Iterator[Leak]:
        for (urn, name), (origin, restriction) in denied.items():
            for other in (urn, *sorted(aliases.get(urn, ()))):
                options = (it for it in self._readable(other, name) if it[0].table != origin.table)
                if found := next(options, None):
                    doubt = found[1] if other == urn else _MAY_DIFFER
                    yield Leak(origin, found[0], restriction, None, doubt)

    async def _note_unfollowed(
        self, holding: Set[str], untraced: Set[Ends], starts: Starts
    ) -> None:
        """Note where denied values could not be followed, and a readable table lies beyond."""
        untraced = {ends for ends in untraced | starts.untraced_views if ends[0] in holding}
        roots = {*holding, *(target for _, target in untraced)}
        hops = await self._lineage.hops_below(roots, starts.into_dropped)
        bridged = {ends for ends in hops.bridged if ends[0] in holding}
        below = await self._columns_of(hops.below(target for _, target in untraced | bridged))
        await self._inquiry.find_restrictions(below)
        rights, names = self._inquiry.rights, self._lineage.names
        leading = hops.above(t.urn for t in below if t in rights and not rights[t].is_denied)
        for code, message, found in (
            (LeakGapCode.NO_COLUMN_LINEAGE, _UNTRACED, untraced),
            (LeakGapCode.UNSEEN_STEP, _UNSEEN, bridged),
        ):
            for origin, target in found:
                if target in leading:
                    self._gaps.add(code, message, f"{names[origin]} > {names[target]}")

    async def _note_no_access(self, *, may_be_misspelt: bool) -> None:
        """A misspelt name is denied everything, and so would seem to have no leaks."""
        catalogs, checked = await self._lineage.catalogs(), self._inquiry.rights.values()
        is_denied_all = may_be_misspelt and checked and all(each.is_denied for each in checked)
        if is_denied_all or (catalogs and await self._inquiry.lacks_all(catalogs)):
            self._gaps.add(LeakGapCode.NO_ACCESS, _NO_ACCESS)


def _is_within(listings: Sequence[Table], within: Entity | None) -> bool:
    match within:
        case Catalog():
            return any(table.schema.catalog.urn == within.urn for table in listings)
        case Schema():
            return any(table.schema.urn == within.urn for table in listings)
    return within is None or within.urn == listings[0].urn
