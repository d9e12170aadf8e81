"""The matches of one search: a page of the best, and how many there are."""

import asyncio
import heapq
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from pyroaring import FrozenBitMap

from lakegraph.access.documents import Scope
from lakegraph.model.search import SearchHit
from lakegraph.search.checking import Checker
from lakegraph.search.ranking import Factor, Rank, best_first, rank_of, worst_rank
from lakegraph.store.postings import Documents, union

COUNTED = 1_000
SMALLEST_BATCH = 25
LARGEST_BATCH = 500


class Counted(NamedTuple):
    documents: Documents
    is_exact: bool


class Matches:
    """The index answers for all callers, so it can only overrate a document. One that is in doubt
    is checked when the rank that it might have comes up, and then waits for its true one.
    """

    def __init__(
        self, candidates: Scope, factors: Sequence[Factor], checker: Checker, most_checks: int
    ) -> None:
        self._all = candidates.sure | candidates.unsure
        self._required = [factor for factor in factors if factor.is_required]
        for factor in self._required:
            self._all &= factor.documents
        for factor in factors:
            factor.narrow(self._all)
        self._factors = factors
        self._unsure = candidates.unsure & self._all
        self._sure = self._all - self._unsure
        for factor in self._required:
            self._sure &= factor.sure
        self._checker = checker
        self._most_checks = most_checks
        self._counting = asyncio.Lock()
        self._counted: Counted | None = None

    async def best(self, count: int, after: Rank | None) -> tuple[list[SearchHit], bool]:
        """With whether the checks ran out, so that some were passed over."""
        doubted = (t.documents for factor in self._factors for t in factor.tiers if t.doubt)
        doubtful = union([self._unsure, *doubted])
        sure = best_first(self._all - doubtful, self._factors, after)
        hoped = (
            rank
            for rank in best_first(doubtful, self._factors)
            if not after or rank > after or worst_rank(rank.document, self._factors) > after
        )
        ready = [(rank, True) for rank in islice(sure, 1)]
        hope, checks, is_truncated = next(hoped, None), 0, False
        ranks: list[Rank] = []
        while len(ranks) < count and (ready or hope):
            if hope and not (ready and ready[0][0] < hope):
                if checks >= self._most_checks:
                    hope, is_truncated = None, True
                    continue
                size = min(max(count, SMALLEST_BATCH, checks), LARGEST_BATCH)
                size = min(size, self._most_checks - checks)
                batch = [each.document for each in (hope, *islice(hoped, size - 1))]
                hope, checks = next(hoped, None), checks + len(batch)
                for rank in await self._settled(batch, self._factors):
                    if not after or rank > after:
                        heapq.heappush(ready, (rank, False))
                continue
            rank, is_sure = heapq.heappop(ready)
            ranks.append(rank)
            if is_sure and (following := next(sure, None)):
                heapq.heappush(ready, (following, True))
        return await self._hits(ranks), is_truncated

    async def counted(self, *, may_stop: bool) -> Counted:
        """Where it may stop, it says so from `COUNTED` on whether or not more are left to check:
        that there are would tell of hidden ones.
        """
        async with self._counting:
            self._counted = self._counted or await self._count(may_stop)
        return self._counted

    async def _count(self, may_stop: bool) -> Counted:
        doubtful, confirmed = self._all - self._sure, list[int]()
        wanted = max(0, COUNTED - len(self._sure)) if may_stop else len(doubtful)
        unchecked = iter(doubtful[: self._most_checks] if doubtful else doubtful)
        while len(confirmed) < wanted and (batch := list(islice(unchecked, LARGEST_BATCH))):
            confirmed += sorted(r.document for r in await self._settled(batch, self._required))
        documents = self._sure | FrozenBitMap(confirmed[:wanted])
        has_stopped = may_stop and len(documents) >= COUNTED
        return Counted(documents, not has_stopped and len(doubtful) <= self._most_checks)

    async def _settled(self, documents: Sequence[int], factors: Sequence[Factor]) -> list[Rank]:
        entities = await self._checker.entities(documents)
        await self._checker.settle(entities, factors)
        return [rank for document in entities if (rank := rank_of(document, factors))]

    async def _hits(self, ranks: Sequence[Rank]) -> list[SearchHit]:
        entities = await self._checker.entities([rank.document for rank in ranks])
        return [
            SearchHit(entities[document], self._reasons(document), -negated_score, document)
            for negated_score, document in ranks
            if document in entities
        ]

    def _reasons(self, document: int) -> list[str]:
        tiers = filter(None, (factor.tier_of(document) for factor in self._factors))
        return list(filter(None, (tier.reason_for(document) for tier in tiers)))
