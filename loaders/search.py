"""DataLoaders for a search's total, facets and matched columns, which wait until asked for."""

from collections.abc import Sequence

from lakegraph.model.entities import Column
from lakegraph.model.errors import LakegraphError, Outcome, outcome_of
from lakegraph.model.search import Facet, FacetField
from lakegraph.search.hits import SearchHit, matched_columns
from lakegraph.search.service import SearchCounts
from loaders.base import CallerLoader, batch_loader

FacetsKey = tuple[SearchCounts, tuple[tuple[FacetField, ...] | None, int]]

AssetsByHolderLoader = batch_loader(lambda services: services.search.queries.assets)
TagByNameLoader = batch_loader(lambda services: services.search.pickers.find_tags)
OwnerByNameLoader = batch_loader(lambda services: services.search.pickers.find_owners)


class TotalBySearchLoader(CallerLoader[SearchCounts, int]):
    async def fetch(self, keys: list[SearchCounts]) -> Sequence[Outcome[int]]:
        return [await outcome_of(counts.total()) for counts in keys]


class ExactnessBySearchLoader(CallerLoader[SearchCounts, bool]):
    async def fetch(self, keys: list[SearchCounts]) -> Sequence[bool]:
        return [await outcome_of(counts.is_exact()) is True for counts in keys]


class FacetsBySearchLoader(CallerLoader[FacetsKey, list[Facet]]):
    async def fetch(self, keys: list[FacetsKey]) -> Sequence[Outcome[list[Facet]]]:
        return [await outcome_of(counts.facets(*arguments)) for counts, arguments in keys]


class MatchedColumnsByHitLoader(CallerLoader[SearchHit, list[Column]]):
    async def fetch(self, keys: list[SearchHit]) -> Sequence[Outcome[list[Column]]]:
        found = await outcome_of(matched_columns(keys))
        return [found] * len(keys) if isinstance(found, LakegraphError) else found
