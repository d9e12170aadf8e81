"""The matches of one search: a page of the best, and how many there are."""

import asyncio
import heapq
from collections.abc import Sequence
from functools import cached_property, partial
from itertools import islice
from typing import NamedTuple

from pyroaring import FrozenBitMap

from lakegraph.access.documents import Candidates
from lakegraph.model.batches import batched
from lakegraph.search.checker import (
    LARGEST_BATCH,
    SMALLEST_BATCH,
    Checker,
    CountedMatches,
    first_confirmed,
)
from lakegraph.search.filters import ColumnLabel
from lakegraph.search.hits import SearchHit, make_hits
from lakegraph.search.name_order import NameOrder, NameRank
from lakegraph.search.ranking import Factor, Rank, best_first, rank_of, worst_rank
from lakegraph.store.search_index import NO_DOCUMENTS, Documents, union


class CountLimits(NamedTuple):
    """How many of the matches that need a check are counted."""

    checked: int
    # Of those, how many tables whose columns have to be listed.
    tables: int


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

    def __init__(
        self,
        candidates: Candidates,
        factors: Sequence[Factor],
        checker: Checker,
        limits: CountLimits,
    ) -> None:
        self._factors, self._checker, self.limits = factors, checker, limits
        self._required = [factor for factor in factors if factor.is_required]
        self._all = candidates.certain | candidates.uncertain
        for factor in self._required:
            self._all &= factor.documents
        self._uncertain = candidates.uncertain & self._all
        checker.open_if_few(self._all, self._find_certain(), factors)
        for factor in factors:
            factor.narrow(self._all)
        self._certain = self._find_certain()
        to_check = (
            tier.documents for factor in factors for tier in factor.tiers if tier.needs_check
        )
        self._unchecked = union([self._uncertain, *to_check])
        # The tables that are counted by rank, so that the page's are among them.
        tables = (self._all - self._certain) & checker.listing.tables
        self._ranked = tables if limits.tables < limits.checked else NO_DOCUMENTS
        self._counting = asyncio.Lock()
        self._counted: CountedMatches | None = None

    async def best(self, count: int, after: Rank | None, max_checked: int) -> RankedMatches:
        """Rank the best matches. At most `max_checked` of them are hits that needed a check."""
        return await self._best(self._all, count, after, max_checked)

    async def by_name(self, order: NameOrder, count: int, after: NameRank | None) -> list[NameRank]:
        """Find the first matches in name order."""
        found: list[NameRank] = []
        size = min(max(count, SMALLEST_BATCH), LARGEST_BATCH)
        async for run in order.runs(self._all, after):
            for ranks in batched(run, size):
                unchecked = FrozenBitMap(rank.document for rank in ranks) & self._unchecked
                refused = unchecked - await self._checker.confirm_tiers(unchecked, self._factors)
                found += (rank for rank in ranks if rank.document not in refused)
                if len(found) >= count:
                    return found[:count]
        return found

    async def counted(self) -> CountedMatches:
        """Find all the matches that need no check, and as many others as the limits allow."""
        async with self._counting:
            if self._counted is None:
                most = self.limits.tables
                ranks, _ = await self._best(self._ranked, most + 1, None, most + 1)
                tables = FrozenBitMap(rank.document for rank in ranks[:most])
                confirm = partial(self._checker.confirm_tiers, factors=self._required)
                others = self._all - self._certain - self._ranked
                found = await first_confirmed(others, confirm, self.limits.checked - len(tables))
                is_exact = found.is_exact and len(ranks) <= most
                self._counted = CountedMatches(self._certain | tables | found.documents, is_exact)
        return self._counted

    async def hits(
        self, ranks: Sequence[Rank | NameRank], labels: Sequence[ColumnLabel]
    ) -> list[SearchHit]:
        return await make_hits(ranks, self._factors, labels, self._checker)

    def _find_certain(self) -> Documents:
        certain = self._all - self._uncertain
        for factor in self._required:
            certain &= factor.certain
        return certain

    @cached_property
    def _likely_counted(self) -> Documents:
        best = islice(best_first(self._ranked, self._factors), self.limits.tables + SMALLEST_BATCH)
        return FrozenBitMap(rank.document for rank in best)

    async def _best(
        self, among: Documents, count: int, after: Rank | None, max_checked: int
    ) -> RankedMatches:
        unchecked = among & self._unchecked
        certain = best_first(among - unchecked, self._factors, after)
        checked, is_truncated = 0, False
        bounds = (
            rank
            for rank in best_first(unchecked, self._factors)
            if not after or rank > after or worst_rank(rank.document, self._factors) > after
            if not is_truncated or rank.document in self._certain
        )
        ready = [(rank, True) for rank in islice(certain, 1)]
        bound, taken = next(bounds, None), 0
        ranks: list[Rank] = []
        while len(ranks) < count and (ready or bound):
            if bound and not (ready and ready[0][0] < bound):
                size = min(max(count, SMALLEST_BATCH, taken), LARGEST_BATCH)
                batch = FrozenBitMap(each.document for each in (bound, *islice(bounds, size - 1)))
                bound, taken = next(bounds, None), taken + len(batch)
                if batch.intersect(self._ranked):
                    # One statement then serves both the page and the count.
                    await self._checker.list_columns(self._likely_counted | (batch & self._ranked))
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
