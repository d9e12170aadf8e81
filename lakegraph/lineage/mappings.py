"""The columns on edges, as one caller sees them."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial

from sqlalchemy import Connection

from lakegraph.access.access import Access
from lakegraph.access.columns import VisibleColumns, visible_columns
from lakegraph.lineage.walking.graph import Pairing
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Entity
from lakegraph.model.errors import Outcome, attempt, unwrap
from lakegraph.model.lineage import strongest
from lakegraph.model.mappings import ColumnMapping, Crossing, EdgeColumns, Feed
from lakegraph.store.column_facts import KnownColumns, read_known_columns, read_mapped_crossings
from lakegraph.store.store import Store

_Known = Mapping[Crossing, KnownColumns]
_NO_COLUMN = KnownColumns(frozenset(), is_complete=True)


class MappingService:
    def __init__(self, store: Store, access: Access) -> None:
        self._store = store
        self._access = access

    async def of_edges(self, caller: Caller, feeds: Sequence[Feed]) -> list[Outcome[EdgeColumns]]:
        known = {
            at: await self._store.read(_known, alike, at)
            for at, alike in grouped(feeds, lambda feed: feed.at).items()
        }
        ends = {
            entity
            for feed in feeds
            for crossing, origin in feed.origins.items()
            if origin and known[feed.at].get(crossing, _NO_COLUMN).links
            for entity in (origin, feed.target)
        }
        visible = await visible_columns(self._access.tree, caller, ends)
        return [attempt(partial(_shown, known[feed.at], visible), feed) for feed in feeds]


def _known(db: Connection, feeds: Sequence[Feed], at: datetime | None) -> _Known:
    """Without those of which nothing is known."""
    crossings = {crossing for feed in feeds for crossing in feed.origins}
    known = read_known_columns(db, {c.origin for c in crossings}, {c.target for c in crossings}, at)
    unmapped = crossings - known.keys()
    jobs = {crossing.job for crossing in unmapped if crossing.job}
    pairing = Pairing(read_mapped_crossings(db, jobs, at) if jobs else ())
    known |= {crossing: _NO_COLUMN for crossing in unmapped if not pairing.feeds(crossing)}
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
        told.append(known[crossing].is_complete)
    mappings = [
        ColumnMapping(key, column, to or None, is_indirect, strongest(each))
        for (to, key, column, is_indirect), each in sorted(confidences.items())
    ]
    return EdgeColumns(mappings if told else None, len(told) == len(feed.origins) and all(told))
