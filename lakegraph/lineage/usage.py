"""Answers how much datasets and columns are read: by whom, with which queries, and with what."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any, TypeAlias, TypeVar

from sqlalchemy import Connection

from lakegraph.access.access import Access
from lakegraph.access.capabilities import refusal
from lakegraph.lineage.change_risks import DataArea, logs_covering
from lakegraph.lineage.column_usage import tallies_by_column
from lakegraph.model.batches import grouped, grouped_pairs
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Column, Dataset
from lakegraph.model.errors import Outcome, attempt, outcome_of, unwrap
from lakegraph.model.limits import Limits
from lakegraph.model.paging import check_size
from lakegraph.model.usage import (
    FrequentQuery,
    JoinedDataset,
    ObservedPeriod,
    Period,
    QueryTotals,
    Reader,
    Tally,
    Usage,
    count_of,
)
from lakegraph.store.graph import Vertex, vertices_by_name_id
from lakegraph.store.store import Store
from lakegraph.store.usage import (
    Shape,
    read_observed_days,
    read_shape_texts,
    read_shapes,
    read_tallies,
)

T = TypeVar("T", bound=QueryTotals)
# A usage, and how many of its queries, joins or readers are wanted.
ListKey: TypeAlias = tuple[Usage, int]


class UsageService:
    def __init__(self, store: Store, access: Access, limits: Limits) -> None:
        self._store = store
        self._access = access
        self._limits = limits

    async def of_datasets(
        self, caller: Caller, keys: Sequence[tuple[Dataset, Period]]
    ) -> list[Outcome[Usage | None]]:
        """Read each dataset's usage. It is None where nothing observed its queries then."""
        found = {
            period: await self._store.read(_read_usage, caller.workspace, datasets, period.since)
            for period, datasets in grouped_pairs((p, dataset) for dataset, p in set(keys)).items()
        }
        return [
            refusal(caller, dataset, Capability.LINEAGE) or found[period].get(dataset.urn)
            for dataset, period in keys
        ]

    async def of_columns(
        self, caller: Caller, keys: Sequence[tuple[Column, Period]]
    ) -> list[Outcome[Usage | None]]:
        wholes = list({(column.dataset, period) for column, period in keys})
        usages = dict(zip(wholes, await self.of_datasets(caller, wholes), strict=True))
        known = [usage for usage in usages.values() if isinstance(usage, Usage)]
        wanted = {usage: (usage.dataset.urn, usage.tallies) for usage in known}
        by_column = await self._store.read(tallies_by_column, caller.workspace, wanted)

        def of_column(column: Column, usage: Usage | None) -> Usage | None:
            if usage is None or column.parts[1:]:
                return None
            uncertain = by_column[usage].get(None, [])
            if uncertain and len(uncertain) == len(usage.tallies):
                return None
            tallies = by_column[usage].get(column.name.lower(), [])
            return Usage(tallies, usage.dataset, usage.observed, uncertain)

        return [attempt(partial(of_column, c), usages[c.dataset, period]) for c, period in keys]

    async def readers(self, caller: Caller, keys: Sequence[ListKey]) -> list[Outcome[list[Reader]]]:
        checks = [(usage.dataset, Capability.LIST_READERS) for usage, _ in keys]
        refusals = await self._access.capabilities.refusals(caller, checks)

        def readers(key: ListKey) -> list[Reader]:
            usage, first = key
            check_size(first, self._limits)
            by_name = grouped(usage.tallies, lambda tally: tally.reader_name or "")
            named = (Reader(by_name[name], name) for name in sorted(by_name) if name)
            return _busiest_first(named)[:first]

        return [no or attempt(readers, key) for no, key in zip(refusals, keys, strict=True)]

    async def frequent_queries(
        self, caller: Caller, keys: Sequence[ListKey]
    ) -> list[Outcome[list[FrequentQuery]]]:
        return [await outcome_of(self._frequent_queries(caller, *key)) for key in keys]

    async def joined_with(
        self, caller: Caller, keys: Sequence[ListKey]
    ) -> list[Outcome[list[JoinedDataset]]]:
        return [await outcome_of(self._joined_with(caller, *key)) for key in keys]

    async def _frequent_queries(
        self, caller: Caller, usage: Usage, first: int
    ) -> list[FrequentQuery]:
        """List the queries that name the dataset, without those that name anything hidden."""
        check_size(first, self._limits)
        shapes, vertices = await self._store.read(_read_shapes_and_tables, usage)
        own = _names_of(usage.dataset, vertices)
        naming_it = [id_ for id_, shape in shapes.items() if shape.named & own]
        texts = await self._store.read(read_shape_texts, naming_it)
        found = await self._access.graph.visible_entities(caller, set(vertices.values()))
        # One text can mean other tables in another schema, so visibility goes by shape.
        by_text = grouped_pairs(
            (texts[tally.shape_id], tally)
            for tally in usage.tallies
            if tally.shape_id in texts
            if all(unwrap(found[vertices[id_].id]) for id_ in shapes[tally.shape_id].named)
        )
        shown: list[FrequentQuery] = []
        for text in sorted(by_text, key=lambda text: (-count_of(by_text[text]), text[0])):
            if len(shown) == first:
                break
            alike = (shapes[tally.shape_id or 0] for tally in by_text[text])
            used = [
                (vertices[id_], each.columns[id_] or ()) for each in alike for id_ in each.named
            ]
            if await self._access.sql.allows_query(caller, *text, used):
                shown.append(FrequentQuery(by_text[text], text[0]))
        return shown

    async def _joined_with(self, caller: Caller, usage: Usage, first: int) -> list[JoinedDataset]:
        check_size(first, self._limits)
        shapes, vertices = await self._store.read(_read_shapes_and_tables, usage)
        own = _names_of(usage.dataset, vertices)
        partners: dict[int | None, set[Vertex]] = {
            id_: {vertices[end] for pair in shape.joins if own & {*pair} for end in {*pair} - own}
            for id_, shape in shapes.items()
        }
        by_partner = grouped_pairs(
            (vertex, tally)
            for tally in usage.tallies
            for vertex in partners.get(tally.shape_id, ())
        )
        found = await self._access.graph.visible_entities(caller, by_partner)
        joined = (
            JoinedDataset(by_partner[vertex], dataset)
            for vertex in sorted(by_partner, key=lambda vertex: vertex.urn)
            if isinstance(dataset := unwrap(found[vertex.id]), Dataset)
        )
        return _busiest_first(joined)[:first]


def _busiest_first(totals: Iterable[T]) -> list[T]:
    return sorted(totals, key=lambda each: -each.query_count)


def _read_usage(
    db: Connection, workspace: str, datasets: Sequence[Dataset], since: datetime | None
) -> dict[str, Usage]:
    """Read usage by URN. An unread dataset has zeros if a log covers it, or else is left out."""
    tallies = read_tallies(db, workspace, {dataset.urn for dataset in datasets}, since)
    periods = read_observed_periods(db, workspace, set(map(DataArea.of, datasets)), since)
    return {
        dataset.urn: Usage(own, dataset, observed)
        for dataset in datasets
        for own in [tallies.get(dataset.urn, [])]
        if (observed := _including(periods.get(DataArea.of(dataset)), own))
    }


def read_observed_periods(
    db: Connection, workspace: str, areas: Collection[DataArea], since: datetime | None
) -> dict[DataArea, ObservedPeriod]:
    """Read when the queries of each area were being recorded. One that never was is left out."""
    days = read_observed_days(db, workspace, since)
    return {
        area: period
        for area, logs in (logs_covering(db, workspace, areas, days) if days else {}).items()
        if (period := _observed_period([day for log in logs for day in days[log]], since))
    }


def _observed_period(days: Sequence[Any], since: datetime | None) -> ObservedPeriod | None:
    if not days:
        return None
    start, end = min(day.first_at for day in days), max(day.last_at for day in days)
    return ObservedPeriod(max(start, since or start), end, len({day.day for day in days}))


def _including(period: ObservedPeriod | None, tallies: Sequence[Tally]) -> ObservedPeriod | None:
    """Extend a period to all that was counted, since a daily total can begin before `since`."""
    if not tallies:
        return period
    start, end = min(each.first_at for each in tallies), max(each.last_at for each in tallies)
    if period is None:
        return ObservedPeriod(start, end, len({each.last_at.date() for each in tallies}))
    return ObservedPeriod(min(start, period.start), max(end, period.end), period.days)


def _read_shapes_and_tables(
    db: Connection, usage: Usage
) -> tuple[dict[int, Shape], dict[int, Vertex]]:
    """Read a usage's shapes, and the datasets that they name by the ids of those names."""
    shapes = read_shapes(db, {tally.shape_id for tally in usage.tallies if tally.shape_id})
    vertices = vertices_by_name_id(db, {id_ for shape in shapes.values() for id_ in shape.named})
    return {id_: each for id_, each in shapes.items() if each.named <= vertices.keys()}, vertices


def _names_of(dataset: Dataset, vertices: Mapping[int, Vertex]) -> set[int]:
    return {id_ for id_, vertex in vertices.items() if vertex.urn == dataset.urn}
