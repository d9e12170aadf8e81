"""The tags and owners that are in use on what a caller sees."""

from collections.abc import Awaitable, Callable
from functools import partial
from itertools import islice

from lakegraph.model.annotations import Owner, Tag
from lakegraph.model.caller import Caller
from lakegraph.model.limits import Limits
from lakegraph.model.paging import Order, Page, PageRequest
from lakegraph.model.paths import folded_path
from lakegraph.search.opening import Index, OpenIndex
from lakegraph.store.documents import Key
from lakegraph.store.postings import Documents, Postings

# For a name that only jobs or columns have, how many are asked about: first a few, then the rest.
TRIES = (5, 200)
TAGS: Order[Tag] = Order("tags", lambda tag: (tag.name.casefold(), tag.name), (str, str))
OWNERS: Order[Owner] = Order("owners", lambda it: (it.name.casefold(), str(it)), (str, str))


class Pickers:
    def __init__(self, index: Index, limits: Limits) -> None:
        self._index = index
        self._limits = limits

    async def tags(self, caller: Caller, request: PageRequest) -> Page[Tag]:
        index = await self._index.open(caller)
        on_entities, on_columns = [
            {name: some for name, some in filed.items() if request.matches(name)}
            for filed in [await index.selection.all_under(k) for k in (Key.TAG, Key.COLUMN_TAG)]
        ]
        names = await _in_use(index, on_entities)
        visible = index.scope.sure | index.scope.unsure
        unfound = {name: some & visible for name, some in on_columns.items() if name not in names}
        names |= await _confirmed(unfound, partial(_column_tags, index))
        return TAGS.slice(map(Tag, names), request, self._limits)

    async def owners(self, caller: Caller, request: PageRequest) -> Page[Owner]:
        index = await self._index.open(caller)
        owners = set(map(Owner.parse, await _in_use(index, index.facts.owners)))
        owners.update(index.vocabulary.contacts)
        return OWNERS.slice((o for o in owners if request.matches(o.name)), request, self._limits)


async def _in_use(index: OpenIndex, filed: Postings) -> set[str]:
    sure = {name for name, some in filed.items() if some.intersect(index.scope.sure)}
    unsure = {name: some & index.scope.unsure for name, some in filed.items() if name not in sure}

    async def names_on(documents: set[int]) -> set[str]:
        seen = await index.checker.entities(documents)
        return {name for name, some in unsure.items() if any(each in some for each in seen)}

    return sure | await _confirmed(unsure, names_on)


async def _column_tags(index: OpenIndex, documents: set[int]) -> set[str]:
    found = await index.checker.columns(await index.checker.entities(documents))
    return {
        tag
        for columns, said in found.values()
        for column in columns
        for tag in said.tags(folded_path(column.parts))
    }


async def _confirmed(
    candidates: dict[str, Documents], names_on: Callable[[set[int]], Awaitable[set[str]]]
) -> set[str]:
    found: set[str] = set()
    for tries in TRIES:
        unfound = (some for name, some in candidates.items() if name not in found)
        if documents := {document for some in unfound for document in islice(some, tries)}:
            found |= candidates.keys() & await names_on(documents)
    return found
