"""Pages and counts the tags and suggestions of all the tables that a caller sees."""

import math
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import (
    AsyncIterator,
    Collection,
    Hashable,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from itertools import islice
from typing import NamedTuple, TypeAlias

from cachetools import LRUCache

from lakegraph.access.access import Access
from lakegraph.access.documents import VisibleTree
from lakegraph.access.partial import PartialList
from lakegraph.governance.candidates import Candidate, CandidateFinder, Candidates
from lakegraph.governance.classifier import ColumnClassifier, ColumnTagState
from lakegraph.model.batches import batched
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Catalog, Schema, Table
from lakegraph.model.errors import unwrap
from lakegraph.model.limits import Limits
from lakegraph.store.mirrors import Mirrors
from lakegraph.store.store import Store

LARGEST_BATCH = 500
# The counts of other stewards, who asked longer ago, are dropped.
KEPT_CALLERS = 16


class Counted(Enum):
    CONFIRMED = auto()
    SUGGESTED = auto()
    REJECTED = auto()
    # The tables that have a confirmed column.
    TABLES = auto()


# By what is counted, and by tag.
Counts: TypeAlias = Mapping[tuple[Counted, str], int]


class _KeptCounts(NamedTuple):
    counts: Counts
    # What they were counted from.
    basis: Hashable
    # When the oldest of the engine's listings that they rest on expires.
    expires_at: float

    def hold_for(self, basis: Hashable) -> bool:
        return self.basis == basis and time.monotonic() < self.expires_at


# For one caller: the counts of each table by its URN, and the totals by the tables that they cover.
_Memory: TypeAlias = dict[str | Catalog | Schema | None, _KeptCounts]


class Surveyor:
    """Starts surveys, and keeps each steward's counts for as long as what they see is cached."""

    def __init__(
        self, store: Store, access: Access, classifier: ColumnClassifier, limits: Limits
    ) -> None:
        self._access = access
        self._classifier = classifier
        self._limits = limits
        build = partial(CandidateFinder, governed=access.governed_tags)
        self.finders = Mirrors[str, CandidateFinder](store, build)
        self._memories = LRUCache[Hashable, _Memory](KEPT_CALLERS)

    async def start(
        self, caller: Caller, within: Catalog | Schema | None, partial_list: PartialList | None
    ) -> "Survey":
        """Without `partial_list`, an outage fails the survey."""
        access = self._access
        if partial_list:
            listing = await partial_list.whole_tree(within)
            partial_list.warn_of_columns(await access.documents.unreadable(caller, listing))
        elif (listing := await access.documents.listed(caller, within)).fault:
            raise listing.fault.with_traceback(None)
        candidates = await self.finders.read(caller.workspace, CandidateFinder.candidates)
        count = candidates.table_ids.intersection_cardinality(listing.tables)
        self._limits.check("surveyed_datasets", count, "The number of tables to look at")
        memory = self._memories.setdefault(access.visibility.key_of(caller), {})
        scope = (within, listing, candidates)
        return Survey(access, self._classifier, caller, partial_list, memory, *scope)


@dataclass(eq=False)
class Survey:
    """One request's look at the tables in a catalog, in a schema, or everywhere."""

    _access: Access
    _classifier: ColumnClassifier
    _caller: Caller
    _partial_list: PartialList | None
    _memory: _Memory
    _within: Catalog | Schema | None
    _listing: VisibleTree
    _candidates: Candidates

    async def tables_with(
        self, counted: Counted, start: str, batch_size: int
    ) -> AsyncIterator[list[ColumnTagState]]:
        """Yield the columns of the tables that may have any of something, from a URN on."""

        def may_have_any(candidate: Candidate) -> bool:
            kept = self._kept(candidate)
            return kept is None or any(kind is counted for kind, _ in kept.counts)

        known = self._candidates
        in_order = known.with_rejections if counted is Counted.REJECTED else known.in_urn_order
        remaining = filter(may_have_any, self._visible(in_order, start))
        while batch := list(islice(remaining, min(batch_size, LARGEST_BATCH))):
            states, _ = await self._classify(batch)
            yield [state for of_table in states.values() for state in of_table]
            batch_size *= 2

    async def totals(self) -> Counts:
        basis = (self._candidates, self._listing.ids)
        if (kept := self._memory.get(self._within)) and kept.hold_for(basis):
            return kept.counts
        of_tables = {
            each: self._kept(each) for each in self._visible(self._candidates.in_urn_order)
        }
        parts = list(filter(None, of_tables.values()))
        for batch in batched((it for it, kept in of_tables.items() if not kept), LARGEST_BATCH):
            parts += (await self._classify(batch))[1]
        totals = Counter[tuple[Counted, str]]()
        for part in parts:
            totals.update(part.counts)
        expires_at = min((part.expires_at for part in parts), default=math.inf)
        self._memory[self._within] = _KeptCounts(totals, basis, expires_at)
        return totals

    def _visible(self, in_order: Sequence[Candidate], start: str = "") -> Iterator[Candidate]:
        """Yield the candidates that the caller sees. One that several catalogs list comes once."""
        last_urn = None
        for candidate in islice(in_order, bisect_left(in_order, (start,)), None):
            if candidate.table_id in self._listing.tables and candidate.urn != last_urn:
                last_urn = candidate.urn
                yield candidate

    def _kept(self, candidate: Candidate) -> _KeptCounts | None:
        kept = self._memory.get(candidate.urn)
        return kept if kept and kept.hold_for(candidate.version) else None

    async def _classify(
        self, batch: Collection[Candidate]
    ) -> tuple[dict[str, Collection[ColumnTagState]], list[_KeptCounts]]:
        """Classify some tables' columns, and keep their counts unless an engine failed."""
        caller, partial_list = self._caller, self._partial_list
        urns = [candidate.urn for candidate in batch]
        outcomes = await self._access.lookup.by_urns(caller, urns, recheck=False)
        found = await partial_list.drop_undecided(outcomes) if partial_list else outcomes
        tables = [table for each in found.values() if isinstance(table := unwrap(each), Table)]
        classified = await self._classifier.of(caller, tables, partial_list, self._candidates.names)
        states = {urn: classified.states.get(urn, {}).values() for urn in urns}
        is_complete = classified.is_complete and len(found) == len(outcomes)
        expires_at = self._access.visibility.expiry_for(caller) if is_complete else -math.inf
        kept = {c.urn: _KeptCounts(count(states[c.urn]), c.version, expires_at) for c in batch}
        self._memory.update(kept.items())
        return {**states}, list(kept.values())


def count(states: Iterable[ColumnTagState]) -> Counts:
    """Count the tags of one dataset's columns."""
    counts = Counter[tuple[Counted, str]]()
    for state in states:
        counts.update((Counted.SUGGESTED, tag) for tag in state.suggested)
        counts.update((Counted.REJECTED, tag) for tag in state.rejected)
        for tag in state.confirmed:
            counts[Counted.CONFIRMED, tag] += 1
            counts[Counted.TABLES, tag] = 1
    return counts
