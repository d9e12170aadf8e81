"""The tags and owners that are in use on what a caller sees."""

from collections.abc import Awaitable, Callable

from lakegraph.model.annotations import Owner, Tag
from lakegraph.model.caller import Caller
from lakegraph.model.limits import Limits
from lakegraph.model.paging import Order, PageRequest, PartialPage
from lakegraph.search.checking import LARGEST_BATCH
from lakegraph.search.opening import Index, OpenIndex
from lakegraph.store.documents import Key
from lakegraph.store.postings import Documents, Postings, union

# For a name that only jobs or columns have, how many of them are asked about at first.
FIRST_TRIES = 5
TAGS: Order[Tag] = Order("tags", lambda tag: (tag.name.casefold(), tag.name), (str, str))
OWNERS: Order[Owner] = Order("owners", lambda it: (it.name.casefold(), str(it)), (str, str))


class Pickers:
    def __init__(self, index: Index, limits: Limits) -> None:
        self._index = index
        self._limits = limits

    async def tags(self, caller: Caller, request: PageRequest) -> PartialPage[Tag]:
        index = await self._index.open(caller, with_columns=True)
        index.partial_list.lacks_columns(index.unreadable)
        on_entities, on_columns = [
            {name: some for name, some in filed.items() if request.matches(name)}
            for filed in [await index.selection.all_under(k) for k in (Key.TAG, Key.COLUMN_TAG)]
        ]
        names = await _in_use(index, on_entities)
        visible = index.scope.certain | index.scope.uncertain
        unfound = {name: some & visible for name, some in on_columns.items() if name not in names}

        async def on_visible_columns(batch: Documents) -> Postings:
            among = await index.checker.visible(batch)
            return await index.checker.on_visible_columns(Key.COLUMN_TAG, unfound, among)

        names |= await _confirmed(unfound, on_visible_columns)
        index.partial_list.require_answer(names)
        page = TAGS.slice(map(Tag, names), request, self._limits)
        return PartialPage.of(page, index.partial_list.warnings)

    async def owners(self, caller: Caller, request: PageRequest) -> PartialPage[Owner]:
        index = await self._index.open(caller)
        owners = set(map(Owner.parse, await _in_use(index, index.facts.owners)))
        owners.update(index.vocabulary.contacts)
        index.partial_list.require_answer(owners)
        page = OWNERS.slice((o for o in owners if request.matches(o.name)), request, self._limits)
        return PartialPage.of(page, index.partial_list.warnings)


async def _in_use(index: OpenIndex, filed: Postings) -> set[str]:
    sure = {name for name, some in filed.items() if some.intersect(index.scope.certain)}
    unsure = {
        name: some & index.scope.uncertain for name, some in filed.items() if name not in sure
    }

    async def on_visible(batch: Documents) -> Postings:
        seen = await index.checker.visible(batch)
        return {name: some & seen for name, some in unsure.items()}

    return sure | await _confirmed(unsure, on_visible)


async def _confirmed(
    candidates: Postings, narrow: Callable[[Documents], Awaitable[Postings]]
) -> set[str]:
    """Check each name's documents in growing batches, until one is seen or none is left."""
    found, start, tries = set[str](), 0, FIRST_TRIES
    while batch := union(
        some[start : start + tries]
        for name, some in candidates.items()
        if name not in found and start < len(some)
    ):
        found.update(name for name, some in (await narrow(batch)).items() if some)
        start, tries = start + tries, min(8 * tries, LARGEST_BATCH)
    return found
