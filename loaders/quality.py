"""DataLoaders for data-quality configs and results."""

from collections.abc import Sequence

from lakegraph.model.entities import Table
from lakegraph.model.errors import Outcome
from lakegraph.model.paging import Page, PageRequest
from lakegraph.model.quality import QualityConfig
from lakegraph.model.quality_runs import QualityRun, QualitySummary
from loaders.base import CallerLoader

RunsKey = tuple[Table, PageRequest]


class QualityConfigByTableLoader(CallerLoader[Table, QualityConfig]):
    async def fetch(self, keys: list[Table]) -> Sequence[Outcome[QualityConfig]]:
        return await self.services.quality.configs.configs(self.caller, keys)


class QualityRunsByTableLoader(CallerLoader[RunsKey, Page[QualityRun]]):
    async def fetch(self, keys: list[RunsKey]) -> Sequence[Outcome[Page[QualityRun]]]:
        return await self.services.quality.results.pages(self.caller, keys)


class QualitySummaryByTableLoader(CallerLoader[Table, QualitySummary]):
    async def fetch(self, keys: list[Table]) -> Sequence[Outcome[QualitySummary]]:
        return await self.services.quality.results.summaries(self.caller, keys)
