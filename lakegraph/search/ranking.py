"""Orders documents by a sum of points, without scoring each.

A factor sorts documents into tiers. Splitting a set by one factor after another, always the set
that could still score highest, reaches the best few in a number of steps that depends on the
factors and not on the size of the set.
"""

import heapq
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from lakegraph.model.quality import QualityStatus
from lakegraph.search.fields import ColumnMatch
from lakegraph.store.search_index import Documents, union


class Rank(NamedTuple):
    """A position in the results. Lower sorts first."""

    negated_score: int
    document: int


@dataclass(eq=False)
class Tier:
    """The documents that earn the same points for the same reason."""

    points: int
    documents: Documents
    reason: str | None = None
    # For a match in a column, which counts only if the caller sees that column.
    column: ColumnMatch | None = None
    # Each document must be checked: for that column or, with none, for its quality results.
    needs_check: bool = False
    # For a filter by quality. Without it, a check of quality asks no engine and wants a pass.
    statuses: Collection[QualityStatus] = ()


class Factor:
    """One term of the score. A document earns the points of the best tier that has it."""

    def __init__(self, tiers: Iterable[Tier], *, is_required: bool = False) -> None:
        self.tiers = sorted(tiers, key=lambda tier: (-tier.points, tier.needs_check))
        self.is_required = is_required

    @property
    def documents(self) -> Documents:
        return union(tier.documents for tier in self.tiers)

    @property
    def certain(self) -> Documents:
        return union(tier.documents for tier in self.tiers if not tier.needs_check)

    @property
    def possible_points(self) -> list[int]:
        return [tier.points for tier in self.tiers] + [0] * (not self.is_required or not self.tiers)

    def demand_check(self, tier: Tier, documents: Documents) -> None:
        """Move some documents from a tier to the one like it that needs a check."""
        if not tier.needs_check:
            twin = next(t for t in self.tiers if t.column is tier.column and t.needs_check)
            twin.documents |= tier.documents & documents
            tier.documents -= documents

    def narrow(self, documents: Documents) -> None:
        """Keep in each tier only those of `documents` that are not certain of a better one."""
        for tier in self.tiers:
            tier.documents &= documents
            if not tier.needs_check:
                documents -= tier.documents
        self.tiers = [tier for tier in self.tiers if tier.documents]

    def tier_of(self, document: int) -> Tier | None:
        return next((tier for tier in self.tiers if document in tier.documents), None)

    def placed(self, documents: Documents) -> Iterator[tuple[Tier, Documents]]:
        """Yield each tier that is the best for any of the documents, with those."""
        for tier in self.tiers:
            if part := documents & tier.documents:
                yield tier, part
                if len(part) == len(documents):
                    return
                documents = documents - part

    def split(self, documents: Documents) -> Iterator[tuple[int, Documents]]:
        for tier in self.tiers:
            if part := documents & tier.documents:
                yield tier.points, part
                if len(part) == len(documents):
                    return
                documents = documents - part
        yield 0, documents


def rank_of(document: int, factors: Sequence[Factor]) -> Rank:
    tiers = filter(None, (factor.tier_of(document) for factor in factors))
    return Rank(-sum(tier.points for tier in tiers), document)


def worst_rank(document: int, factors: Sequence[Factor]) -> Rank:
    """Return the worst rank that an unchecked document can have and still be a hit."""

    def least(factor: Factor) -> int:
        worst = next((tier for tier in reversed(factor.tiers) if document in tier.documents), None)
        return worst.points if worst and (factor.is_required or not worst.needs_check) else 0

    return Rank(-sum(map(least, factors)), document)


def best_first(
    documents: Documents, factors: Sequence[Factor], after: Rank | None = None
) -> Iterator[Rank]:
    """Yield the documents' ranks in order, starting after `after`."""
    factors = sorted(factors, key=lambda f: min(f.possible_points) - max(f.possible_points))
    # The most that can still be earned at each depth.
    remaining = [*accumulate((max(f.possible_points) for f in reversed(factors)), initial=0)][::-1]
    heap = [(Rank(-remaining[0], documents.min()), 0, documents)] if documents else []
    while heap:
        best, depth, ids = heapq.heappop(heap)
        if depth < len(factors):
            without = best.negated_score + remaining[depth] - remaining[depth + 1]
            for points, part in factors[depth].split(ids):
                heapq.heappush(heap, (Rank(without - points, part.min()), depth + 1, part))
            continue
        if after and best <= after:
            is_tied = best.negated_score == after.negated_score
            following = ids.rank(after.document) if is_tied else len(ids)
        else:
            yield best
            following = ids.rank(best.document)
        if following < len(ids):
            heapq.heappush(heap, (best._replace(document=ids[following]), depth, ids))
