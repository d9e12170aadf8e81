"""Reads the search index as one workspace has it. Nothing here knows who is asking."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from cachetools import LRUCache

from lakegraph.model.batches import grouped_pairs
from lakegraph.model.limits import MIB
from lakegraph.store.search_index import (
    NO_DOCUMENTS,
    ColumnPostings,
    Documents,
    Key,
    Postings,
    union,
    weigh_all,
)
from lakegraph.store.search_parts import (
    EMPTY_PART,
    LAST_CHARACTER,
    PART_LETTERS,
    PART_NAMES,
    PARTS,
    Part,
    PartChanges,
    part_named,
    part_of,
    stored_name,
)
from lakegraph.store.store import Store
from lakegraph.store.tables import EVERY_WORKSPACE

T = TypeVar("T")
DERIVED_BYTES = 24 * MIB


class Unsaved:
    """The changes to one part that are still in the backlog, oldest first."""

    def __init__(self, changes: Sequence[PartChanges] = ()) -> None:
        self.changes = changes
        self._applied: tuple[Part, Part] | None = None

    def applied_to(self, stored: Part) -> Part:
        if self._applied is None or self._applied[0] is not stored:
            self._applied = stored, stored.changed(self.changes)
        return self._applied[1]


class Derived(NamedTuple):
    """Something that was worked out from parts."""

    value: Any
    size_bytes: int


def derived_cache() -> LRUCache[Hashable, Derived]:
    return LRUCache(DERIVED_BYTES, lambda each: min(each.size_bytes, DERIVED_BYTES))


@dataclass(eq=False, repr=False)
class IndexView:
    """The installation's postings and one workspace's, with the changes that are not yet stored.

    `load` must be given each part before it is read.
    """

    _store: Store
    _workspace: str
    # By the part's stored name.
    _unsaved: Mapping[str, Unsaved]
    _derived: LRUCache[Hashable, Derived]

    def __post_init__(self) -> None:
        self._workspaces = (EVERY_WORKSPACE, self._workspace)
        self._name_starts = list(map(stored_name, self._workspaces))
        self._parts: dict[str, list[Part]] = {}

    async def load(self, parts: Iterable[str]) -> None:
        names = {
            stored_name(workspace, part): part
            for part in parts
            if part not in self._parts
            for workspace in self._workspaces
        }
        if not names:
            return
        # Most of the parts that a query could match do not exist, and need no read to tell.
        existing = await self._store.cached(PART_NAMES, self._name_starts)
        wanted = [name for name, part in names.items() if part in existing[name.removesuffix(part)]]
        stored = dict.fromkeys(names, EMPTY_PART) | await self._store.cached(PARTS, wanted)
        for name in stored.keys() & self._unsaved.keys():
            stored[name] = self._unsaved[name].applied_to(stored[name])
        self._parts |= grouped_pairs((part, stored[name]) for name, part in names.items())

    async def existing(self, parts: Set[str]) -> list[str]:
        """Leave out the parts that have no term, which for a misspelling are most."""
        return sorted(set[str]().union(*(parts & each for each in await self._part_names())))

    async def parts_of_words(self, key: Key, prefix: str) -> list[str]:
        """Name the parts that have the words which begin with `prefix`."""
        start = key.term(prefix)
        if len(prefix) >= PART_LETTERS:
            return [part_of(start)]
        return sorted({p for each in await self._part_names() for p in each if p.startswith(start)})

    def starting_with(self, prefix: str, part: str) -> Postings:
        """Find the documents of each of a part's terms that begins so."""
        return self._between(prefix, prefix + LAST_CHARACTER, part)

    def documents_with(self, term: str) -> Documents:
        return self._between(term, term + "\0", part_of(term)).get(term, NO_DOCUMENTS)

    def postings(self, key: Key) -> Postings:
        """Return the documents of each of a key's values."""

        def read() -> Postings:
            found = self.starting_with(start := key.term(""), start)
            return {term.removeprefix(start): documents for term, documents in found.items()}

        return self.derived(key, [key.term("")], read, weigh_all)

    def column_postings(self, key: Key) -> Mapping[str, ColumnPostings]:
        """Return the documents of each value of a key whose terms can name a column."""

        def read() -> Mapping[str, ColumnPostings]:
            split = ((value.rpartition("\n"), ids) for value, ids in self.postings(key).items())
            by_value = grouped_pairs((value, (name, ids)) for (value, _, name), ids in split)
            return {value: ColumnPostings(pairs) for value, pairs in by_value.items()}

        def weigh(found: Mapping[str, ColumnPostings]) -> int:
            return 300 + sum(each.size_bytes for each in found.values())

        return self.derived((key, "by column"), [key.term("")], read, weigh)

    def derived(
        self,
        name: Hashable,
        parts: Collection[str],
        make: Callable[[], T],
        weigh: Callable[[T], int],
    ) -> T:
        """Work something out from parts, or recall it if they have not changed since."""
        key = (name, *[each.serial for part in parts for each in self._parts[part]])
        if (known := self._derived.get(key)) is None:
            known = self._derived[key] = Derived(value := make(), weigh(value))
        found: T = known.value
        return found

    async def _part_names(self) -> list[Set[str]]:
        stored = await self._store.cached(PART_NAMES, self._name_starts)
        return [*stored.values(), set(map(part_named, self._unsaved))]

    def _between(self, start: str, end: str, part: str) -> Postings:
        if not (copies := [each for each in self._parts[part] if each.may_have(start)]):
            return {}
        found = grouped_pairs(pair for each in copies for pair in each.between(start, end))
        return {term: union(sets) if sets[1:] else sets[0] for term, sets in found.items()}
