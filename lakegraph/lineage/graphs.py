"""Builds lineage graphs (of an entity, or of two dates), and loads their edges' columns."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from lakegraph.access.access import Access
from lakegraph.access.capabilities import refusal
from lakegraph.access.columns import VisibleColumns, visible_columns
from lakegraph.identity.parsing import parse_address
from lakegraph.lineage.results import (
    Subgraph,
    build_collapsed_subgraph,
    build_graph,
    build_nodes,
    build_subgraph,
)
from lakegraph.lineage.walker import Walker, WalkStart, count_walk, vertices_in, within_budget
from lakegraph.lineage.walking.graph import Graph
from lakegraph.lineage.walking.walk import Bounds
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Entity, Traceable
from lakegraph.model.errors import BadInput, Outcome, attempt, unwrap
from lakegraph.model.limits import Limits
from lakegraph.model.lineage import (
    EdgeChange,
    LineageDiff,
    LineageDirection,
    LineageGraph,
    LineageNode,
    LineageRequest,
    SourceWarning,
    strongest,
)
from lakegraph.model.mappings import ColumnMapping, EdgeColumns, EdgeColumnsKey, Hop, HopColumns
from lakegraph.store.consistent_read import Memo
from lakegraph.store.graph_cache import DOWN

_ColumnsByHop = Mapping[Hop, HopColumns]
_NO_COLUMN = HopColumns(tuple, 0, is_complete=True)
# A larger graph is built on a thread, or it would hold up other requests.
NODES_ON_THE_LOOP = 500
# The walks of such graphs are kept, up to this many nodes in all. A node takes about a kilobyte.
KEPT_NODES = 30_000


@dataclass(eq=False)
class _Walked:
    """What a walk found, before anyone has decided which of its nodes a caller sees."""

    subgraph: Subgraph
    root_id: int
    # All that it passed, which count against a request's budget.
    graph_nodes: Sized
    ran_out_of_time: bool
    # What the last caller saw of each node, with the nodes and edges in order for that.
    last_shown: tuple[Mapping[int, Entity | None], LineageGraph] | None = None


def _kept_size(walked: _Walked | None) -> int:
    if walked is None or walked.ran_out_of_time or len(walked.graph_nodes) <= NODES_ON_THE_LOOP:
        return 0
    return len(walked.graph_nodes) + len(walked.subgraph.edges) // 4


class MappingService:
    def __init__(self, access: Access, walker: Walker) -> None:
        self._walker = walker
        self._access = access

    async def of_edges(
        self, caller: Caller, edges: Sequence[EdgeColumnsKey]
    ) -> list[Outcome[EdgeColumns]]:
        known = {
            at: await self._walker.read_for_caller(caller, at, partial(_read_columns, group))
            for at, group in grouped(edges, lambda edge: edge.at).items()
        }
        ends = defaultdict[Entity, set[tuple[str, ...]]](set)
        for edge in edges:
            for hop, origin in edge.origins.items():
                if origin and (links := known[edge.at].get(hop, _NO_COLUMN).links):
                    ends[origin].update(link.column for link in links)
                    ends[edge.target].update(link.to for link in links if link.to)
        visible = await visible_columns(self._access, caller, ends)
        return [attempt(partial(_mappings, known[edge.at], visible), edge) for edge in edges]


class GraphService:
    def __init__(
        self,
        access: Access,
        walker: Walker,
        mappings: MappingService,
        limits: Limits,
        secret: bytes,
    ) -> None:
        self._access = access
        self._walker = walker
        self._mappings = mappings
        self._limits = limits
        self._secret = secret
        self._walks = Memo(_kept_size, KEPT_NODES)

    async def lineage(
        self, caller: Caller, root: Traceable, request: LineageRequest
    ) -> LineageGraph:
        await self._access.capabilities.require(caller, root, Capability.LINEAGE)
        if request.depth is not None and request.depth < 0:
            raise BadInput("`depth` cannot be negative. Null is unbounded.", ["depth"])
        self.check_max_nodes(request.max_nodes)
        start = await self._walker.start(caller, root, request.column, request.as_of)
        count_walk(caller, self._limits)
        return await self._walker.retry_on_merge(partial(self._lineage, caller, start, request))

    async def difference(
        self, caller: Caller, root: Traceable, arguments: tuple[datetime, LineageRequest]
    ) -> LineageDiff:
        since, request = arguments
        if request.as_of and request.as_of < since:
            raise BadInput("`to` is before `from`.", ["to"])
        before = await self.lineage(caller, root, replace(request, as_of=since))
        after = await self.lineage(caller, root, request)
        earlier = {edge.key: edge for edge in before.edges}
        kept = [EdgeChange(earlier[edge.key], edge) for edge in after.edges if edge.key in earlier]
        keys = {
            e: key for pair in kept for e in (pair.before, pair.after) if (key := e.columns_key)
        }
        found = await self._mappings.of_edges(caller, list(keys.values()))
        mappings = {edge: unwrap(each).mappings for edge, each in zip(keys, found, strict=True)}
        changed = [pair for pair in kept if mappings.get(pair.before) != mappings.get(pair.after)]
        return LineageDiff(before, after, changed)

    async def counts(
        self, caller: Caller, roots: Sequence[Traceable], side: LineageDirection
    ) -> list[Outcome[int]]:
        def count(graph: Graph) -> dict[Entity, int]:
            vertices = vertices_in(graph, caller.workspace, roots)
            nearest = graph.nearest({vertex.id for vertex in vertices.values()}, side)
            return {root: len(nearest[v.id] - {v.id}) for root, v in vertices.items()}

        counts = await self._walker.read_for_caller(caller, None, count)
        return [refusal(caller, root, Capability.LINEAGE) or counts.get(root, 0) for root in roots]

    async def _lineage(
        self, caller: Caller, start: WalkStart, request: LineageRequest
    ) -> LineageGraph:
        root, read = start.root, partial(self._walk, caller, start, request)
        walked = await self._walker.read_for_caller(caller, request.as_of, read)
        warnings = await self._walker.warnings(caller)
        if walked is None:
            alone = LineageNode(root.id, root.kind, root, 0, False, False)
            return LineageGraph([alone], [], False, warnings)
        shown = await self._walker.reveal(caller, walked.subgraph.vertices, (walked.root_id, root))
        if (last := walked.last_shown) is None or last[0] != shown:
            last = walked.last_shown = shown, await self.present(caller, walked.subgraph, shown, ())
        return replace(last[1], warnings=warnings)

    async def present(
        self,
        caller: Caller,
        subgraph: Subgraph,
        shown: Mapping[int, Entity | None],
        warnings: Sequence[SourceWarning],
    ) -> LineageGraph:
        def build() -> LineageGraph:
            return build_graph(subgraph, build_nodes(subgraph, self._secret, shown), warnings)

        is_small = len(subgraph.graph_nodes) <= NODES_ON_THE_LOOP
        return build() if is_small else await self._walker.run_on_thread(caller, build)

    def check_max_nodes(self, max_nodes: int) -> None:
        if max_nodes < 1:
            raise BadInput("`maxNodes` must be at least 1.", ["maxNodes"])
        self._limits.check("lineage_nodes", max_nodes, "`maxNodes`")

    def _walk(
        self, caller: Caller, start: WalkStart, request: LineageRequest, graph: Graph
    ) -> _Walked | None:
        """Walk from the root. Returns None if it has no node."""
        bounds = Bounds(
            request.direction,
            request.depth,
            request.max_nodes,
            self._limits.walk_seconds,
            _platforms(request.platforms, start.root),
            counts_jobs=not request.collapse_jobs,
        )

        def walk() -> _Walked | None:
            found = start.walk(graph, caller, bounds, every_pair=not request.collapse_jobs)
            if found is None:
                return None
            if request.collapse_jobs:
                subgraph = build_collapsed_subgraph(graph, found, self._limits)
            else:
                subgraph = build_subgraph(graph, found)
            return _Walked(subgraph, found.root.id, found.graph_nodes, found.ran_out_of_time)

        key = (caller.workspace, start.root.urn, start.column, start.is_withheld, bounds)
        return within_budget(
            caller, self._limits, partial(graph.remembered, self._walks, key, walk)
        )


def _platforms(wanted: Collection[str] | None, root: Traceable) -> frozenset[str] | None:
    if wanted is None:
        return None
    # A registered MariaDB keeps its own platform, though its names are read as those of MySQL.
    spellings = {root.platform, *wanted, *(parse_address(name).platform for name in wanted)}
    return frozenset(each.lower() for each in spellings)


def _read_columns(edges: Sequence[EdgeColumnsKey], graph: Graph) -> _ColumnsByHop:
    """Read the column lineage of the edges' hops, leaving out those where it is unknown."""
    hops = {hop for edge in edges for hop in edge.origins}
    into = graph.columns({hop.target for hop in hops})
    known = {c: into[c.target][c] for c in hops if c in into[c.target]}
    unmapped = hops - known.keys()
    pairings = graph.pairings({hop.job for hop in unmapped if hop.job})
    known |= {
        c: _NO_COLUMN
        for c in unmapped
        if c.job and not pairings[c.job].beyond(c.origin, DOWN, [c.target])
    }
    return {hop: each for hop, each in known.items() if each.links or each.is_complete}


def _mappings(
    known: _ColumnsByHop,
    visible: Mapping[Entity, Outcome[VisibleColumns | None]],
    edge: EdgeColumnsKey,
) -> EdgeColumns:
    """Build one edge's mappings from the columns that the caller sees."""
    confidences: dict[tuple[str, str, str, bool], list[str]] = {}
    complete = []
    for hop, origin in edge.origins.items():
        if origin is None or hop not in known:
            continue
        links = known[hop].links if edge.taken is None else edge.taken.get(hop, ())
        is_broken = False
        if links and known[hop].links:
            origins, targets = unwrap(visible[origin]), unwrap(visible[edge.target])
            if origins is None or targets is None:
                continue
            key = origin.id
            for link in links:
                column, to = origins.spell(link.column), targets.spell(link.to) if link.to else ""
                if column and to is not None:
                    mapping = (to, key, column, link.is_indirect)
                    confidences.setdefault(mapping, []).append(link.confidence)
                elif to is not None:
                    is_broken |= origins.has_lost(link.column)
        complete.append(known[hop].is_complete and not known[hop].lacks_filters and not is_broken)
    mappings = [
        ColumnMapping(key, column, to or None, is_indirect, strongest(each), edge)
        for (to, key, column, is_indirect), each in sorted(confidences.items())
    ]
    is_complete = len(complete) == len(edge.origins) and all(complete)
    return EdgeColumns(mappings if complete else None, is_complete)
