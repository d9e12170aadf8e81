"""Reads the details of jobs, flows and datasets, in batches that keep the order of their keys."""

from collections.abc import Iterable, Mapping, Sequence

from lakegraph.access.access import Access
from lakegraph.access.paths import Found
from lakegraph.identity.aliases import read_aliases
from lakegraph.model.batches import grouped, grouped_pairs
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Column, DataFlow, DataJob, Dataset, Entity, EntityKind
from lakegraph.model.errors import Outcome, attempt, unwrap
from lakegraph.model.limits import Limits
from lakegraph.model.lineage import (
    Alias,
    CodeLocation,
    LineageDirection,
)
from lakegraph.model.paging import Order, Page, PageRequest
from lakegraph.store.annotation_rows import AnnotationTarget
from lakegraph.store.column_types import among
from lakegraph.store.graph import (
    IS_PRESENT,
    Vertex,
    read_neighbours,
    read_vertices,
    vertices_by_urn,
)
from lakegraph.store.names import Fact, read_facts, read_facts_by_urn
from lakegraph.store.store import Store
from lakegraph.store.tables import entities

BY_NAME: Order[Entity] = Order(
    "members", lambda entity: (entity.qualified_name, entity.urn), (str, str)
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

    async def meta(self, caller: Caller, subjects: Sequence[Dataset | Column]) -> list[object]:
        targets = list(map(AnnotationTarget.of, subjects))
        urns = {target.urn for target in targets}
        stored = await self._store.read(read_facts_by_urn, caller.workspace, urns, Fact.META)
        return [stored.get(urn, {}).get(path) for urn, path in targets]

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

    async def calls(
        self, caller: Caller, keys: Sequence[tuple[DataJob, PageRequest]], fact: Fact = Fact.CALLS
    ) -> list[Outcome[Page[Entity]]]:
        facts = await self._store.read(read_facts, [job.name_id for job, _ in keys], fact)
        urns = {urn for each in facts.values() for urn in each.value}
        jobs = await self._store.read(vertices_by_urn, caller.workspace, urns)
        members = {
            job.row_id: [jobs[urn] for urn in facts[job.name_id].value if urn in jobs]
            for job, _ in keys
            if job.name_id in facts
        }
        return await self._pages(caller, keys, members)

    async def callers(
        self, caller: Caller, keys: Sequence[tuple[DataJob, PageRequest]]
    ) -> list[Outcome[Page[Entity]]]:
        return await self.calls(caller, keys, Fact.CALLED_BY)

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
