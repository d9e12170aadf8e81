"""DataLoaders for a table's rows, history, facts and quality."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any, TypeVar

from lakegraph.catalog.facts import TableFactService
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Table
from lakegraph.model.errors import Outcome, outcome_of
from lakegraph.model.paging import Page, PageRequest
from lakegraph.model.table_data import Commit, Preview, PreviewRequest
from loaders.base import CallerLoader, batch_loader

T = TypeVar("T")
PreviewKey = tuple[Table, PreviewRequest]
HistoryKey = tuple[Table, PageRequest]


async def _concurrently(reads: Iterable[Awaitable[T]]) -> Sequence[Outcome[T]]:
    return await asyncio.gather(*map(outcome_of, reads))


def _fact_loader(
    method: Callable[[TableFactService], Callable[[Caller, Table], Awaitable[T]]],
) -> type[CallerLoader[Table, T]]:
    """Declare a loader that reads one fact of each table, for all the tables concurrently."""

    class FactLoader(CallerLoader[Table, Any]):
        async def fetch(self, keys: list[Table]) -> Sequence[Outcome[T]]:
            read = method(self.services.catalog.facts)
            return await _concurrently(read(self.caller, key) for key in keys)

    return FactLoader


class PreviewByTableLoader(CallerLoader[PreviewKey, Preview]):
    async def fetch(self, keys: list[PreviewKey]) -> Sequence[Outcome[Preview]]:
        previews = self.services.catalog.previews
        return await _concurrently(previews.preview(self.caller, *key) for key in keys)


class EditorUrlByTableLoader(CallerLoader[PreviewKey, str | None]):
    async def fetch(self, keys: list[PreviewKey]) -> Sequence[Outcome[str | None]]:
        previews = self.services.catalog.previews
        return await _concurrently(previews.editor_url(self.caller, *key) for key in keys)


class HistoryByTableLoader(CallerLoader[HistoryKey, Page[Commit]]):
    async def fetch(self, keys: list[HistoryKey]) -> Sequence[Outcome[Page[Commit]]]:
        facts = self.services.catalog.facts
        return await _concurrently(facts.history(self.caller, *key) for key in keys)


PartitionsByTableLoader = _fact_loader(lambda facts: facts.partition_columns)
CreationByTableLoader = _fact_loader(lambda facts: facts.created_at)
LastChangeByTableLoader = _fact_loader(lambda facts: facts.last_changed_at)
RowCountByTableLoader = _fact_loader(lambda facts: facts.row_count)
QualityConfigByTableLoader = batch_loader(lambda services: services.quality.configs.configs)
QualityRunsByTableLoader = batch_loader(lambda services: services.quality.results.pages)
QualitySummaryByTableLoader = batch_loader(lambda services: services.quality.results.summaries)
