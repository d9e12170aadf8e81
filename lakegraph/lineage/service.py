"""Reads the details of jobs, flows and datasets, in batches that keep the order of their keys."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from operator import itemgetter

from sqlalchemy import Connection, exists, func, select

from lakegraph.access.access import Access
from lakegraph.access.capabilities import refusal
from lakegraph.access.paths import Found
from lakegraph.identity.aliases import read_aliases
from lakegraph.lineage.change_risks import DataArea, logged_areas
from lakegraph.model.batches import grouped, grouped_pairs
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import DataFlow, DataJob, Dataset, Entity, EntityKind
from lakegraph.model.errors import BadInput, Outcome, attempt, outcome_of, unwrap
from lakegraph.model.intervals import EPOCH, microseconds
from lakegraph.model.limits import Limits
from lakegraph.model.lineage import (
    Alias,
    CodeLocation,
    LineageDirection,
    Period,
    Run,
    RunState,
    Usage,
)
from lakegraph.model.paging import Order, Page, PageRequest
from lakegraph.store.column_types import among
from lakegraph.store.graph import IS_PRESENT, Vertex, read_neighbours, read_usage, read_vertices
from lakegraph.store.names import Fact, read_facts
from lakegraph.store.store import Store
from lakegraph.store.tables import entities, runs

BY_NAME: Order[Entity] = Order(
    "members", lambda entity: (entity.qualified_name, entity.urn), (str, str)
)
RUNS: Order[Run] = Order(
    "runs", lambda run: (microseconds(run.first_event_at), run.run_id), (int, str)
)


class LineageService:
    def __init__(self, store: Store, access: Access, limits: Limits) -> None:
        self._store = store
        self._access = access
        self._limits = limits

    async def dataset_named(self, caller: Caller, namespace: str, name: str) -> Entity | None:
        return unwrap(await self._access.lookup.by_reported_name(caller, namespace, name))

    async def aliases(self, caller: Caller, datasets: Sequence[Dataset]) -> list[list[Alias]]:
        aliases = await self._store.read(read_aliases, caller.workspace, {d.urn for d in datasets})
        return [aliases[dataset.urn] for dataset in datasets]

    async def usage(
        self, caller: Caller, keys: Sequence[tuple[Dataset, Period]]
    ) -> list[Outcome[Usage | None]]:
        """Read each dataset's usage. It is None where no query log covers that period."""
        counted = {
            period: await self._store.read(_usage, caller.workspace, datasets, period.since)
            for period, datasets in grouped_pairs((p, dataset) for dataset, p in keys).items()
        }
        return [
            refusal(caller, dataset, Capability.LINEAGE) or counted[period].get(dataset.urn)
            for dataset, period in keys
        ]

    async def asset_details(self, name_ids: Sequence[int], detail: str) -> list[str | None]:
        facts = await self._store.read(read_facts, name_ids, Fact.ASSET)
        return [facts[id_].value[detail] if id_ in facts else None for id_ in name_ids]

    async def schedules(self, name_ids: Sequence[int]) -> list[str | None]:
        facts = await self._store.read(read_facts, name_ids, Fact.SCHEDULE)
        return [facts[id_].value or None if id_ in facts else None for id_ in name_ids]

    async def code_locations(self, name_ids: Sequence[int]) -> list[CodeLocation | None]:
        facts = await self._store.read(read_facts, name_ids, Fact.CODE)
        return [CodeLocation(**facts[id_].value) if id_ in facts else None for id_ in name_ids]

    async def flows(self, caller: Caller, flow_ids: Sequence[int]) -> list[Found]:
        vertices = await self._store.read(read_vertices, among(entities.c.id, flow_ids))
        found = await self._access.graph.visible_entities(caller, vertices)
        return [found.get(flow_id) for flow_id in flow_ids]

    async def jobs(
        self, caller: Caller, keys: Sequence[tuple[DataFlow, PageRequest]]
    ) -> list[Outcome[Page[Entity]]]:
        in_flows = among(entities.c.flow_id, {flow.row_id for flow, _ in keys})
        jobs = await self._store.read(read_vertices, in_flows & IS_PRESENT)
        return await self._pages(caller, keys, grouped(jobs, lambda job: job.flow_id or 0))

    async def datasets(
        self, caller: Caller, keys: Sequence[tuple[DataJob, PageRequest]], side: LineageDirection
    ) -> list[Outcome[Page[Entity]]]:
        neighbours = await self._store.read(read_neighbours, {job.row_id for job, _ in keys}, side)
        members = grouped_pairs(
            (edge.to_id if side is LineageDirection.UPSTREAM else edge.from_id, vertex)
            for edge, vertex in neighbours
            if vertex.kind == EntityKind.DATASET
        )
        return await self._pages(caller, keys, members)

    async def runs(
        self, keys: Sequence[tuple[DataJob | DataFlow, PageRequest]]
    ) -> list[Outcome[Page[Run]]]:
        pages: dict[tuple[int, PageRequest], Outcome[Page[Run]]] = {}
        for request, ids in grouped_pairs((r, process.name_id) for process, r in keys).items():
            read = await outcome_of(self._store.read(read_run_pages, ids, request, self._limits))
            pages |= {(id_, request): attempt(itemgetter(id_), read) for id_ in ids}
        return [pages[process.name_id, request] for process, request in keys]

    async def _pages(
        self,
        caller: Caller,
        keys: Iterable[tuple[DataJob | DataFlow, PageRequest]],
        members: Mapping[int, Sequence[Vertex]],
    ) -> list[Outcome[Page[Entity]]]:
        vertices = {vertex for group in members.values() for vertex in group}
        found = await self._access.graph.visible_entities(caller, vertices)

        def page(key: tuple[DataJob | DataFlow, PageRequest]) -> Page[Entity]:
            shown = (unwrap(found[vertex.id]) for vertex in members.get(key[0].row_id, ()))
            return BY_NAME.slice(filter(None, shown), key[1], self._limits)

        return [attempt(page, key) for key in keys]


def _usage(
    db: Connection, workspace: str, datasets: Sequence[Dataset], since: datetime | None
) -> dict[str, Usage]:
    """Read usage by URN. An unread dataset has zeros if a log covers it, or else is left out."""
    found = read_usage(db, workspace, {dataset.urn for dataset in datasets}, since)
    unread = {each.urn: DataArea.of(each) for each in datasets if each.urn not in found}
    logged = logged_areas(db, workspace, set(unread.values()), since) if unread else set()
    return found | {urn: Usage() for urn, area in unread.items() if area in logged}


def read_run_pages(
    db: Connection, name_ids: Collection[int], request: PageRequest, limits: Limits
) -> dict[int, Page[Run]]:
    """Page the runs of many jobs in one statement, newest first."""
    r, other = runs.c, runs.alias().c
    # A run that reached us through two sources is listed once, as the one that heard from it last.
    is_repeat = exists().where(
        other.run_id == r.run_id,
        other.job_id == r.job_id,
        (other.last_event_at > r.last_event_at)
        | ((other.last_event_at == r.last_event_at) & (other.source < r.source)),
    )
    where = [among(r.job_id, name_ids), ~r.is_declaration, ~is_repeat]
    totals = dict(db.execute(select(r.job_id, func.count()).where(*where).group_by(r.job_id)).all())
    if after := RUNS.start(request, limits):
        try:
            at = EPOCH + timedelta(microseconds=int(after[0]))
        except OverflowError:
            raise BadInput("`after` is not a cursor from a list of runs.", ["after"]) from None
        where.append((r.first_event_at < at) | ((r.first_event_at == at) & (r.run_id < after[1])))
    newest_first = (r.first_event_at.desc(), r.run_id.desc())
    rank = func.row_number().over(partition_by=r.job_id, order_by=newest_first).label("rank")
    shown = (r.job_id, r.run_id, r.state, r.started_at, r.ended_at, r.first_event_at)
    ranked = select(*shown, rank).where(*where).subquery()
    query = select(ranked).where(ranked.c.rank <= request.first + 1).order_by(ranked.c.rank)
    by_job = grouped_pairs(
        (row.job_id, Run(row.run_id, RunState(row.state), *row[3:6])) for row in db.execute(query)
    )
    return {id_: RUNS.page(by_job.get(id_, []), request, totals.get(id_, 0)) for id_ in name_ids}
