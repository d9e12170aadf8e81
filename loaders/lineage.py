"""Batches over jobs, flows, runs and graphs."""

from collections.abc import Sequence

from lakegraph.access.paths import Found
from lakegraph.model.entities import DataFlow, DataJob, Dataset, Entity, Traceable
from lakegraph.model.errors import Outcome, outcome_of
from lakegraph.model.lineage import (
    Alias,
    ImpactPage,
    LineageDirection,
    LineageGraph,
    LineageRequest,
    Run,
)
from lakegraph.model.paging import Page, PageRequest
from loaders.base import CallerLoader

GraphKey = tuple[Traceable, LineageRequest]
ImpactKey = tuple[Traceable, PageRequest]
JobKey = tuple[DataJob, PageRequest]
FlowKey = tuple[DataFlow, PageRequest]
RunsKey = tuple[DataJob | DataFlow, PageRequest]


class GraphByRootLoader(CallerLoader[GraphKey, LineageGraph]):
    async def fetch(self, keys: list[GraphKey]) -> Sequence[Outcome[LineageGraph]]:
        # One walk at a time, so that one request cannot take all of the store's readers.
        return [await outcome_of(self.services.graphs.lineage(self.caller, *key)) for key in keys]


class ImpactByRootLoader(CallerLoader[ImpactKey, ImpactPage]):
    async def fetch(self, keys: list[ImpactKey]) -> Sequence[Outcome[ImpactPage]]:
        return [await outcome_of(self.services.graphs.impact(self.caller, *key)) for key in keys]


class AliasesByDatasetLoader(CallerLoader[Dataset, list[Alias]]):
    async def fetch(self, keys: list[Dataset]) -> Sequence[list[Alias]]:
        return await self.services.lineage.aliases(self.caller, keys)


class FlowByIdLoader(CallerLoader[int, Entity | None]):
    async def fetch(self, keys: list[int]) -> Sequence[Found]:
        return await self.services.lineage.flows(self.caller, keys)


class JobsByFlowLoader(CallerLoader[FlowKey, Page[Entity]]):
    async def fetch(self, keys: list[FlowKey]) -> Sequence[Outcome[Page[Entity]]]:
        return await self.services.lineage.jobs(self.caller, keys)


class InputsByJobLoader(CallerLoader[JobKey, Page[Entity]]):
    async def fetch(self, keys: list[JobKey]) -> Sequence[Outcome[Page[Entity]]]:
        return await self.services.lineage.datasets(self.caller, keys, LineageDirection.UPSTREAM)


class OutputsByJobLoader(CallerLoader[JobKey, Page[Entity]]):
    async def fetch(self, keys: list[JobKey]) -> Sequence[Outcome[Page[Entity]]]:
        return await self.services.lineage.datasets(self.caller, keys, LineageDirection.DOWNSTREAM)


class RunsByProcessLoader(CallerLoader[RunsKey, Page[Run]]):
    async def fetch(self, keys: list[RunsKey]) -> Sequence[Outcome[Page[Run]]]:
        return await self.services.lineage.runs(keys)
