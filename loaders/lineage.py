"""DataLoaders for lineage: graphs, impact, jobs, flows, runs, datasets and assets."""

from collections.abc import Sequence
from datetime import datetime

from lakegraph.model.entities import DataFlow, DataJob, Entity, Traceable
from lakegraph.model.errors import Outcome, attempt, outcome_of
from lakegraph.model.impact import ImpactPage
from lakegraph.model.lineage import (
    CodeLocation,
    LineageDiff,
    LineageDirection,
    LineageGraph,
    LineageRequest,
    Run,
)
from lakegraph.model.mappings import ColumnMapping, EdgeColumnsKey
from lakegraph.model.paging import Page, PageRequest
from loaders.base import CallerLoader, batch_loader

JobKey = tuple[DataJob, PageRequest]
RunsKey = tuple[DataJob | DataFlow, PageRequest]
GraphKey = tuple[Traceable, LineageRequest]
DiffKey = tuple[Traceable, tuple[datetime, LineageRequest]]
ImpactKey = tuple[Traceable, tuple[str | None, PageRequest]]

AliasesByDatasetLoader = batch_loader(lambda services: services.lineage.entities.aliases)
FlowByIdLoader = batch_loader(lambda services: services.lineage.entities.flows)
JobsByFlowLoader = batch_loader(lambda services: services.lineage.entities.jobs)
CallsByJobLoader = batch_loader(lambda services: services.lineage.entities.calls)
CallersByJobLoader = batch_loader(lambda services: services.lineage.entities.callers)
ExpressionByMappingLoader = batch_loader(lambda services: services.lineage.expressions.of_mappings)
UsageByDatasetLoader = batch_loader(lambda services: services.lineage.usage.of_datasets)
UsageByColumnLoader = batch_loader(lambda services: services.lineage.usage.of_columns)
FrequentQueriesByUsageLoader = batch_loader(
    lambda services: services.lineage.usage.frequent_queries
)
JoinedByUsageLoader = batch_loader(lambda services: services.lineage.usage.joined_with)
ReadersByUsageLoader = batch_loader(lambda services: services.lineage.usage.readers)
SuppressedByTargetLoader = batch_loader(lambda services: services.lineage.edges.suppressed)


class InputsByJobLoader(CallerLoader[JobKey, Page[Entity]]):
    async def fetch(self, keys: list[JobKey]) -> Sequence[Outcome[Page[Entity]]]:
        entities = self.services.lineage.entities
        return await entities.datasets(self.caller, keys, LineageDirection.UPSTREAM)


class OutputsByJobLoader(CallerLoader[JobKey, Page[Entity]]):
    async def fetch(self, keys: list[JobKey]) -> Sequence[Outcome[Page[Entity]]]:
        entities = self.services.lineage.entities
        return await entities.datasets(self.caller, keys, LineageDirection.DOWNSTREAM)


class RunsByProcessLoader(CallerLoader[RunsKey, Page[Run]]):
    async def fetch(self, keys: list[RunsKey]) -> Sequence[Outcome[Page[Run]]]:
        return await self.services.lineage.runs.pages(keys)


class SubtypeByNameLoader(CallerLoader[int, str | None]):
    async def fetch(self, keys: list[int]) -> Sequence[str | None]:
        return await self.services.lineage.entities.asset_details(keys, "subtype")


class UrlByNameLoader(CallerLoader[int, str | None]):
    async def fetch(self, keys: list[int]) -> Sequence[str | None]:
        return await self.services.lineage.entities.asset_details(keys, "url")


class ScheduleByNameLoader(CallerLoader[int, str | None]):
    async def fetch(self, keys: list[int]) -> Sequence[str | None]:
        return await self.services.lineage.entities.schedules(keys)


class CodeLocationByNameLoader(CallerLoader[int, CodeLocation | None]):
    async def fetch(self, keys: list[int]) -> Sequence[CodeLocation | None]:
        return await self.services.lineage.entities.code_locations(keys)


class GraphByRootLoader(CallerLoader[GraphKey, LineageGraph]):
    async def fetch(self, keys: list[GraphKey]) -> Sequence[Outcome[LineageGraph]]:
        graphs = self.services.lineage.graphs
        return [await outcome_of(graphs.lineage(self.caller, *key)) for key in keys]


class DiffByRootLoader(CallerLoader[DiffKey, LineageDiff]):
    async def fetch(self, keys: list[DiffKey]) -> Sequence[Outcome[LineageDiff]]:
        graphs = self.services.lineage.graphs
        return [await outcome_of(graphs.difference(self.caller, *key)) for key in keys]


class ImpactByRootLoader(CallerLoader[ImpactKey, ImpactPage]):
    async def fetch(self, keys: list[ImpactKey]) -> Sequence[Outcome[ImpactPage]]:
        impacts = self.services.lineage.impacts
        return [await outcome_of(impacts.impact(self.caller, *key)) for key in keys]


class UpstreamCountLoader(CallerLoader[Traceable, int]):
    async def fetch(self, keys: list[Traceable]) -> Sequence[Outcome[int]]:
        graphs = self.services.lineage.graphs
        return await graphs.counts(self.caller, keys, LineageDirection.UPSTREAM)


class DownstreamCountLoader(CallerLoader[Traceable, int]):
    async def fetch(self, keys: list[Traceable]) -> Sequence[Outcome[int]]:
        graphs = self.services.lineage.graphs
        return await graphs.counts(self.caller, keys, LineageDirection.DOWNSTREAM)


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
