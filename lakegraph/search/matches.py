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
from lakegraph.search.checking import (
    LARGEST_BATCH,
    SMALLEST_BATCH,
    Checker,
    Counted,
    first_confirmed,
)
from lakegraph.search.ranking import Factor, Rank, Tier, best_first, rank_of, worst_rank
from lakegraph.search.selection import ColumnLabel
from lakegraph.store.postings import union


class Ranked(NamedTuple):
    ranks: list[Rank]
    # Visible jobs or column matches were passed over, at the limit on checks.
    is_truncated: bool


class Matches:
    """The index answers for all callers, so it can only overrate a document. One that is in doubt
    is checked when the rank that it might have comes up, and then waits for its true one.

    A check that finds something hidden counts towards no limit, or the limit would tell of it.
    """

    def __init__(self, candidates: Candidates, factors: Sequence[Factor], checker: Checker) -> None:
        self._all = candidates.certain | candidates.uncertain
        self._required = [factor for factor in factors if factor.is_required]
        for factor in self._required:
            self._all &= factor.documents
        for factor in factors:
            factor.narrow(self._all)
        self._factors = factors
        self._unsure = candidates.uncertain & self._all
        self._sure = self._all - self._unsure
        for factor in self._required:
            self._sure &= factor.sure
        self._checker = checker
        self._counting = asyncio.Lock()
        self._counted: Counted | None = None

    async def best(self, count: int, after: Rank | None, most_checked: int) -> Ranked:
        """Rank the best matches. At most `most_checked` of them are hits that needed a check."""
        doubted = (t.documents for factor in self._factors for t in factor.tiers if t.is_doubtful)
        doubtful = union([self._unsure, *doubted])
        sure = best_first(self._all - doubtful, self._factors, after)
        checked, is_truncated = 0, False
        hoped = (
            rank
            for rank in best_first(doubtful, self._factors)
            if not after or rank > after or worst_rank(rank.document, self._factors) > after
            if not is_truncated or rank.document in self._sure
        )
        ready = [(rank, True) for rank in islice(sure, 1)]
        hope, asked = next(hoped, None), 0
        ranks: list[Rank] = []
        while len(ranks) < count and (ready or hope):
            if hope and not (ready and ready[0][0] < hope):
                size = min(max(count, SMALLEST_BATCH, asked), LARGEST_BATCH)
                batch = FrozenBitMap(each.document for each in (hope, *islice(hoped, size - 1)))
                hope, asked = next(hoped, None), asked + len(batch)
                for document in await self._checker.settle(batch, self._factors):
                    rank = rank_of(document, self._factors)
                    if not after or rank > after:
                        heapq.heappush(ready, (rank, False))
                continue
            rank, is_sure = heapq.heappop(ready)
            checked += rank.document not in self._sure
            is_truncated = checked > most_checked
            if not is_truncated or rank.document in self._sure:
                ranks.append(rank)
            if is_sure and (following := next(sure, None)):
                heapq.heappush(ready, (following, True))
        return Ranked(ranks, is_truncated)

    async def counted(self, most_checked: int) -> Counted:
        """Find all the matches that need no check, and up to `most_checked` of the others."""
        async with self._counting:
            if self._counted is None:
                confirm = partial(self._checker.settle, factors=self._required)
                found = await first_confirmed(self._all - self._sure, confirm, most_checked)
                self._counted = Counted(self._sure | found.documents, found.is_exact)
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
            unique = list(dict.fromkeys(column for _, some in matched for column in some))
            hits.append(SearchHit(entities[document], reasons, unique, -negated_score, document))
        return hits

    def _reasons(
        self, document: int, by_tier: Mapping[Tier, Mapping[int, list[Column]]]
    ) -> Iterator[tuple[str, list[Column]]]:
        for tier in filter(None, (factor.tier_of(document) for factor in self._factors)):
            if tier.reason and not tier.column:
                yield tier.reason, []
            elif tier.reason and (columns := by_tier[tier].get(document)):
                # The shortest path is the most about the word.
                path = min((column.path for column in columns), key=len)
                yield tier.reason.replace("{column}", path), columns
