"""Reads the tables, columns and flows that one caller sees, for one leak report."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeAlias

from lakegraph.access.access import Access
from lakegraph.access.columns import VisibleColumns, visible_columns
from lakegraph.access.expressions import visible_expressions
from lakegraph.access.partial import PartialList
from lakegraph.governance.copies import Copy, copies_from, top_name
from lakegraph.governance.leaks.flow_builder import FlowBuilder
from lakegraph.governance.leaks.flow_graph import ColumnKey, FlowGraph
from lakegraph.governance.leaks.table_hops import Ends, TableHops, between_seen, read_hops_below
from lakegraph.lineage.walker import Walker
from lakegraph.lineage.walking.graph import Graph
from lakegraph.model.batches import grouped_pairs
from lakegraph.model.caller import Caller
from lakegraph.model.entities import (
    Catalog,
    Column,
    Dataset,
    Entity,
    ExternalDataset,
    Table,
)
from lakegraph.model.errors import split_errors
from lakegraph.model.limits import Limits
from lakegraph.model.mappings import Hop
from lakegraph.model.paths import split_name
from lakegraph.store.graph import Vertex
from lakegraph.store.graph_cache import UP
from lakegraph.store.store import Store

_SourcesByHop: TypeAlias = Mapping[Hop, Sequence[str]]


class Downstream(NamedTuple):
    """Where the values of some columns go."""

    flows: FlowGraph
    # The hops that may carry columns which their lineage does not name.
    untraced: set[Ends]


@dataclass(eq=False)
class VisibleLineage:
    """Leaves out whatever is hidden from the caller, and whatever lies only beyond that."""

    _store: Store
    _access: Access
    _walker: Walker
    _limits: Limits
    _caller: Caller
    # It is told of what an engine fails on, which is left out too.
    _partial_list: PartialList

    def __post_init__(self) -> None:
        # By URN, each table in every catalog that lists it for the caller, its home first.
        self.listings: dict[str, list[Table]] = {}
        self.columns: dict[Dataset, list[Column]] = {}
        # The qualified name of all that was found visible, by URN.
        self.names: dict[str, str] = {}

    async def reveal(self, vertices: Collection[Vertex]) -> dict[int, Entity]:
        found = await self._access.graph.visible_entities(self._caller, vertices)
        decided = await self._partial_list.drop_undecided(found)
        seen = {id_: entity for id_, entity in decided.items() if entity}
        self.names |= {entity.urn: entity.qualified_name for entity in seen.values()}
        return seen

    async def catalogs(self) -> list[Catalog]:
        return await self._partial_list.catalogs()

    async def tables(self, urns: Collection[str]) -> dict[str, list[Table]]:
        """Find the listings of the tables among these datasets."""
        if new := set(urns) - self.listings.keys():
            found = await self._access.tree.listings(self._caller, new)
            self.listings |= await self._partial_list.drop_undecided(found)
            self.names |= {u: its[0].qualified_name for u in new if (its := self.listings.get(u))}
        return {urn: tables for urn in urns if (tables := self.listings.get(urn))}

    async def column_names(self, tables: Collection[Table]) -> dict[Table, list[str]]:
        if new := [table for table in tables if table not in self.columns]:
            outcomes = await self._access.granted_columns.columns(self._caller, new)
            listed, failed = split_errors(outcomes)
            self._partial_list.warn_of_columns(failed)
            self.columns.update(listed.items())
        return {t: [c.name for c in self.columns[t]] for t in tables if t in self.columns}

    async def downstream_of(self, origins: Iterable[ColumnKey]) -> Downstream:
        names = grouped_pairs((urn, top_name(column)) for urn, column in origins)

        def walk(graph: Graph) -> tuple[set[Copy], set[Hop], list[Vertex], _SourcesByHop]:
            copies, untraced, vertices = copies_from(
                self._caller.workspace, names, self._limits, graph
            )
            return copies, untraced, vertices, _sources_of({copy.hop for copy in copies}, graph)

        copies, untraced, vertices, sources = await self._walker.read_for_caller(
            self._caller, None, walk
        )
        seen = await self.reveal(vertices)
        listings = await self.tables({e.urn for e in seen.values() if isinstance(e, Table)})
        seen |= {id_: listings[e.urn][0] for id_, e in seen.items() if e.urn in listings}
        copies = {copy for copy in copies if all(id_ in seen for id_ in copy.hop if id_)}
        spellers = await self._spellers(copies, seen)
        targets = {copy.hop.target for copy in copies}
        found = await visible_expressions(self._access, self._store, self._caller, targets, None)
        expressions = grouped_pairs(
            ((hop, split_name(column), split_name(to)), sql) for hop, column, to, sql in found
        )
        builder = FlowBuilder(seen, self.columns, spellers, expressions, sources)
        flows = await self._walker.run_on_thread(self._caller, partial(builder.build, copies))
        ends = ((seen.get(hop.origin), seen.get(hop.target)) for hop in untraced)
        return Downstream(flows, {(a.urn, b.urn) for a, b in ends if a and b})

    async def hops_below(
        self, urns: Collection[str], into_dropped: Mapping[int, Collection[int]]
    ) -> TableHops:
        walk = partial(read_hops_below, self._caller.workspace, urns, into_dropped, self._limits)
        hops, vertices = await self._walker.read_for_caller(self._caller, None, walk)
        # An admin is shown a dropped table's name, but what it was made from is no longer current.
        dropped = set[int]().union(*into_dropped.values())
        seen = await self.reveal([vertex for vertex in vertices if vertex.id not in dropped])
        return await self._walker.run_on_thread(self._caller, partial(between_seen, hops, seen))

    async def _spellers(
        self, copies: Collection[Copy], seen: Mapping[int, Entity]
    ) -> dict[Entity, VisibleColumns]:
        named = grouped_pairs(
            (seen[id_], path)
            for copy in copies
            for id_, path in ((copy.hop.origin, copy.column), (copy.hop.target, copy.to))
        )
        tables = await self.column_names([each for each in named if isinstance(each, Table)])
        found: dict[Entity, VisibleColumns] = {
            t: VisibleColumns(t, self.columns[t]) for t in tables
        }
        if external := [each for each in named if isinstance(each, ExternalDataset)]:
            paths: dict[Entity, list[tuple[str, ...]]] = {each: named[each] for each in external}
            checked = await visible_columns(self._access, self._caller, paths)
            decided = await self._partial_list.drop_undecided(checked)
            found |= {dataset: columns for dataset, columns in decided.items() if columns}
            self.columns |= await self._partial_list.columns(external)
        return found


def _sources_of(hops: Collection[Hop], graph: Graph) -> _SourcesByHop:
    into = graph.adjacency({hop.target for hop in hops}, UP).values()
    by_ends = {(edge.from_id, edge.to_id): edge.sources for each in into for edge in each.edges}
    return {hop: by_ends.get((hop.job or hop.origin, hop.target), ()) for hop in hops}
