"""Checks what the index cannot know: whether a caller sees a job, a column or a quality result."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from pyroaring import BitMap, FrozenBitMap

from lakegraph.access.access import Access
from lakegraph.access.documents import Candidates, VisibleTree
from lakegraph.access.granted_columns import GrantedTables
from lakegraph.access.partial import PartialList
from lakegraph.model.batches import grouped_pairs
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Column, Dataset, Entity, Table, with_members
from lakegraph.model.errors import BrokenTable, Forbidden, LakegraphError, Outcome
from lakegraph.model.paths import column_path
from lakegraph.model.quality import QualityStatus, QualitySummary
from lakegraph.model.vocabulary import Vocabulary
from lakegraph.quality.results import ResultService
from lakegraph.search.fields import AnnotatedColumns, ColumnMatch, WorkspaceAnnotations
from lakegraph.search.ranking import Factor, Tier
from lakegraph.store.annotations import ENTITY_ANNOTATIONS, EntityAnnotations
from lakegraph.store.search_index import (
    NO_DOCUMENTS,
    ColumnPostings,
    Documents,
    Key,
    Postings,
    Range,
    shortest_first,
    union,
)
from lakegraph.store.store import Store
from lakegraph.store.transaction import Revision

T = TypeVar("T")
SMALLEST_BATCH = 25
LARGEST_BATCH = 500
# A search that matches columns in no more tables than this asks the engine about them all.
FEW_TABLES = 5


class CountedMatches(NamedTuple):
    """The matches that were counted, and whether those are all."""

    documents: Documents
    is_exact: bool


class IndexState(NamedTuple):
    """How far the index can be trusted about columns."""

    # The snapshot revision that has been indexed. None if the index is behind.
    revision: int | None
    # The documents that are indexed under something that none of their columns has now.
    inexact: Documents
    # The tables that are known to fail when their columns are listed.
    unreadable: Documents


@dataclass(eq=False, repr=False)
class Checker:
    """Runs the visibility checks of one search.

    Most checks are operations on sets. The index names the columns that match, which settles an
    external dataset, and a table that grants decide. It is also right about any table whose columns
    the caller all sees. Columns are read only for what is left.
    """

    _store: Store
    _access: Access
    _results: ResultService
    _caller: Caller
    _vocabulary: Vocabulary
    _partial_list: PartialList
    listing: VisibleTree
    _granted: GrantedTables
    _candidates: Candidates
    _state: IndexState

    def __post_init__(self) -> None:
        self._entities: dict[int, Entity | None] = {}
        self._columns: dict[int, AnnotatedColumns] = {}
        # The tables whose columns were listed, and those of them that hide no column.
        self._checked_tables, self._fully_visible = BitMap(), BitMap()
        # The datasets whose columns could not be listed.
        self._failed: dict[int, tuple[Dataset, LakegraphError]] = {}
        # The tables whose columns are decided by the caller's grants, with no engine call.
        self._by_grants = self._granted.ids - self._state.unreadable
        # The tables whose quality results were read, and those of them that pass.
        self._rated, self._passing = BitMap(), BitMap()
        # The summaries that were read in full. None is a document that has no result to show.
        self._summaries: dict[int, tuple[Table, QualitySummary] | None] = {}

    async def entities(self, documents: Collection[int]) -> dict[int, Entity]:
        """Find the entities of those documents that the caller sees."""
        if new := [each for each in documents if each not in self._entities]:
            outcomes = await self._access.documents.entities(self._caller, self.listing, new)
            found = await self._partial_list.drop_undecided(outcomes)
            self._entities |= {each: found.get(each) for each in new}
        return {each: entity for each in documents if (entity := self._entities[each])}

    async def visible(self, documents: Documents) -> Documents:
        uncertain = documents & self._candidates.uncertain
        return (documents - uncertain) | FrozenBitMap(await self.entities(list(uncertain)))

    def split_by_check(self, tiers: Iterable[Tier]) -> Iterator[Tier]:
        """Split each tier of column matches into those that need a check and those that do not."""
        for tier in tiers:
            if tier.column:
                certain, unsure = self._decided(tier.column.postings)
                yield Tier(tier.points, certain, tier.reason, tier.column)
                yield Tier(tier.points, unsure, tier.reason, tier.column, needs_check=True)
            else:
                yield tier

    def open_if_few(
        self, matches: Documents, certain: Documents, factors: Sequence[Factor]
    ) -> None:
        """Have the engine check the column matches in tables, if `certain` has only a few.

        Grants are applied to the snapshot, and the engine knows of changes since the last sync.
        """
        tiers = [(factor, tier) for factor in factors for tier in factor.tiers if tier.column]
        decided = union(tier.documents for _, tier in tiers if not tier.needs_check)
        if self._by_grants.intersection_cardinality(certain & decided) <= FEW_TABLES:
            opened = matches & self._by_grants & union(tier.documents for _, tier in tiers)
            self._by_grants -= opened
            for factor, tier in tiers:
                factor.demand_check(tier, opened)

    async def list_columns(self, documents: Documents) -> None:
        """Ask the engines about the columns of these tables, so that later checks need not."""
        if new := (documents & self.listing.tables) - self._by_grants - self._checked_tables:
            tables = await self._access.documents.tables(self.listing, new)
            outcomes = await self._access.tree.shows_all_columns(self._caller, tables)
            shows_all = self._without_failures({t.row_id: (t, it) for t, it in outcomes.items()})
            self._fully_visible.update(filter(shows_all.get, shows_all))
            self._checked_tables.update(new)

    async def confirm_tiers(self, documents: Documents, factors: Sequence[Factor]) -> Documents:
        """Check documents, and remove each from the tiers that it does not earn for this caller.

        Returns those that the caller sees, and that are still in a tier of each required factor.
        """
        batch = await self.visible(documents)
        indexed = {tier: tier.documents & batch for factor in factors for tier in factor.tiers}
        column_tiers = (t for f in factors for t in f.tiers if t.needs_check and t.column)
        exact = await self._indexed_exactly(union(tier.documents & batch for tier in column_tiers))
        for factor in factors:
            unplaced = batch
            for tier in factor.tiers:
                if tier.needs_check and (unchecked := unplaced & tier.documents):
                    if tier.column:
                        unchecked -= exact
                        matching = await self.matching(unchecked, tier.column)
                        tier.documents -= unchecked - FrozenBitMap(matching)
                    elif tier.statuses:
                        by_status = await self.by_quality(unchecked)
                        wanted = union(by_status.get(s, NO_DOCUMENTS) for s in tier.statuses)
                        tier.documents -= unchecked - wanted
                    else:
                        tier.documents -= unchecked - await self._passing_quality(unchecked)
                unplaced -= tier.documents
            if factor.is_required:
                batch -= unplaced

        def would_match(document: int, columns: AnnotatedColumns | None) -> bool:
            tiers = {
                tier
                for tier, ids in indexed.items()
                if document in ids
                if not tier.column or columns is None or columns.matching(tier.column)
            }
            is_hit = not any(f.is_required and tiers.isdisjoint(f.tiers) for f in factors)
            return is_hit and any(tier.column for tier in tiers)

        await self._warn_of_failures(documents, would_match)
        return batch

    async def matching(self, documents: Documents, match: ColumnMatch) -> dict[int, list[Column]]:
        """Find the visible columns that match, in table order, of each document that has any."""
        visible = await self._visible_columns(documents)
        return {id_: found for id_, each in visible.items() if (found := each.matching(match))}

    async def closest_paths(self, documents: Documents, match: ColumnMatch) -> dict[int, str]:
        """Find the path of each document's closest match, among the columns that are visible."""
        paths = defaultdict[int, list[str]](list)
        indexed = _external(documents) | (documents & self._by_grants)
        for postings in match.postings if self._state.revision is not None else ():
            left = BitMap(indexed & postings.named)
            for name, ids in postings.by_name.items():
                if not left:
                    break
                for document in left & ids if left.intersect(ids) else ():
                    if document >= Range.ENTITIES or self._granted.shows(document, name):
                        paths[document].append(column_path([name]))
                        left.remove(document)
        for document, columns in (await self.matching(documents - BitMap(paths), match)).items():
            paths[document] = [column.path for column in columns]
        return {document: min(found, key=shortest_first) for document, found in paths.items()}

    def decided_labels(self, postings: Mapping[str, ColumnPostings]) -> tuple[Postings, Documents]:
        """Find where each tag or term is on a visible column, and the documents left to check."""
        decided = {value: self._decided([each]) for value, each in postings.items()}
        unsure = union(unsure for _, unsure in decided.values())
        return {value: certain for value, (certain, _) in decided.items()}, unsure

    async def on_visible_columns(self, key: Key, postings: Postings, among: Documents) -> Postings:
        """Narrow the postings of column tags or terms to the columns that the caller sees."""
        exact = await self._indexed_exactly(among)
        found = defaultdict[str, BitMap](BitMap)
        for document, columns in (await self._visible_columns(among - exact)).items():
            for _, values in columns.values(key):
                for value in values:
                    found[value].add(document)

        def would_match(document: int, columns: AnnotatedColumns | None) -> bool:
            values = frozenset(value for value, ids in postings.items() if document in ids)
            return columns is None or bool(columns.matching(ColumnMatch(key, values)))

        await self._warn_of_failures(among, would_match)
        return {
            value: (ids & exact) | found.get(value, NO_DOCUMENTS) for value, ids in postings.items()
        }

    async def quality_summaries(
        self, documents: Documents
    ) -> dict[int, tuple[Table, QualitySummary]]:
        """Read the summaries of those documents that have results which the caller sees."""
        new = [each for each in documents if each not in self._summaries]
        entities = await self.entities(new)
        if tables := {id_: each for id_, each in entities.items() if isinstance(each, Table)}:
            outcomes = await self._results.summaries(self._caller, list(tables.values()))
            by_document = dict(zip(tables, outcomes, strict=True))
            broken = {d: e for d, e in by_document.items() if isinstance(e, BrokenTable)}
            self._partial_list.warn_of_columns({tables[d]: e for d, e in broken.items()})
            others = {d: each for d, each in by_document.items() if d not in broken}
            read = await self._partial_list.drop_undecided(others)
            self._summaries |= {d: (tables[d], each) for d, each in read.items() if each.latest}
        return {d: found for d in documents if (found := self._summaries.setdefault(d, None))}

    async def by_quality(self, documents: Documents) -> Postings:
        """Divide documents by the status of their quality summary. Those with none are left out."""
        summaries = (await self.quality_summaries(documents)).items()
        by_status = grouped_pairs((str(summary.status), id_) for id_, (_, summary) in summaries)
        return {status: FrozenBitMap(ids) for status, ids in by_status.items()}

    def _decided(self, postings: Sequence[ColumnPostings]) -> tuple[Documents, Documents]:
        """Find the documents that surely match in a visible column, and those that may."""
        named, unnamed = union(p.named for p in postings), union(p.unnamed for p in postings)
        if self._state.revision is None:
            return NO_DOCUMENTS, named | unnamed
        exact = unnamed - self._state.inexact
        granted = union([exact & self._granted.whole, *map(self._granted.showing, postings)])
        certain = _external(named | exact) | (granted & self._by_grants)
        return certain, ((named - self._by_grants) | unnamed) - certain

    async def _indexed_exactly(self, documents: Documents) -> Documents:
        """Keep the tables whose visible columns are just those that the index has."""
        await self.list_columns(documents)
        # Listing the columns may have found them changed since they were indexed.
        is_current = self._store.revision(Revision.SNAPSHOT) == self._state.revision
        return (
            (documents & self._fully_visible) - self._state.inexact if is_current else NO_DOCUMENTS
        )

    async def _visible_columns(self, documents: Documents) -> dict[int, AnnotatedColumns]:
        entities = await self.entities([each for each in documents if each not in self._columns])
        if datasets := {d: each for d, each in entities.items() if isinstance(each, Dataset)}:
            access, caller = self._access, self._caller
            granted = [
                t for d, t in datasets.items() if isinstance(t, Table) and d in self._by_grants
            ]
            others = [each for d, each in datasets.items() if d not in self._by_grants]
            outcomes = await access.columns(caller, others)
            outcomes.update((await access.granted_columns.columns(caller, granted)).items())
            listed = self._without_failures({d: (it, outcomes[it]) for d, it in datasets.items()})
            urns = [each.urn for each in datasets.values()]
            stored = await self._store.cached(ENTITY_ANNOTATIONS, urns)
            for id_, dataset in datasets.items():
                self._columns[id_] = self._annotated(listed.get(id_, ()), stored[dataset.urn])
        return {each: self._columns[each] for each in documents if each in self._columns}

    def _annotated(self, columns: Iterable[Column], stored: EntityAnnotations) -> AnnotatedColumns:
        annotations = WorkspaceAnnotations(stored, self._caller.workspace, self._vocabulary)
        return AnnotatedColumns(list(with_members(columns)), annotations)

    def _without_failures(self, outcomes: Mapping[int, tuple[Dataset, Outcome[T]]]) -> dict[int, T]:
        """Leave out the documents that an engine failed on, and remember them for a warning."""
        for document, (dataset, outcome) in outcomes.items():
            if isinstance(outcome, LakegraphError) and not isinstance(outcome, Forbidden):
                self._failed[document] = dataset, outcome
        by_document = {document: outcome for document, (_, outcome) in outcomes.items()}
        return self._partial_list.drop_failures(by_document)

    async def _warn_of_failures(
        self, among: Documents, would_match: Callable[[int, AnnotatedColumns | None], bool]
    ) -> None:
        """Warn of each failed table that would match by the columns its caller is known to see.

        A table is checked because the index has a match in it, which may be in a hidden column.
        `would_match` is given a document with those columns, or with None if they are unknown.
        """
        for document in [each for each in self._failed if each in among]:
            table, error = self._failed[document]
            known = None
            if isinstance(table, Table):
                known = await self._access.dropped_objects.last_known_columns(self._caller, table)
            if known is not None and isinstance(table, Table):
                stored = (await self._store.cached(ENTITY_ANNOTATIONS, [table.urn]))[table.urn]
                if would_match(document, self._annotated(known, stored)):
                    self._partial_list.warn_of_columns({table: error})
            elif not isinstance(error, BrokenTable) and would_match(document, None):
                # An outage can remove any number of matches, so its warning names nothing.
                await self._partial_list.drop_undecided({document: error})

    async def _passing_quality(self, documents: Documents) -> Documents:
        entities = await self.entities(list(documents - self._rated))
        if tables := [each for each in entities.values() if isinstance(each, Table)]:
            summaries = await self._results.summaries(self._caller, tables, asks_engine=False)
            self._passing.update(
                table.row_id
                for table, summary in zip(tables, summaries, strict=True)
                if isinstance(summary, QualitySummary) and summary.status is QualityStatus.PASSED
            )
        self._rated |= documents
        return documents & self._passing


def _external(documents: Documents) -> Documents:
    start = documents.rank(Range.ENTITIES - 1)
    return documents[start:] if start < len(documents) else NO_DOCUMENTS


async def first_confirmed(
    candidates: Documents, confirm: Callable[[Documents], Awaitable[Documents]], limit: int
) -> CountedMatches:
    """Check candidates in order, and keep the first `limit` that `confirm` lets through.

    Only confirmed ones count towards the limit, so the result reveals nothing about the others.
    """
    confirmed, start = BitMap(), 0
    while len(confirmed) <= limit and start < len(candidates):
        size = min(max(limit + 1 - len(confirmed), SMALLEST_BATCH, start // 4), LARGEST_BATCH)
        confirmed |= await confirm(candidates[start : start + size])
        start += size
    return CountedMatches(confirmed[:limit] if confirmed else NO_DOCUMENTS, len(confirmed) <= limit)
