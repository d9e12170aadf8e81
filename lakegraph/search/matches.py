"""The matches of one search: a page of the best, and how many there are."""

import asyncio
import heapq
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

from pyroaring import FrozenBitMap

from lakegraph.access.documents import Candidates
from lakegraph.model.entities import Column
from lakegraph.model.search import SearchHit
from lakegraph.search.checker import (
    LARGEST_BATCH,
    SMALLEST_BATCH,
    Checker,
    CountedMatches,
    first_confirmed,
)
from lakegraph.search.filters import ColumnLabel
from lakegraph.search.ranking import Factor, Rank, Tier, best_first, rank_of, worst_rank
from lakegraph.store.search_index import union


class RankedMatches(NamedTuple):
    ranks: list[Rank]
    # Visible jobs or column matches were passed over, at the limit on checks.
    is_truncated: bool


class Matches:
    """Ranks the candidates, checking visibility only as far as the page needs.

    The index is the same for all callers, so its score is an upper bound. A document that needs a
    check is checked when its best possible rank comes up, and is then queued at its true rank.

    A check that finds something hidden counts towards no limit, or the limit would reveal it.
    """

    def __init__(self, candidates: Candidates, factors: Sequence[Factor], checker: Checker) -> None:
        self._all = candidates.certain | candidates.uncertain
        self._required = [factor for factor in factors if factor.is_required]
        for factor in self._required:
            self._all &= factor.documents
        for factor in factors:
            factor.narrow(self._all)
        self._factors = factors
        self._uncertain = candidates.uncertain & self._all
        self._certain = self._all - self._uncertain
        for factor in self._required:
            self._certain &= factor.certain
        self._checker = checker
        self._counting = asyncio.Lock()
        self._counted: CountedMatches | None = None

    async def best(self, count: int, after: Rank | None, max_checked: int) -> RankedMatches:
        """Rank the best matches. At most `max_checked` of them are hits that needed a check."""
        to_check = (t.documents for factor in self._factors for t in factor.tiers if t.needs_check)
        unchecked = union([self._uncertain, *to_check])
        certain = best_first(self._all - unchecked, self._factors, after)
        checked, is_truncated = 0, False
        bounds = (
            rank
            for rank in best_first(unchecked, self._factors)
            if not after or rank > after or worst_rank(rank.document, self._factors) > after
            if not is_truncated or rank.document in self._certain
        )
        ready = [(rank, True) for rank in islice(certain, 1)]
        bound, batched = next(bounds, None), 0
        ranks: list[Rank] = []
        while len(ranks) < count and (ready or bound):
            if bound and not (ready and ready[0][0] < bound):
                size = min(max(count, SMALLEST_BATCH, batched), LARGEST_BATCH)
                batch = FrozenBitMap(each.document for each in (bound, *islice(bounds, size - 1)))
                bound, batched = next(bounds, None), batched + len(batch)
                for document in await self._checker.confirm_tiers(batch, self._factors):
                    rank = rank_of(document, self._factors)
                    if not after or rank > after:
                        heapq.heappush(ready, (rank, False))
                continue
            rank, is_certain = heapq.heappop(ready)
            checked += rank.document not in self._certain
            is_truncated = checked > max_checked
            if not is_truncated or rank.document in self._certain:
                ranks.append(rank)
            if is_certain and (following := next(certain, None)):
                heapq.heappush(ready, (following, True))
        return RankedMatches(ranks, is_truncated)

    async def counted(self, max_checked: int) -> CountedMatches:
        """Find all the matches that need no check, and up to `max_checked` of the others."""
        async with self._counting:
            if self._counted is None:
                confirm = partial(self._checker.confirm_tiers, factors=self._required)
                found = await first_confirmed(self._all - self._certain, confirm, max_checked)
                self._counted = CountedMatches(self._certain | found.documents, found.is_exact)
        return self._counted

    async def hits(self, ranks: Sequence[Rank], labels: Sequence[ColumnLabel]) -> list[SearchHit]:
        """Make the hits, naming the columns that have a word, or one of the filter's `labels`."""
        entities = await self._checker.entities([rank.document for rank in ranks])
        page, matching = FrozenBitMap(entities), self._checker.matching
        by_tier = {
            tier: await matching(page & tier.documents, tier.column)
            for factor in self._factors
            for tier in factor.tiers
            if tier.column and tier.reason
        }
        by_label = [await matching(page & each.documents, each.match) for each in labels]
        hits = []
        for negated_score, document in (rank for rank in ranks if rank.document in entities):
            matched = [*self._reasons(document, by_tier)] + [
                (label.reason_for(columns), columns)
                for label, found in zip(labels, by_label, strict=True)
                if (columns := found.get(document))
            ]
            reasons = [reason for reason, _ in matched]
            unique = list(dict.fromkeys(column for _, columns in matched for column in columns))
            hits.append(SearchHit(entities[document], reasons, unique, -negated_score, document))
        return hits

    def _reasons(
        self, document: int, by_tier: Mapping[Tier, Mapping[int, list[Column]]]
    ) -> Iterator[tuple[str, list[Column]]]:
        for tier in filter(None, (factor.tier_of(document) for factor in self._factors)):
            if tier.reason and not tier.column:
                yield tier.reason, []
            elif tier.reason and (columns := by_tier[tier].get(document)):
                # The shortest path is the closest match for the word.
                path = min((column.path for column in columns), key=len)
                yield tier.reason.replace("{column}", path), columns
