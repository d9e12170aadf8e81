"""DataLoaders for lineage graphs.

Walks run one at a time, so that a request cannot take every store reader.
"""

from collections.abc import Sequence
from datetime import datetime

from lakegraph.model.entities import Entity, Traceable
from lakegraph.model.errors import Outcome, attempt, outcome_of
from lakegraph.model.impact import ImpactPage
from lakegraph.model.lineage import LineageDiff, LineageDirection, LineageGraph, LineageRequest
from lakegraph.model.mappings import ColumnMapping, EdgeColumnsKey
from lakegraph.model.paging import PageRequest
from loaders.base import CallerLoader

GraphKey = tuple[Traceable, LineageRequest]
DiffKey = tuple[Traceable, tuple[datetime, LineageRequest]]
ImpactKey = tuple[Traceable, tuple[str | None, PageRequest]]


class GraphByRootLoader(CallerLoader[GraphKey, LineageGraph]):
    async def fetch(self, keys: list[GraphKey]) -> Sequence[Outcome[LineageGraph]]:
        return [
            await outcome_of(self.services.lineage.graphs.lineage(self.caller, *key))
            for key in keys
        ]


class DiffByRootLoader(CallerLoader[DiffKey, LineageDiff]):
    async def fetch(self, keys: list[DiffKey]) -> Sequence[Outcome[LineageDiff]]:
        return [
            await outcome_of(self.services.lineage.graphs.difference(self.caller, *key))
            for key in keys
        ]


class ImpactByRootLoader(CallerLoader[ImpactKey, ImpactPage]):
    async def fetch(self, keys: list[ImpactKey]) -> Sequence[Outcome[ImpactPage]]:
        return [
            await outcome_of(self.services.lineage.impacts.impact(self.caller, *key))
            for key in keys
        ]


class UpstreamCountLoader(CallerLoader[Traceable, int]):
    async def fetch(self, keys: list[Traceable]) -> Sequence[Outcome[int]]:
        return await self.services.lineage.graphs.counts(
            self.caller, keys, LineageDirection.UPSTREAM
        )


class DownstreamCountLoader(CallerLoader[Traceable, int]):
    async def fetch(self, keys: list[Traceable]) -> Sequence[Outcome[int]]:
        return await self.services.lineage.graphs.counts(
            self.caller, keys, LineageDirection.DOWNSTREAM
        )


class SuppressedByTargetLoader(CallerLoader[Traceable, list[Entity]]):
    async def fetch(self, keys: list[Traceable]) -> Sequence[Outcome[list[Entity]]]:
        return await self.services.lineage.edges.suppressed(self.caller, keys)


class MappingsByEdgeLoader(CallerLoader[EdgeColumnsKey, Sequence[ColumnMapping] | None]):
    async def fetch(
        self, keys: list[EdgeColumnsKey]
    ) -> Sequence[Outcome[Sequence[ColumnMapping] | None]]:
        found = await self.services.lineage.mappings.of_edges(self.caller, keys)
        return [attempt(lambda columns: columns.mappings, each) for each in found]


class CompletenessByEdgeLoader(CallerLoader[EdgeColumnsKey, bool | None]):
    async def fetch(self, keys: list[EdgeColumnsKey]) -> Sequence[Outcome[bool | None]]:
        found = await self.services.lineage.mappings.of_edges(self.caller, keys)
        return [attempt(lambda c: None if c.mappings is None else c.is_complete, f) for f in found]
