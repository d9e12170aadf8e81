"""Lists documents in name order, reading the names of only those that a page may need."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection, select

from lakegraph.search.checker import LARGEST_BATCH
from lakegraph.search.words import initials
from lakegraph.store.column_types import among
from lakegraph.store.search_index import NO_DOCUMENTS, Documents, Key, Range
from lakegraph.store.search_view import IndexView
from lakegraph.store.store import Store
from lakegraph.store.tables import catalogs, entities, relations, schemas

_ROWS = (
    (relations, Range.TABLES, Range.SCHEMAS),
    (schemas, Range.SCHEMAS, Range.CATALOGS),
    (catalogs, Range.CATALOGS, Range.ENTITIES),
    (entities, Range.ENTITIES, 2**32 - 1),
)


class NameRank(NamedTuple):
    """A position in name order."""

    folded_name: str
    urn: str
    document: int


@dataclass(eq=False)
class NameOrder:
    """The index groups documents by their initials, and the store has their whole names."""

    _store: Store
    _index: IndexView

    async def runs(
        self, documents: Documents, after: NameRank | None
    ) -> AsyncIterator[list[NameRank]]:
        """Yield the ranks after `after`, in order, some at a time."""
        await self._index.load([Key.INITIALS.term("")])
        groups, start = self._index.postings(Key.INITIALS), initials(after[0] if after else "")
        following = sorted(each for each in groups if each >= start)
        batch: Documents = NO_DOCUMENTS
        for each in following:
            batch |= groups[each] & documents
            if len(batch) >= LARGEST_BATCH or (batch and each == following[-1]):
                yield await self._store.read(_read_ranks, batch, after)
                batch = NO_DOCUMENTS


def _read_ranks(db: Connection, documents: Documents, after: NameRank | None) -> list[NameRank]:
    ranks: list[NameRank] = []
    for table, start, end in _ROWS:
        if ids := [each - start for each in documents[documents.rank(start) : documents.rank(end)]]:
            rows = db.execute(select(*table.c["name", "urn", "id"]).where(among(table.c.id, ids)))
            ranks += (NameRank(name.casefold(), urn, start + id_) for name, urn, id_ in rows.all())
    return sorted(rank for rank in ranks if not after or rank > after)
