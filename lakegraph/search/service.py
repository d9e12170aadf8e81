"""Answers searches, and suggestions while one is being typed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import chain

from lakegraph.access.access import Access
from lakegraph.access.documents import Candidates
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Catalog, EntityKind, Schema
from lakegraph.model.errors import BadInput
from lakegraph.model.limits import Limits
from lakegraph.model.paging import PageRequest, PartialPage, check_size
from lakegraph.model.search import (
    CurationGap,
    Facet,
    FacetField,
    SearchFilter,
    SearchHit,
    Suggestion,
)
from lakegraph.search.cursors import Cursors
from lakegraph.search.fields import Field
from lakegraph.search.matches import Matches
from lakegraph.search.matching import Matcher
from lakegraph.search.opening import Index, OpenIndex
from lakegraph.search.query import sought_in
from lakegraph.search.ranking import Factor, Tier
from lakegraph.search.selection import ColumnLabel
from lakegraph.search.signals import brevity, quality, signals
from lakegraph.search.words import run_together, words_in_order
from lakegraph.store.documents import Flag, Key
from lakegraph.store.store import Store

# How many jobs and column matches a search by text counts, beside the matches that need no check.
COUNTED = 1_000
WHOLE_NAME_POINTS = 15
QUALIFIED_NAME_POINTS = 150
_PROCESSES = {EntityKind.DATA_JOB, EntityKind.DATA_FLOW}


class _Purpose(Enum):
    SEARCH = auto()
    REPORT = auto()
    SUGGESTIONS = auto()


@dataclass(eq=False)
class Tally:
    """The counts of one search. Counting can cost engine calls, and waits until it is asked for."""

    matches: Matches
    index: OpenIndex
    labels: Sequence[ColumnLabel]
    limits: Limits
    # How many of the matches that need a check are counted.
    most_checked: int

    async def total(self) -> int:
        return len((await self.matches.counted(self.most_checked)).documents)

    async def is_exact(self) -> bool:
        counted = await self.matches.counted(self.most_checked)
        return counted.is_exact and not self.index.partial_list.warnings

    async def facets(self, fields: Sequence[FacetField] | None, first: int) -> list[Facet]:
        check_size(first, self.limits)
        counted, facet = await self.matches.counted(self.most_checked), self.index.selection.facet
        wanted = dict.fromkeys(FacetField if fields is None else fields)
        facets = [await facet(field, counted, first, self.most_checked) for field in wanted]
        is_partial = bool(self.index.partial_list.warnings)
        return [replace(each, is_exact=False) for each in facets] if is_partial else facets


@dataclass(eq=False)
class SearchPage(PartialPage[SearchHit]):
    truncated: bool
    tally: Tally


class SearchService:
    def __init__(
        self, store: Store, access: Access, index: Index, limits: Limits, secret: bytes
    ) -> None:
        self._store = store
        self._access = access
        self._index = index
        self._limits = limits
        self._secret = secret

    async def search(
        self, caller: Caller, text: str, wanted: SearchFilter, request: PageRequest
    ) -> SearchPage:
        return await self._page(caller, text, wanted, request, _Purpose.SEARCH)

    async def report(
        self, caller: Caller, gap: CurationGap, wanted: SearchFilter, request: PageRequest
    ) -> SearchPage:
        if wanted.gaps:
            raise BadInput("Give the gap in `gap` alone.", ["filter", "gaps"])
        wanted = replace(wanted, gaps=[gap], kinds=wanted.kinds or [EntityKind.DATASET])
        return await self._page(caller, "", wanted, request, _Purpose.REPORT)

    async def suggestions(
        self, caller: Caller, text: str, wanted: SearchFilter, first: int
    ) -> list[Suggestion]:
        check_size(first, self._limits)
        tally = await self._match(caller, text, wanted, _Purpose.SUGGESTIONS)
        ranks, _ = await tally.matches.best(first, None, most_checked=first)
        tally.index.partial_list.require_answer(ranks)
        hits = await tally.matches.hits(ranks, ())
        return [Suggestion(hit.entity.qualified_name, hit.entity) for hit in hits]

    async def _page(
        self,
        caller: Caller,
        text: str,
        wanted: SearchFilter,
        request: PageRequest,
        purpose: _Purpose,
    ) -> SearchPage:
        check_size(request.first, self._limits)
        cursors = Cursors(self._secret, (text, wanted))
        after = None if request.after is None else cursors.rank(request.after)
        tally = await self._match(caller, text, wanted, purpose)
        ranks, truncated = await tally.matches.best(
            request.first + 1, after, self._limits.search_checks
        )
        tally.index.partial_list.require_answer(ranks)
        hits = await tally.matches.hits(ranks[: request.first], tally.labels)
        has_more = (len(ranks) > request.first, after is not None)
        warnings = tally.index.partial_list.warnings
        return SearchPage(hits, None, *has_more, cursors.of, warnings, truncated, tally)

    async def _match(
        self, caller: Caller, text: str, wanted: SearchFilter, purpose: _Purpose
    ) -> Tally:
        self._limits.check("search_characters", len(text), "The text's length")
        self._limits.check("search_words", len(words_in_order(text)), "The number of words")
        lists = (wanted.platforms, wanted.tags, wanted.owners, wanted.terms, wanted.domains)
        values = sum(len(each or ()) for each in chain(lists, [wanted.properties]))
        self._limits.check("page_size", values, "The number of values in the filter")
        within = await self._container(caller, wanted)
        kinds, has_labels = set(wanted.kinds or EntityKind), bool(wanted.tags or wanted.terms)
        # A job of any platform is seen through its datasets, which may be in any catalog.
        has_jobs = not _PROCESSES.isdisjoint(kinds)
        platforms = None if has_jobs else wanted.platforms or None
        with_columns = EntityKind.DATASET in kinds and (has_labels or purpose is _Purpose.SEARCH)
        index = await self._index.open(caller, within, platforms, with_columns=with_columns)
        scope = index.scope
        selected = await index.selection.narrowed(scope.certain | scope.uncertain, wanted, within)
        unreadable = {t: error for t, error in index.unreadable.items() if t.row_id in selected}
        index.partial_list.lacks_columns(unreadable)
        factors, labels = await index.selection.labelled(wanted)
        if has_text := bool(text.strip()):
            factors += await self._text_factors(
                caller, index, text, purpose is _Purpose.SUGGESTIONS
            )
        factors += signals(index.facts, caller, index.today)
        matches = Matches(
            Candidates(selected & scope.certain, selected & scope.uncertain), factors, index.checker
        )
        # A listing by filter is worth counting in full. Someone who is browsing wants it soon.
        is_browsing = has_text or (has_jobs and not has_labels)
        most_checked = self._limits.search_checks
        most_checked = min(most_checked, COUNTED) if is_browsing else most_checked
        return Tally(matches, index, labels, self._limits, most_checked)

    async def _text_factors(
        self, caller: Caller, index: OpenIndex, text: str, is_being_typed: bool
    ) -> list[Factor]:
        redescribed = index.facts.flagged(Flag.REDESCRIBED)
        fields = [Field.NAME, Field.PLACE] if is_being_typed else list(Field)
        matcher = Matcher(
            self._store, caller.workspace, fields, index.scope.certain, redescribed, index.checker
        )
        words = [await matcher.factor(s) for s in sought_in(text, is_being_typed=is_being_typed)]
        if not any(word.is_required for word in words):
            return [Factor([tier for word in words for tier in word.tiers], is_required=True)]
        named = await index.selection.filed_under(Key.NAME, run_together(text))
        whole = [Tier(WHOLE_NAME_POINTS, named, "That is its whole name.")]
        place, _, name = text.rpartition(".")
        if place_words := words_in_order(place):
            qualified = await index.selection.filed_under(Key.NAME, run_together(name))
            for word in place_words:
                qualified &= await matcher.in_place(word)
            whole.append(Tier(QUALIFIED_NAME_POINTS, qualified, "That is its qualified name."))
        return [*words, Factor(whole), brevity(index.facts), quality(index.facts)]

    async def _container(self, caller: Caller, wanted: SearchFilter) -> Catalog | Schema | None:
        if wanted.within is None:
            return None
        found = await self._access.lookup.one(caller, wanted.within, ["filter", "within"])
        if found is None or isinstance(found, Catalog | Schema):
            return found
        raise BadInput("`within` must name a catalog or a schema.", ["filter", "within"])
