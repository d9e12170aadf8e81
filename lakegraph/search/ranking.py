"""Orders documents by a sum of points, without scoring each.

A factor sorts documents into tiers. Splitting a set by one factor after another, always the set
that could still score highest, reaches the best few in a number of steps that depends on the
factors and not on the size of the set.
"""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from lakegraph.search.fields import ColumnMatch
from lakegraph.store.postings import NOTHING, Documents, union


class Rank(NamedTuple):
    """The least is the best."""

    negated_score: int
    document: int


@dataclass(eq=False)
class Tier:
    points: int
    documents: Documents
    reason: str | None = None
    # For a match in a column, which counts only if the caller sees that column.
    column: ColumnMatch | None = None
    # Each document must be checked: for that column or, with none, for its quality results.
    is_doubtful: bool = False


class Factor:
    """A document earns the points of the best tier that has it."""

    def __init__(self, tiers: Iterable[Tier], *, is_required: bool = False) -> None:
        self.tiers = sorted(tiers, key=lambda tier: (-tier.points, tier.is_doubtful))
        self.is_required = is_required

    @property
    def documents(self) -> Documents:
        return union(tier.documents for tier in self.tiers)

    @property
    def sure(self) -> Documents:
        return union(tier.documents for tier in self.tiers if not tier.is_doubtful)

    @property
    def possible_points(self) -> list[int]:
        return [tier.points for tier in self.tiers] + [0] * (not self.is_required or not self.tiers)

    def narrow(self, documents: Documents) -> None:
        """Leaves in each tier only those of `documents` that are not sure of a better one."""
        for tier in self.tiers:
            tier.documents &= documents
            if not tier.is_doubtful:
                documents -= tier.documents
        self.tiers = [tier for tier in self.tiers if tier.documents]

    def tier_of(self, document: int) -> Tier | None:
        return next((tier for tier in self.tiers if document in tier.documents), None)

    def split(self, documents: Documents) -> Iterator[tuple[int, Documents]]:
        for tier in self.tiers:
            if part := documents & tier.documents:
                yield tier.points, part
                documents = NOTHING if len(part) == len(documents) else documents - part
        if documents:
            yield 0, documents


def rank_of(document: int, factors: Sequence[Factor]) -> Rank:
    tiers = filter(None, (factor.tier_of(document) for factor in factors))
    return Rank(-sum(tier.points for tier in tiers), document)


def worst_rank(document: int, factors: Sequence[Factor]) -> Rank:
    """The least that it can score and still be a hit, before its doubts are settled."""

    def least(factor: Factor) -> int:
        held = [tier for tier in factor.tiers if document in tier.documents]
        return held[-1].points if held and (factor.is_required or not held[-1].is_doubtful) else 0

    return Rank(-sum(map(least, factors)), document)


def best_first(
    documents: Documents, factors: Sequence[Factor], after: Rank | None = None
) -> Iterator[Rank]:
    factors = sorted(factors, key=lambda f: min(f.possible_points) - max(f.possible_points))
    # The most that can still be earned at each depth.
    left = [*accumulate((max(f.possible_points) for f in reversed(factors)), initial=0)][::-1]
    heap = [(Rank(-left[0], documents.min()), 0, documents)] if documents else []
    while heap:
        best, depth, some = heapq.heappop(heap)
        if depth < len(factors):
            without = best.negated_score + left[depth] - left[depth + 1]
            for points, part in factors[depth].split(some):
                heapq.heappush(heap, (Rank(without - points, part.min()), depth + 1, part))
            continue
        if after and best <= after:
            is_level = best.negated_score == after.negated_score
            following = some.rank(after.document) if is_level else len(some)
        else:
            yield best
            following = some.rank(best.document)
        if following < len(some):
            heapq.heappush(heap, (best._replace(document=some[following]), depth, some))
