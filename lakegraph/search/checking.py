"""Settles what the index cannot: whether this caller sees a job, a column or a quality result."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

from pyroaring import BitMap, FrozenBitMap

from lakegraph.access.access import Access
from lakegraph.access.documents import Candidates, VisibleTree
from lakegraph.access.partial import PartialList
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Column, Dataset, Entity, Table, with_members
from lakegraph.model.errors import BrokenTable, Forbidden, LakegraphError, Outcome
from lakegraph.model.quality_runs import QualityStatus, QualitySummary
from lakegraph.model.vocabulary import Vocabulary
from lakegraph.quality.results import ResultService
from lakegraph.search.fields import ColumnMatch, Said, column_values
from lakegraph.search.ranking import Factor, Tier
from lakegraph.store.annotations import NOTES
from lakegraph.store.documents import Key, Range
from lakegraph.store.postings import NOTHING, Documents, Postings, union
from lakegraph.store.store import Store
from lakegraph.store.transaction import Revision

T = TypeVar("T")
SMALLEST_BATCH = 25
LARGEST_BATCH = 500


class Counted(NamedTuple):
    documents: Documents
    is_exact: bool


class IndexState(NamedTuple):
    """How far the index can be trusted about columns."""

    # The snapshot revision that the index has taken in. None if the index is behind.
    revision: int | None
    # The documents that are filed under something that none of their columns has now.
    overrated: Documents


class Checker:
    """The checks of one search.

    The index is right about a dataset's columns for a caller who sees them all, so most checks are
    operations on sets. Columns are read only for the other datasets, and to name them in a hit.
    """

    def __init__(
        self,
        store: Store,
        access: Access,
        results: ResultService,
        caller: Caller,
        vocabulary: Vocabulary,
        partial_list: PartialList,
        listing: VisibleTree,
        scope: Candidates,
        state: IndexState,
    ) -> None:
        self._store = store
        self._access = access
        self._results = results
        self._caller = caller
        self._vocabulary = vocabulary
        self._partial_list = partial_list
        self._listing = listing
        self._scope = scope
        self._state = state
        self._entities: dict[int, Entity | None] = {}
        self._columns: dict[int, tuple[list[Column], Said]] = {}
        # The tables that were asked about, and those of them that hide no column.
        self._asked, self._whole = BitMap(), BitMap()
        # The datasets whose columns could not be listed.
        self._failed: dict[int, tuple[Dataset, LakegraphError]] = {}

    async def entities(self, documents: Collection[int]) -> dict[int, Entity]:
        """Find the entities of those documents that the caller sees."""
        if new := [each for each in documents if each not in self._entities]:
            outcomes = await self._access.documents.entities(self._caller, self._listing, new)
            found = await self._partial_list.decided(outcomes)
            self._entities |= {each: found.get(each) for each in new}
        return {each: entity for each in documents if (entity := self._entities[each])}

    async def visible(self, documents: Documents) -> Documents:
        unsure = documents & self._scope.uncertain
        return (documents - unsure) | FrozenBitMap(await self.entities(list(unsure)))

    def with_doubts(self, tiers: Iterable[Tier]) -> Iterator[Tier]:
        """Split each tier of column matches into those that need a check and those that do not."""
        for tier in tiers:
            if tier.column:
                sure = self._without_hidden_columns(tier.documents)
                yield replace(tier, documents=sure)
                yield replace(tier, documents=tier.documents - sure, is_doubtful=True)
            else:
                yield tier

    async def settle(self, documents: Documents, factors: Sequence[Factor]) -> Documents:
        """Take these documents out of each tier, down to the one that this caller finds them in.

        Returns those that the caller sees, and that are still in a tier of each required factor.
        """
        batch = await self.visible(documents)
        filed = {tier: tier.documents & batch for factor in factors for tier in factor.tiers}
        of_columns = (t for f in factors for t in f.tiers if t.is_doubtful and t.column)
        exact = await self._filed_exactly(union(tier.documents & batch for tier in of_columns))
        for factor in factors:
            unplaced = batch
            for tier in factor.tiers:
                if tier.is_doubtful and (held := unplaced & tier.documents):
                    if tier.column:
                        held -= exact
                        tier.documents -= held - FrozenBitMap(
                            await self.matching(held, tier.column)
                        )
                    else:
                        tier.documents -= held - await self._passing(held)
                unplaced -= tier.documents
            if factor.is_required:
                batch -= unplaced

        def would_match(document: int, has: Callable[[ColumnMatch], bool]) -> bool:
            tiers = {
                tier
                for tier, some in filed.items()
                if document in some and (not tier.column or has(tier.column))
            }
            is_hit = not any(f.is_required and tiers.isdisjoint(f.tiers) for f in factors)
            return is_hit and any(tier.column for tier in tiers)

        await self._warn_of_failures(documents, would_match)
        return batch

    async def matching(self, documents: Documents, match: ColumnMatch) -> dict[int, list[Column]]:
        """Find the visible columns that match, in table order, of each document that has any."""
        found = {
            document: [
                column
                for column, values in column_values(match.field, columns, said)
                if not match.values.isdisjoint(values)
            ]
            for document, (columns, said) in (await self._visible_columns(documents)).items()
        }
        return {document: columns for document, columns in found.items() if columns}

    async def on_visible_columns(self, key: Key, filed: Postings, among: Documents) -> Postings:
        """Narrow the postings of column tags or terms to the columns that the caller sees."""
        exact = await self._filed_exactly(among)
        found = defaultdict[str, BitMap](BitMap)
        for document, (columns, said) in (await self._visible_columns(among - exact)).items():
            for _, values in column_values(key, columns, said):
                for value in values:
                    found[value].add(document)

        def would_match(document: int, has: Callable[[ColumnMatch], bool]) -> bool:
            return has(
                ColumnMatch(key, frozenset(v for v, in_ in filed.items() if document in in_))
            )

        await self._warn_of_failures(among, would_match)
        return {value: (some & exact) | found.get(value, NOTHING) for value, some in filed.items()}

    def _without_hidden_columns(self, documents: Documents) -> Documents:
        """Keep the datasets that no engine governs, where the index is right about them."""
        if self._state.revision is None:
            return NOTHING
        return documents[documents.rank(Range.ENTITIES - 1) :] - self._state.overrated

    async def _filed_exactly(self, documents: Documents) -> Documents:
        """Keep the datasets whose visible columns are just those that the index has."""
        if new := (documents & self._listing.tables) - self._asked:
            tables = await self._access.documents.tables(self._listing, new)
            outcomes = await self._access.tree.shows_all_columns(self._caller, tables)
            whole = self._answered({t.row_id: (t, outcome) for t, outcome in outcomes.items()})
            self._whole.update(document for document, is_whole in whole.items() if is_whole)
            self._asked.update(new)
        # Listing the columns may have found them changed since they were filed.
        is_current = self._store.revision(Revision.SNAPSHOT) == self._state.revision
        exact = (documents & self._whole) - self._state.overrated if is_current else NOTHING
        return exact | self._without_hidden_columns(documents)

    async def _visible_columns(self, documents: Documents) -> dict[int, tuple[list[Column], Said]]:
        """Read each dataset's visible columns, nested ones too, with its annotations."""
        entities = await self.entities([each for each in documents if each not in self._columns])
        if datasets := {d: each for d, each in entities.items() if isinstance(each, Dataset)}:
            outcomes = await self._access.columns(self._caller, datasets.values())
            listed = self._answered({d: (each, outcomes[each]) for d, each in datasets.items()})
            notes = await self._store.cached(NOTES, [each.urn for each in datasets.values()])
            for document, dataset in datasets.items():
                said = Said(notes[dataset.urn], self._caller.workspace, self._vocabulary)
                self._columns[document] = list(with_members(listed.get(document, ()))), said
        return {each: self._columns[each] for each in documents if each in self._columns}

    def _answered(self, outcomes: Mapping[int, tuple[Dataset, Outcome[T]]]) -> dict[int, T]:
        """Leave out the documents that an engine failed on, and note them."""
        for document, (dataset, outcome) in outcomes.items():
            if isinstance(outcome, LakegraphError) and not isinstance(outcome, Forbidden):
                self._failed[document] = dataset, outcome
        return self._partial_list.answered({d: outcome for d, (_, outcome) in outcomes.items()})

    async def _warn_of_failures(
        self, among: Documents, would_match: Callable[[int, Callable[[ColumnMatch], bool]], bool]
    ) -> None:
        """Warn of each failed table that would match by the columns its caller is known to see.

        A table is checked because the index has a match in it, which may be in a hidden column.
        `would_match` is given a document, and a test of whether it has a matching column.
        """
        for document in [each for each in self._failed if each in among]:
            dataset, error = self._failed[document]
            known = None
            if isinstance(dataset, Table):
                known = await self._access.dropped_objects.last_known_columns(self._caller, dataset)
            if known is not None and isinstance(dataset, Table):
                notes = (await self._store.cached(NOTES, [dataset.urn]))[dataset.urn]
                said = Said(notes, self._caller.workspace, self._vocabulary)
                if would_match(document, partial(_has_match, list(with_members(known)), said)):
                    self._partial_list.lacks_columns({dataset: error})
            elif not isinstance(error, BrokenTable) and would_match(document, lambda _: True):
                # An outage can take any number of matches. Its warning names nothing.
                await self._partial_list.decided({document: error})

    async def _passing(self, documents: Documents) -> Documents:
        tables = [
            e for e in (await self.entities(list(documents))).values() if isinstance(e, Table)
        ]
        if not tables:
            return NOTHING
        summaries = await self._results.summaries(self._caller, tables, asks_engine=False)
        return FrozenBitMap(
            table.row_id
            for table, summary in zip(tables, summaries, strict=True)
            if isinstance(summary, QualitySummary) and summary.status is QualityStatus.PASSED
        )


def _has_match(columns: Sequence[Column], said: Said, match: ColumnMatch) -> bool:
    values = (each for _, each in column_values(match.field, columns, said))
    return not all(map(match.values.isdisjoint, values))


async def first_confirmed(
    candidates: Documents, confirm: Callable[[Documents], Awaitable[Documents]], most: int
) -> Counted:
    """Check candidates in order, and keep the first `most` that `confirm` lets through.

    Only confirmed ones count towards the limit, so the result tells nothing of the others.
    """
    confirmed, start = BitMap(), 0
    while len(confirmed) <= most and start < len(candidates):
        size = min(max(most + 1 - len(confirmed), SMALLEST_BATCH, start // 4), LARGEST_BATCH)
        confirmed |= await confirm(candidates[start : start + size])
        start += size
    return Counted(confirmed[:most] if confirmed else NOTHING, len(confirmed) <= most)
