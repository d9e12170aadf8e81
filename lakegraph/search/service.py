"""Runs searches, curation reports, and suggestions for a search box."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import chain
from typing import NamedTuple, TypeAlias

from lakegraph.access.access import Access
from lakegraph.access.documents import Candidates
from lakegraph.model.annotations import Owner, Tag
from lakegraph.model.caller import Caller
from lakegraph.model.entities import PROCESS_KINDS, Catalog, EntityKind, Schema, Table
from lakegraph.model.errors import BadInput, Outcome, outcome_of, unwrap
from lakegraph.model.limits import Limits
from lakegraph.model.paging import ListWarning, PageRequest, PartialPage, check_size
from lakegraph.model.quality import QualityStatus, QualitySummary
from lakegraph.model.search import (
    AssetRequest,
    CurationGap,
    Facet,
    FacetField,
    SearchFilter,
    SearchOrder,
    Suggestion,
)
from lakegraph.model.vocabulary import Domain, GlossaryTerm, Vocabulary
from lakegraph.search.cursors import Cursors
from lakegraph.search.filters import ColumnLabel
from lakegraph.search.hits import SearchHit
from lakegraph.search.index import Index, OpenIndex
from lakegraph.search.matches import CountLimits, Matches
from lakegraph.search.name_order import NameRank
from lakegraph.search.ranking import Rank
from lakegraph.search.signals import ordering, signals
from lakegraph.search.text import text_factors
from lakegraph.search.words import words_in_order
from lakegraph.store.activity import ActivityLog

# How many jobs and column matches a search by text counts, beside the matches that need no check.
MAX_COUNTED = 1_000
# How many of those are tables whose columns have to be listed, for a caller who has many tables.
MAX_COUNTED_TABLES = 50
# Quality can cost engine calls, so it is counted only when it is named.
USUAL_FACETS = [field for field in FacetField if field is not FacetField.QUALITY]

# What can have assets.
Holder: TypeAlias = GlossaryTerm | Domain | Tag | Owner


class _Purpose(Enum):
    SEARCH = auto()
    REPORT = auto()
    SUGGESTIONS = auto()
    ASSETS = auto()


class _Search(NamedTuple):
    purpose: _Purpose
    text: str
    wanted: SearchFilter
    order: SearchOrder = SearchOrder.RELEVANCE


@dataclass(eq=False)
class SearchCounts:
    """The counts of one search. They can cost engine calls, so they wait until asked for."""

    matches: Matches
    index: OpenIndex
    labels: Sequence[ColumnLabel]
    limits: Limits

    async def total(self) -> int:
        return len((await self.matches.counted()).documents)

    async def is_exact(self) -> bool:
        counted = await self.matches.counted()
        return counted.is_exact and not self.index.partial_list.warnings

    async def facets(self, fields: Sequence[FacetField] | None, first: int) -> list[Facet]:
        check_size(first, self.limits)
        counted, facet = await self.matches.counted(), self.index.filters.facet
        wanted = dict.fromkeys(USUAL_FACETS if fields is None else fields)
        most = self.matches.limits.checked
        facets = [await facet(field, counted, first, most) for field in wanted]
        is_partial = bool(self.index.partial_list.warnings)
        return [replace(each, is_exact=False) for each in facets] if is_partial else facets


@dataclass(eq=False)
class SearchPage(PartialPage[SearchHit]):
    truncated: bool
    counts: SearchCounts


@dataclass(eq=False)
class SearchService:
    _access: Access
    _index: Index
    _limits: Limits
    _secret: bytes
    _activity: ActivityLog

    async def search(
        self,
        caller: Caller,
        text: str,
        wanted: SearchFilter,
        request: PageRequest,
        order: SearchOrder,
    ) -> SearchPage:
        page = await self._page(caller, _Search(_Purpose.SEARCH, text, wanted, order), request)
        is_new = text.strip() and request.first and request.after is None
        # After a filter or a failure, an empty page does not show that something is missing.
        if is_new and wanted.is_empty and not (page.warnings or page.truncated):
            self._activity.note_search(caller, text, is_empty=not page.nodes)
        return page

    async def assets(
        self, caller: Caller, keys: Sequence[tuple[Holder, AssetRequest]]
    ) -> list[Outcome[SearchPage | None]]:
        """Page what has each term, domain, tag or owner. One that was removed has None."""
        # By whether columns are searched too.
        opened: dict[bool, Outcome[OpenIndex]] = {}

        async def page(holder: Holder, request: AssetRequest) -> SearchPage | None:
            if (with_columns := isinstance(holder, GlossaryTerm | Tag)) not in opened:
                opening = self._index.open(caller, with_columns=with_columns)
                opened[with_columns] = await outcome_of(opening)
            index = unwrap(opened[with_columns])
            if not (wanted := _filter_for(holder, request, index.vocabulary)):
                return None
            search = _Search(_Purpose.ASSETS, "", wanted, request.order)
            # A long list of these waits for nothing, and must not hold up other requests.
            await asyncio.sleep(0)
            try:
                return await self._page(caller, search, request.page, index)
            except BadInput as error:
                raise BadInput(error.message, error.at[-1:]) from None

        return [await outcome_of(page(*key)) for key in keys]

    async def report(
        self, caller: Caller, gap: CurationGap, wanted: SearchFilter, request: PageRequest
    ) -> SearchPage:
        if wanted.gaps:
            raise BadInput("Give the gap in `gap` alone.", ["filter", "gaps"])
        wanted = replace(wanted, gaps=[gap], kinds=wanted.kinds or [EntityKind.DATASET])
        return await self._page(caller, _Search(_Purpose.REPORT, "", wanted), request)

    async def suggestions(
        self, caller: Caller, text: str, wanted: SearchFilter, first: int
    ) -> list[Suggestion]:
        check_size(first, self._limits)
        counts = await self._match(caller, _Search(_Purpose.SUGGESTIONS, text, wanted))
        ranks, _ = await counts.matches.best(first, None, max_checked=first)
        counts.index.partial_list.raise_if_unavailable(ranks)
        hits = await counts.matches.hits(ranks, ())
        return [Suggestion(hit.entity.qualified_name, hit.entity) for hit in hits]

    async def quality_summaries(
        self, caller: Caller, wanted: SearchFilter
    ) -> tuple[dict[Table, QualitySummary], list[ListWarning]]:
        """Read the summary of each table that passes the filter and has results for the caller."""
        if wanted.kinds and EntityKind.DATASET not in wanted.kinds:
            raise BadInput("Only a DATASET has quality results.", ["tables", "kinds"])
        statuses = wanted.quality or list(QualityStatus)
        wanted = replace(wanted, kinds=[EntityKind.DATASET], quality=statuses)
        try:
            counts = await self._match(caller, _Search(_Purpose.REPORT, "", wanted))
        except BadInput as error:
            raise BadInput(error.message, ["tables", *error.at[1:]], error.candidates) from None
        documents, is_exact = await counts.matches.counted()
        if not is_exact:
            raise self._limits.exceeded("search_checks", "The number of tables with results")
        summaries = await counts.index.checker.quality_summaries(documents)
        counts.index.partial_list.raise_if_unavailable(summaries)
        return dict(summaries.values()), counts.index.partial_list.warnings

    async def _page(
        self, caller: Caller, search: _Search, request: PageRequest, index: OpenIndex | None = None
    ) -> SearchPage:
        check_size(request.first, self._limits)
        cursors, after, count = Cursors(self._secret, search[1:]), request.after, request.first + 1
        ranks: Sequence[Rank | NameRank]
        if search.order is SearchOrder.NAME:
            name = None if after is None else cursors.name_rank(after)
            counts, truncated = await self._match(caller, search, index), False
            ranks = await counts.matches.by_name(counts.index.name_order, count, name)
        else:
            rank = None if after is None else cursors.rank(after)
            counts = await self._match(caller, search, index)
            ranks, truncated = await counts.matches.best(count, rank, self._limits.search_checks)
        counts.index.partial_list.raise_if_unavailable(ranks)
        hits = await counts.matches.hits(ranks[: request.first], counts.labels)
        has_more = (len(ranks) > request.first, after is not None)
        warnings = counts.index.partial_list.warnings
        return SearchPage(hits, None, *has_more, cursors.of, warnings, truncated, counts)

    async def _match(
        self, caller: Caller, search: _Search, index: OpenIndex | None = None
    ) -> SearchCounts:
        purpose, text, wanted, order = search
        if work := caller.work:
            work.searches += 1
            self._limits.check("searches", work.searches, "The number of searches")
        self._limits.check("search_characters", len(text), "The text's length")
        self._limits.check("search_words", len(words_in_order(text)), "The number of words")
        lists = (wanted.platforms, wanted.tags, wanted.owners, wanted.terms, wanted.domains)
        values = sum(len(each or ()) for each in chain(lists, [wanted.properties]))
        self._limits.check("page_size", values, "The number of values in the filter")
        within = await self._container(caller, wanted)
        kinds, has_labels = set(wanted.kinds or EntityKind), bool(wanted.tags or wanted.terms)
        # A job of any platform is seen through its datasets, which may be in any catalog.
        has_jobs = not PROCESS_KINDS.isdisjoint(kinds)
        platforms = None if has_jobs else wanted.platforms or None
        with_columns = EntityKind.DATASET in kinds and (has_labels or purpose is _Purpose.SEARCH)
        index = index or await self._index.open(
            caller,
            within.schema if isinstance(within, Table) else within,
            platforms,
            with_columns=with_columns,
        )
        certain, uncertain = index.candidates
        selected = await index.filters.apply(certain | uncertain, wanted, within)
        unreadable = {t: error for t, error in index.unreadable.items() if t.row_id in selected}
        index.partial_list.warn_of_columns(unreadable)
        factors, labels = index.filters.label_factors(wanted)
        factors += index.filters.quality_factors(wanted)
        if has_text := bool(text.strip()):
            is_being_typed = purpose is _Purpose.SUGGESTIONS
            factors += await text_factors(index, text, is_being_typed=is_being_typed)
        factors += signals(index.facts, caller, index.today)
        factors += ordering(index.facts, order, index.today)
        candidates = Candidates(selected & certain, selected & uncertain)
        # A listing by filter is worth counting in full. Someone who is browsing wants it soon.
        is_listing = has_labels or wanted.quality or purpose is _Purpose.ASSETS
        is_browsing = has_text or (has_jobs and not is_listing)
        max_checked = self._limits.search_checks
        max_checked = min(max_checked, MAX_COUNTED) if is_browsing else max_checked
        is_costly = is_browsing and not index.checker.listing.is_small
        limits = CountLimits(max_checked, MAX_COUNTED_TABLES if is_costly else max_checked)
        matches = Matches(candidates, factors, index.checker, limits)
        return SearchCounts(matches, index, labels, self._limits)

    async def _container(
        self, caller: Caller, wanted: SearchFilter
    ) -> Catalog | Schema | Table | None:
        if wanted.within is None:
            return None
        found = await self._access.lookup.one(caller, wanted.within, ["filter", "within"])
        if found is None or isinstance(found, Catalog | Schema | Table):
            return found
        raise BadInput("`within` must name a catalog, a schema or a table.", ["filter", "within"])


def _filter_for(holder: Holder, request: AssetRequest, now: Vocabulary) -> SearchFilter | None:
    wanted = SearchFilter(request.kinds, include_nested=request.include_nested)
    match holder:
        case Tag():
            return replace(wanted, tags=[holder.name])
        case Owner():
            return replace(wanted, owners=[str(holder)])
    if not (defined := now.definitions.get(holder.key)):
        return None
    if isinstance(holder, Domain):
        return replace(wanted, domains=[defined.name])
    return replace(wanted, terms=[defined.name])
