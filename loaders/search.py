"""DataLoaders for a search's total and facets, which are counted only when asked for."""

from collections.abc import Sequence

from lakegraph.model.errors import Outcome, outcome_of
from lakegraph.model.search import Facet, FacetField
from lakegraph.search.service import Tally
from loaders.base import CallerLoader

FacetsKey = tuple[Tally, tuple[tuple[FacetField, ...] | None, int]]


class TotalByTallyLoader(CallerLoader[Tally, int]):
    async def fetch(self, keys: list[Tally]) -> Sequence[Outcome[int]]:
        return [await outcome_of(tally.total()) for tally in keys]


class ExactnessByTallyLoader(CallerLoader[Tally, bool]):
    async def fetch(self, keys: list[Tally]) -> Sequence[bool]:
        return [await outcome_of(tally.is_exact()) is True for tally in keys]


class FacetsByTallyLoader(CallerLoader[FacetsKey, list[Facet]]):
    async def fetch(self, keys: list[FacetsKey]) -> Sequence[Outcome[list[Facet]]]:
        return [await outcome_of(tally.facets(*asked)) for tally, asked in keys]
