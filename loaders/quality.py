"""Batches over data-quality configs."""

from collections.abc import Sequence

from lakegraph.model.entities import Table
from lakegraph.model.errors import Outcome
from lakegraph.model.quality import QualityConfig
from loaders.base import CallerLoader


class QualityConfigByTableLoader(CallerLoader[Table, QualityConfig]):
    async def fetch(self, keys: list[Table]) -> Sequence[Outcome[QualityConfig]]:
        return await self.services.quality.configs(self.caller, keys)
