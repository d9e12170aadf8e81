"""DataLoaders for lineage: graphs, impact, jobs, flows, runs, datasets and assets."""

from collections.abc import Sequence
from datetime import datetime

from lakegraph.access.paths import Found
from lakegraph.model.entities import DataFlow, DataJob, Dataset, Entity, Traceable
from lakegraph.model.errors import Outcome, attempt, outcome_of
from lakegraph.model.impact import ImpactPage
from lakegraph.model.lineage import (
    Alias,
    CodeLocation,
    LineageDiff,
    LineageDirection,
    LineageGraph,
    LineageRequest,
    Period,
    Run,
    Usage,
)
from lakegraph.model.mappings import ColumnMapping, EdgeColumnsKey
from lakegraph.model.paging import Page, PageRequest
from loaders.base import CallerLoader

UsageKey = tuple[Dataset, Period]
JobKey = tuple[DataJob, PageRequest]
FlowKey = tuple[DataFlow, PageRequest]
RunsKey = tuple[DataJob | DataFlow, PageRequest]
GraphKey = tuple[Traceable, LineageRequest]
DiffKey = tuple[Traceable, tuple[datetime, LineageRequest]]
ImpactKey = tuple[Traceable, tuple[str | None, PageRequest]]


class AliasesByDatasetLoader(CallerLoader[Dataset, list[Alias]]):
    async def fetch(self, keys: list[Dataset]) -> Sequence[list[Alias]]:
        return await self.services.lineage.entities.aliases(self.caller, keys)


class FlowByIdLoader(CallerLoader[int, Entity | None]):
    async def fetch(self, keys: list[int]) -> Sequence[Found]:
        return await self.services.lineage.entities.flows(self.caller, keys)


class JobsByFlowLoader(CallerLoader[FlowKey, Page[Entity]]):
    async def fetch(self, keys: list[FlowKey]) -> Sequence[Outcome[Page[Entity]]]:
        return await self.services.lineage.entities.jobs(self.caller, keys)


class InputsByJobLoader(CallerLoader[JobKey, Page[Entity]]):
    async def fetch(self, keys: list[JobKey]) -> Sequence[Outcome[Page[Entity]]]:
        return await self.services.lineage.entities.datasets(
            self.caller, keys, LineageDirection.UPSTREAM
        )


class OutputsByJobLoader(CallerLoader[JobKey, Page[Entity]]):
    async def fetch(self, keys: list[JobKey]) -> Sequence[Outcome[Page[Entity]]]:
        return await self.services.lineage.entities.datasets(
            self.caller, keys, LineageDirection.DOWNSTREAM
        )


class RunsByProcessLoader(CallerLoader[RunsKey, Page[Run]]):
    async def fetch(self, keys: list[RunsKey]) -> Sequence[Outcome[Page[Run]]]:
        return await self.services.lineage.entities.runs(keys)


class UsageByDatasetLoader(CallerLoader[UsageKey, Usage | None]):
    async def fetch(self, keys: list[UsageKey]) -> Sequence[Outcome[Usage | None]]:
        return await self.services.lineage.entities.usage(self.caller, keys)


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
