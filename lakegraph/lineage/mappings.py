"""The columns on edges, as one caller sees them."""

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
from lakegraph.model.mappings import ColumnMapping, Crossing, EdgeColumns, Feed, KnownColumns

_Known = Mapping[Crossing, KnownColumns]
_NO_COLUMN = KnownColumns(tuple, 0, is_complete=True)


class MappingService:
    def __init__(self, access: Access, walker: Walker) -> None:
        self._walker = walker
        self._access = access

    async def of_edges(self, caller: Caller, feeds: Sequence[Feed]) -> list[Outcome[EdgeColumns]]:
        known = {
            at: await self._walker.read_to_show(caller, at, partial(_known, alike))
            for at, alike in grouped(feeds, lambda feed: feed.at).items()
        }
        ends = defaultdict[Entity, set[tuple[str, ...]]](set)
        for feed in feeds:
            for crossing, origin in feed.origins.items():
                if origin and (links := known[feed.at].get(crossing, _NO_COLUMN).links):
                    ends[origin].update(link.column for link in links)
                    ends[feed.target].update(link.to for link in links if link.to)
        visible = await visible_columns(self._access, caller, ends)
        return [attempt(partial(_shown, known[feed.at], visible), feed) for feed in feeds]


def _known(feeds: Sequence[Feed], graph: Graph) -> _Known:
    """Without those of which nothing is known."""
    crossings = {crossing for feed in feeds for crossing in feed.origins}
    into = graph.columns({crossing.target for crossing in crossings})
    known = {c: into[c.target][c] for c in crossings if c in into[c.target]}
    unmapped = crossings - known.keys()
    pairings = graph.pairings({crossing.job for crossing in unmapped if crossing.job})
    known |= {
        c: _NO_COLUMN
        for c in unmapped
        if c.job and not pairings[c.job].beyond(c.origin, DOWN, [c.target])
    }
    return {crossing: each for crossing, each in known.items() if each.links or each.is_complete}


def _shown(
    known: _Known, visible: Mapping[Entity, Outcome[VisibleColumns | None]], feed: Feed
) -> EdgeColumns:
    confidences: dict[tuple[str, str, str, bool], list[str]] = {}
    told = []
    for crossing, origin in feed.origins.items():
        if origin is None or crossing not in known:
            continue
        links = known[crossing].links if feed.taken is None else feed.taken.get(crossing, ())
        if links and known[crossing].links:
            its_own, targets = unwrap(visible[origin]), unwrap(visible[feed.target])
            if its_own is None or targets is None:
                continue
            key = origin.id
            for link in links:
                column, to = its_own.spell(link.column), targets.spell(link.to) if link.to else ""
                if column and to is not None:
                    mapping = (to, key, column, link.is_indirect)
                    confidences.setdefault(mapping, []).append(link.confidence)
        told.append(known[crossing].is_complete and not known[crossing].lacks_filters)
    mappings = [
        ColumnMapping(key, column, to or None, is_indirect, strongest(each))
        for (to, key, column, is_indirect), each in sorted(confidences.items())
    ]
    return EdgeColumns(mappings if told else None, len(told) == len(feed.origins) and all(told))
