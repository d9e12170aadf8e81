"""DataLoaders for a table's rows, history, facts and quality."""

import asyncio
from collections.abc import Awaitable, Iterable, Sequence
from datetime import datetime
from typing import TypeVar

from lakegraph.model.entities import Column, Table
from lakegraph.model.errors import Outcome, outcome_of
from lakegraph.model.paging import Page, PageRequest
from lakegraph.model.quality import QualityConfig, QualityRun, QualitySummary
from lakegraph.model.table_data import Commit, Preview, PreviewRequest
from loaders.base import CallerLoader

T = TypeVar("T")
PreviewKey = tuple[Table, PreviewRequest]
HistoryKey = tuple[Table, PageRequest]
RunsKey = tuple[Table, PageRequest]


async def _concurrently(reads: Iterable[Awaitable[T]]) -> Sequence[Outcome[T]]:
    return await asyncio.gather(*map(outcome_of, reads))


class PreviewByTableLoader(CallerLoader[PreviewKey, Preview]):
    async def fetch(self, keys: list[PreviewKey]) -> Sequence[Outcome[Preview]]:
        return await _concurrently(
            self.services.catalog.previews.preview(self.caller, *key) for key in keys
        )


class EditorUrlByTableLoader(CallerLoader[PreviewKey, str | None]):
    async def fetch(self, keys: list[PreviewKey]) -> Sequence[Outcome[str | None]]:
        return await _concurrently(
            self.services.catalog.previews.editor_url(self.caller, *key) for key in keys
        )


class HistoryByTableLoader(CallerLoader[HistoryKey, Page[Commit]]):
    async def fetch(self, keys: list[HistoryKey]) -> Sequence[Outcome[Page[Commit]]]:
        return await _concurrently(
            self.services.catalog.facts.history(self.caller, *key) for key in keys
        )


class PartitionsByTableLoader(CallerLoader[Table, list[Column] | None]):
    async def fetch(self, keys: list[Table]) -> Sequence[Outcome[list[Column] | None]]:
        return await _concurrently(
            self.services.catalog.facts.partition_columns(self.caller, key) for key in keys
        )


class CreationByTableLoader(CallerLoader[Table, datetime | None]):
    async def fetch(self, keys: list[Table]) -> Sequence[Outcome[datetime | None]]:
        return await _concurrently(
            self.services.catalog.facts.created_at(self.caller, key) for key in keys
        )


class LastChangeByTableLoader(CallerLoader[Table, datetime | None]):
    async def fetch(self, keys: list[Table]) -> Sequence[Outcome[datetime | None]]:
        return await _concurrently(
            self.services.catalog.facts.last_changed_at(self.caller, key) for key in keys
        )


class RowCountByTableLoader(CallerLoader[Table, int | None]):
    async def fetch(self, keys: list[Table]) -> Sequence[Outcome[int | None]]:
        return await _concurrently(
            self.services.catalog.facts.row_count(self.caller, key) for key in keys
        )


class QualityConfigByTableLoader(CallerLoader[Table, QualityConfig]):
    async def fetch(self, keys: list[Table]) -> Sequence[Outcome[QualityConfig]]:
        return await self.services.quality.configs.configs(self.caller, keys)


class QualityRunsByTableLoader(CallerLoader[RunsKey, Page[QualityRun]]):
    async def fetch(self, keys: list[RunsKey]) -> Sequence[Outcome[Page[QualityRun]]]:
        return await self.services.quality.results.pages(self.caller, keys)


class QualitySummaryByTableLoader(CallerLoader[Table, QualitySummary]):
    async def fetch(self, keys: list[Table]) -> Sequence[Outcome[QualitySummary]]:
        return await self.services.quality.results.summaries(self.caller, keys)
