"""DataLoaders for jobs, flows, runs, datasets and assets."""

from collections.abc import Sequence

from lakegraph.access.paths import Found
from lakegraph.model.entities import DataFlow, DataJob, Dataset, Entity
from lakegraph.model.errors import Outcome
from lakegraph.model.lineage import Alias, CodeLocation, LineageDirection, Period, Run, Usage
from lakegraph.model.paging import Page, PageRequest
from loaders.base import CallerLoader

UsageKey = tuple[Dataset, Period]
JobKey = tuple[DataJob, PageRequest]
FlowKey = tuple[DataFlow, PageRequest]
RunsKey = tuple[DataJob | DataFlow, PageRequest]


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
