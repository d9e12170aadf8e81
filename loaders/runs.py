"""DataLoaders for the details of runs."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

from lakegraph.model.lineage import Run, RunDetail
from loaders.base import CallerLoader, batch_loader

JobByRunLoader = batch_loader(lambda services: services.lineage.run_details.jobs)
ParentByRunLoader = batch_loader(lambda services: services.lineage.run_details.parents)
ErrorByRunLoader = batch_loader(lambda services: services.lineage.run_details.errors)
TagsByRunLoader = batch_loader(lambda services: services.lineage.run_details.tags)
InputsByRunLoader = batch_loader(
    lambda services: partial(services.lineage.run_details.datasets, side=RunDetail.READ)
)
OutputsByRunLoader = batch_loader(
    lambda services: partial(services.lineage.run_details.datasets, side=RunDetail.WRITTEN)
)
HasErrorByRunLoader = batch_loader(lambda services: services.lineage.run_details.has_errors)
RowCountLoader = batch_loader(
    lambda services: partial(services.lineage.run_details.counts, figure="row_count")
)
ByteCountLoader = batch_loader(
    lambda services: partial(services.lineage.run_details.counts, figure="byte_count")
)


class NominalStartByRunLoader(CallerLoader[Run, datetime | None]):
    async def fetch(self, keys: list[Run]) -> Sequence[datetime | None]:
        return await self.services.lineage.run_details.nominal_times(keys, 0)


class NominalEndByRunLoader(CallerLoader[Run, datetime | None]):
    async def fetch(self, keys: list[Run]) -> Sequence[datetime | None]:
        return await self.services.lineage.run_details.nominal_times(keys, 1)
