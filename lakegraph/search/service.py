"""Runs searches, curation reports, and suggestions for a search box."""

import hashlib
import struct
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import chain

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from lakegraph.access.access import Access
from lakegraph.access.documents import Candidates
from lakegraph.model.caller import Caller
from lakegraph.model.entities import PROCESS_KINDS, Catalog, EntityKind, Schema, Table
from lakegraph.model.errors import BadInput
from lakegraph.model.limits import Limits
from lakegraph.model.paging import ListWarning, PageRequest, PartialPage, check_size
from lakegraph.model.quality import QualityStatus, QualitySummary
from lakegraph.model.search import (
    CurationGap,
    Facet,
    FacetField,
    SearchFilter,
    Suggestion,
)
from lakegraph.search.fields import Field
from lakegraph.search.filters import ColumnLabel
from lakegraph.search.hits import SearchHit
from lakegraph.search.index import Index, OpenIndex
from lakegraph.search.matches import CountLimits, Matches
from lakegraph.search.query import parse_query
from lakegraph.search.ranking import Factor, Rank, Tier
from lakegraph.search.signals import brevity, quality, signals
from lakegraph.search.word_matcher import WordMatcher
from lakegraph.search.words import normalized_name, words_in_order
from lakegraph.store.search_index import Flag, Key
from lakegraph.store.search_parts import part_of

# How many jobs and column matches a search by text counts, beside the matches that need no check.
MAX_COUNTED = 1_000
# How many of those are tables whose columns have to be listed, for a caller who has many tables.
MAX_COUNTED_TABLES = 50
WHOLE_NAME_POINTS = 15
QUALIFIED_NAME_POINTS = 150
# Quality can cost engine calls, so it is counted only when it is named.
USUAL_FACETS = [field for field in FacetField if field is not FacetField.QUALITY]
_RANK = struct.Struct("!iI")


class _Purpose(Enum):
    SEARCH = auto()
    REPORT = auto()
    SUGGESTIONS = auto()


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
        counts = await self._match(caller, text, wanted, _Purpose.SUGGESTIONS)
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
            counts = await self._match(caller, "", wanted, _Purpose.REPORT)
        except BadInput as error:
            raise BadInput(error.message, ["tables", *error.at[1:]], error.candidates) from None
        documents, is_exact = await counts.matches.counted()
        if not is_exact:
            raise self._limits.exceeded("search_checks", "The number of tables with results")
        summaries = await counts.index.checker.quality_summaries(documents)
        counts.index.partial_list.raise_if_unavailable(summaries)
        return dict(summaries.values()), counts.index.partial_list.warnings

    async def _page(
        self,
        caller: Caller,
        text: str,
        wanted: SearchFilter,
        request: PageRequest,
        purpose: _Purpose,
    ) -> SearchPage:
        check_size(request.first, self._limits)
        cursors = _Cursors(self._secret, (text, wanted))
        after = None if request.after is None else cursors.rank(request.after)
        counts = await self._match(caller, text, wanted, purpose)
        ranks, truncated = await counts.matches.best(
            request.first + 1, after, self._limits.search_checks
        )
        counts.index.partial_list.raise_if_unavailable(ranks)
        hits = await counts.matches.hits(ranks[: request.first], counts.labels)
        has_more = (len(ranks) > request.first, after is not None)
        warnings = counts.index.partial_list.warnings
        return SearchPage(hits, None, *has_more, cursors.of, warnings, truncated, counts)

    async def _match(
        self, caller: Caller, text: str, wanted: SearchFilter, purpose: _Purpose
    ) -> SearchCounts:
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
        index = await self._index.open(caller, within, platforms, with_columns=with_columns)
        certain, uncertain = index.candidates
        selected = await index.filters.apply(certain | uncertain, wanted, within)
        unreadable = {t: error for t, error in index.unreadable.items() if t.row_id in selected}
        index.partial_list.warn_of_columns(unreadable)
        factors, labels = index.filters.label_factors(wanted)
        factors += index.filters.quality_factors(wanted)
        if has_text := bool(text.strip()):
            is_being_typed = purpose is _Purpose.SUGGESTIONS
            factors += await self._text_factors(index, text, is_being_typed)
        factors += signals(index.facts, caller, index.today)
        candidates = Candidates(selected & certain, selected & uncertain)
        # A listing by filter is worth counting in full. Someone who is browsing wants it soon.
        is_browsing = has_text or (has_jobs and not has_labels and not wanted.quality)
        max_checked = self._limits.search_checks
        max_checked = min(max_checked, MAX_COUNTED) if is_browsing else max_checked
        is_costly = is_browsing and not index.checker.listing.is_small
        limits = CountLimits(max_checked, MAX_COUNTED_TABLES if is_costly else max_checked)
        matches = Matches(candidates, factors, index.checker, limits)
        return SearchCounts(matches, index, labels, self._limits)

    async def _text_factors(
        self, index: OpenIndex, text: str, is_being_typed: bool
    ) -> list[Factor]:
        redescribed = index.facts.flagged(Flag.REDESCRIBED)
        fields = [Field.NAME, Field.CONTAINER] if is_being_typed else list(Field)
        visible, checker = index.candidates.certain, index.checker
        matcher = WordMatcher(index.view, fields, visible, redescribed, checker)
        query = parse_query(text, is_being_typed=is_being_typed)
        await matcher.load(query, [part_of(Key.NAME.term(normalized_name(text)))])
        words = [await matcher.factor(word) for word in query]
        if not any(word.is_required for word in words):
            return [Factor([tier for word in words for tier in word.tiers], is_required=True)]
        named = await index.filters.documents_with(Key.NAME, normalized_name(text))
        name_tiers = [Tier(WHOLE_NAME_POINTS, named, "That is its whole name.")]
        container, _, name = text.rpartition(".")
        if container_words := words_in_order(container):
            qualified = await index.filters.documents_with(Key.NAME, normalized_name(name))
            for word in container_words:
                qualified &= await matcher.in_container(word)
            name_tiers.append(Tier(QUALIFIED_NAME_POINTS, qualified, "That is its qualified name."))
        return [*words, Factor(name_tiers), brevity(index.facts), quality(index.facts)]

    async def _container(self, caller: Caller, wanted: SearchFilter) -> Catalog | Schema | None:
        if wanted.within is None:
            return None
        found = await self._access.lookup.one(caller, wanted.within, ["filter", "within"])
        if found is None or isinstance(found, Catalog | Schema):
            return found
        raise BadInput("`within` must name a catalog or a schema.", ["filter", "within"])


class _Cursors:
    """The cursors of one search. They are encrypted, since gaps in ids would count hidden hits."""

    def __init__(self, secret: bytes, search: object) -> None:
        self._cipher = AESSIV(hashlib.blake2b(b"search cursors", key=secret).digest())
        self._search = [ascii(search).encode()]

    def of(self, hit: SearchHit) -> str:
        encrypted = self._cipher.encrypt(_RANK.pack(*hit.rank), self._search)
        return urlsafe_b64encode(encrypted).decode()

    def rank(self, cursor: str) -> Rank:
        try:
            packed = self._cipher.decrypt(urlsafe_b64decode(cursor), self._search)
            return Rank(*_RANK.unpack(packed))
        except (InvalidTag, ValueError):
            message = "`after` is not a cursor from a search with this text and filter."
            raise BadInput(message, ["after"]) from None
