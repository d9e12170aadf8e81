"""Lists the tags and owners that are in use on what a caller sees, for pickers in a UI."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TypeVar

from lakegraph.model.annotations import Owner, Tag
from lakegraph.model.caller import Caller
from lakegraph.model.errors import LakegraphError, Outcome, outcome_of
from lakegraph.model.limits import Limits
from lakegraph.model.paging import Order, PageRequest, PartialPage
from lakegraph.model.vocabulary import Stewarded
from lakegraph.search.checker import LARGEST_BATCH
from lakegraph.search.index import Index, OpenIndex
from lakegraph.store.search_index import Documents, Key, Postings, union

T = TypeVar("T")
# For a name that only jobs or columns have, how many of them are checked first.
FIRST_BATCH = 5
TAGS: Order[Tag] = Order("tags", lambda tag: (tag.name.casefold(), tag.name), (str, str))
OWNERS: Order[Owner] = Order("owners", lambda it: (it.name.casefold(), str(it)), (str, str))


class Pickers:
    """Lists the values that a tag or owner picker offers."""

    def __init__(self, index: Index, limits: Limits) -> None:
        self._index = index
        self._limits = limits

    async def tags(self, caller: Caller, request: PageRequest) -> PartialPage[Tag]:
        index = await self._index.open(caller, with_columns=True)
        tags = await _tags_in_use(index, request.matches)
        index.partial_list.raise_if_unavailable(tags)
        page = TAGS.slice(tags.values(), request, self._limits)
        return PartialPage.of(page, index.partial_list.warnings)

    async def owners(self, caller: Caller, request: PageRequest) -> PartialPage[Owner]:
        index = await self._index.open(caller)
        owners = await _owners_in_use(index, index.facts.owners)
        index.partial_list.raise_if_unavailable(owners)
        page = OWNERS.slice((o for o in owners if request.matches(o.name)), request, self._limits)
        return PartialPage.of(page, index.partial_list.warnings)

    async def find_tags(self, caller: Caller, names: Sequence[str]) -> list[Outcome[Tag | None]]:
        """Find those of `tags` that have these names, in any case."""
        if isinstance(
            index := await outcome_of(self._index.open(caller, with_columns=True)), LakegraphError
        ):
            return [index] * len(names)
        wanted = set(index.filters.spellings(names))
        tags = await _tags_in_use(index, wanted.__contains__)
        return [tags.get(name.strip().casefold()) or index.partial_list.outage for name in names]

    async def find_owners(
        self, caller: Caller, wanted: Sequence[Owner]
    ) -> list[Outcome[Owner | None]]:
        """Find these among `owners`, and among the stewards of terms and domains."""
        if isinstance(index := await outcome_of(self._index.open(caller)), LakegraphError):
            return [index] * len(wanted)
        known = index.facts.owners
        owners = await _owners_in_use(index, {o: known[o] for o in map(str, wanted) if o in known})
        owners.update(o for each in index.vocabulary.all(Stewarded) for o in each.stewards)
        return [owner if owner in owners else index.partial_list.outage for owner in wanted]


async def _owners_in_use(index: OpenIndex, postings: Postings) -> set[Owner]:
    return {*map(Owner.parse, await _in_use(index, postings)), *index.vocabulary.contacts}


async def _tags_in_use(index: OpenIndex, is_wanted: Callable[[str], bool]) -> dict[str, Tag]:
    """Find the tags that the caller sees, by their folded names, each in its first spelling."""
    index.partial_list.warn_of_columns(index.unreadable)
    on_entities = _named(index.view.postings(Key.TAG), is_wanted)
    on_columns = _named(index.view.column_postings(Key.COLUMN_TAG), is_wanted)
    names = await _in_use(index, on_entities)
    certain, unsure = index.checker.decided_labels(on_columns)
    names |= await _in_use(index, certain)
    unsure &= index.candidates.certain | index.candidates.uncertain
    remaining = {n: each.documents & unsure for n, each in on_columns.items() if n not in names}

    async def on_visible_columns(batch: Documents) -> Postings:
        among = await index.checker.visible(batch)
        return await index.checker.on_visible_columns(Key.COLUMN_TAG, remaining, among)

    names |= await _confirmed(remaining, on_visible_columns)
    return {name.casefold(): Tag(name) for name in sorted(names, reverse=True)}


def _named(by_name: Mapping[str, T], is_wanted: Callable[[str], bool]) -> Mapping[str, T]:
    return {name: each for name, each in by_name.items() if is_wanted(name)}


async def _in_use(index: OpenIndex, postings: Postings) -> set[str]:
    certain, uncertain = index.candidates
    found = {name for name, ids in postings.items() if ids.intersect(certain)}
    remaining = {name: ids & uncertain for name, ids in postings.items() if name not in found}

    async def on_visible(batch: Documents) -> Postings:
        seen = await index.checker.visible(batch)
        return {name: ids & seen for name, ids in remaining.items()}

    return found | await _confirmed(remaining, on_visible)


async def _confirmed(
    candidates: Postings, narrow: Callable[[Documents], Awaitable[Postings]]
) -> set[str]:
    """Check each name's documents in growing batches, until one is seen or none is left."""
    found, start, size = set[str](), 0, FIRST_BATCH
    while batch := union(
        ids[start : start + size]
        for name, ids in candidates.items()
        if name not in found and start < len(ids)
    ):
        found.update(name for name, ids in (await narrow(batch)).items() if ids)
        start, size = start + size, min(8 * size, LARGEST_BATCH)
    return found
