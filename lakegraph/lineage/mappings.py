"""Loads the column lineage of edges, as one caller sees it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

from lakegraph.access.access import Access
from lakegraph.access.columns import VisibleColumns, visible_columns
from lakegraph.lineage.walker import Walker
from lakegraph.lineage.walking.graph import Graph
from lakegraph.lineage.walking.records import DOWN
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Entity
from lakegraph.model.errors import Outcome, attempt, unwrap
from lakegraph.model.lineage import strongest
from lakegraph.model.mappings import ColumnMapping, EdgeColumns, EdgeColumnsKey, Hop, HopColumns

_ColumnsByHop = Mapping[Hop, HopColumns]
_NO_COLUMN = HopColumns(tuple, 0, is_complete=True)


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
        complete.append(known[hop].is_complete and not known[hop].lacks_filters)
    mappings = [
        ColumnMapping(key, column, to or None, is_indirect, strongest(each))
        for (to, key, column, is_indirect), each in sorted(confidences.items())
    ]
    is_complete = len(complete) == len(edge.origins) and all(complete)
    return EdgeColumns(mappings if complete else None, is_complete)
