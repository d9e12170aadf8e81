"""Whether a caller may be told where a statement stands. A file is often named after a table."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from lakegraph.access.datasets import TableFinder
from lakegraph.access.graph import GraphVisibility
from lakegraph.model.caller import Caller
from lakegraph.model.errors import unwrap
from lakegraph.store.column_types import among
from lakegraph.store.graph import keyed_vertices, named_vertices
from lakegraph.store.snapshot import read_listings
from lakegraph.store.store import Store
from lakegraph.store.tables import entity_names, relations

_WORD = re.compile(r"[^\W_]+")
_MOST_WORDS_IN_A_NAME = 12


class Place(NamedTuple):
    text: str
    # The name of the job or model that it is in, if it is in one.
    within_id: int | None


class PlaceVisibility:
    def __init__(self, store: Store, tables: TableFinder, graph: GraphVisibility) -> None:
        self._store = store
        self._tables = tables
        self._graph = graph

    async def visible(self, caller: Caller, places: Collection[Place]) -> set[Place]:
        """Those that are in nothing hidden, and whose words spell no hidden table's name."""
        if not places:
            return set()
        spelt = {place: set(_names_in(place.text)) for place in places}
        hidden = await self._hidden_names(caller, set[str]().union(*spelt.values()))
        seen = await self._seen(caller, {each.within_id for each in places if each.within_id})
        return {
            place
            for place in places
            if hidden.isdisjoint(spelt[place]) and (not place.within_id or place.within_id in seen)
        }

    async def _hidden_names(self, caller: Caller, names: Collection[str]) -> set[str]:
        """Those that some table has, and no table that the caller sees."""
        listings = await self._store.read(read_listings, among(relations.c.folded_name, names))
        found = await self._tables.find(caller, {it.path for it in listings if not it.is_removed})
        seen = {path.table.lower() for path, table in found.items() if unwrap(table)}
        return {path.table.lower() for path in found} - seen

    async def _seen(self, caller: Caller, name_ids: Collection[int]) -> set[int]:
        key = entity_names.c.name_id
        query = named_vertices(key).where(among(key, name_ids))
        vertices = dict(await self._store.read(keyed_vertices, query))
        found = await self._graph.reveal(caller, vertices.values())
        return {name_id for name_id, vertex in vertices.items() if unwrap(found[vertex.id])}


def _names_in(text: str) -> Iterator[str]:
    """`load-pay_slips.sql` could be named after `pay`, `slips` or `pay_slips`, among others."""
    words = _WORD.findall(text.lower())
    for start in range(len(words)):
        for end in range(start + 1, min(start + _MOST_WORDS_IN_A_NAME, len(words)) + 1):
            yield from (joint.join(words[start:end]) for joint in ("_", "-", " ", ""))
