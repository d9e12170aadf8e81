"""Which entities of the lineage graph a caller sees. A hidden one is None."""

from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import Connection, select

from lakegraph.access.datasets import TableFinder
from lakegraph.access.paths import Found
from lakegraph.access.posters import PosterConfinement
from lakegraph.access.reserved import ReservedSchemas
from lakegraph.access.visibility import VisibilityResolver
from lakegraph.identity.parsing import read_address
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller, Role
from lakegraph.model.entities import (
    Chart,
    Dashboard,
    DataFlow,
    DataJob,
    Entity,
    EntityKind,
    ExternalDataset,
    MlAsset,
    Table,
)
from lakegraph.model.errors import LakegraphError, Outcome
from lakegraph.model.lineage import LineageDirection
from lakegraph.sources.query_jobs import is_query_job
from lakegraph.store.column_types import among
from lakegraph.store.graph import (
    VERTEX_BYTES,
    Vertex,
    read_neighbours,
    read_vertices,
    vertices_by_any_urn,
)
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.store import Store
from lakegraph.store.tables import entities
from lakegraph.store.transaction import Revision

_ASSETS = {type_.kind: type_ for type_ in (Chart, Dashboard, MlAsset)}


class _Evidence(NamedTuple):
    # The datasets that decide each job. Job names often spell out their outputs.
    # None for one that has just been merged away, and so has lost them.
    datasets: dict[int, list[Vertex] | None]
    # The jobs that decide each flow.
    jobs: dict[int, list[Vertex]]


class GraphVisibility:
    def __init__(
        self,
        store: Store,
        visibility_resolver: VisibilityResolver,
        tables: TableFinder,
        reserved: ReservedSchemas,
        posters: PosterConfinement,
        restricted_platforms: Mapping[str, Collection[str]],
    ) -> None:
        self._store = store
        self._visibility = visibility_resolver
        self._tables = tables
        self._reserved = reserved
        self._posters = posters
        self._deciding = CachedQuery(
            Revision.ENTITIES,
            self._deciding_datasets,
            lambda some: 200 + VERTEX_BYTES * len(some or ()),
        )
        self._restricted = {
            read_address(name).platform.lower(): set(roles)
            for name, roles in restricted_platforms.items()
        }

    async def reveal(self, caller: Caller, vertices: Collection[Vertex]) -> dict[int, Found]:
        dataset = EntityKind.DATASET
        datasets, others = dict[int, Vertex](), list[Vertex]()
        for vertex in vertices:
            if vertex.kind == dataset:
                datasets[vertex.id] = vertex
            else:
                others.append(vertex)
        processes = [v for v in others if v.kind not in _ASSETS]
        evidence = await self._evidence(processes)
        unasked = {
            v.id: v
            for some in evidence.datasets.values()
            for v in some or ()
            if v.id not in datasets
        }
        found = await self._datasets(caller, [*datasets.values(), *unasked.values()])
        for vertex in others:
            is_asset = vertex.kind in _ASSETS
            found[vertex.id] = self._unless_restricted(caller, vertex) if is_asset else None

        def sees_job(job: Vertex) -> Outcome[bool]:
            if deciding := evidence.datasets[job.id]:
                return _decide([_is_seen(found[each.id]) for each in deciding], settled_by=False)
            if evidence.datasets[job.id] is None:
                return False
            if is_query_job(job.name):
                # It is named after its target, which only the query's last event reports.
                return False
            return job.flow_id is None or sees_flow(job.flow_id)

        def sees_flow(flow_id: int) -> Outcome[bool]:
            deciding = [job for job in evidence.jobs.get(flow_id, ()) if evidence.datasets[job.id]]
            return not deciding or _decide(map(sees_job, deciding), settled_by=True)

        for vertex in processes:
            sees = sees_job(vertex) if vertex.is_job else sees_flow(vertex.id)
            if isinstance(sees, LakegraphError):
                found[vertex.id] = sees
            elif sees:
                found[vertex.id] = self._unless_restricted(caller, vertex)
        for id_ in unasked.keys() - {vertex.id for vertex in others}:
            del found[id_]
        return found

    async def _datasets(self, caller: Caller, vertices: Collection[Vertex]) -> dict[int, Found]:
        listed = await self._tables.listed(caller, [v.urn for v in vertices if v.is_governed])
        found: dict[int, Found] = {v.id: listed.get(v.urn) for v in vertices}
        if len(listed) == len(found):
            return found
        ordinary = [v for v in vertices if v.urn not in listed and not self._reserved.holds(v)]
        tables = await self._tables.find(caller, {v.table_path for v in ordinary if v.table_path})
        unlisted, mismatched = [], []
        for vertex in ordinary:
            table = tables[vertex.table_path] if vertex.table_path else None
            if not vertex.is_governed:
                if vertex.is_reported:
                    found[vertex.id] = self._unless_restricted(caller, vertex)
            elif table is None:
                unlisted.append(vertex)
            elif not isinstance(table, Table) or (table.urn == vertex.urn and not table.is_foreign):
                found[vertex.id] = table
            else:
                mismatched.append(vertex)
        if mismatched:
            found |= await self._as_now_known(caller, mismatched)
        is_admin = caller.has(Role.PLATFORM_ADMIN)
        if unlisted and is_admin and not await self._posters.applies_to(caller):
            found |= await self._unmatched(caller, unlisted)
        return found

    async def _as_now_known(self, caller: Caller, vertices: Collection[Vertex]) -> dict[int, Found]:
        """Asking the engine can bring in a new table, and so give a name its true identity."""
        urns = {vertex.urn for vertex in vertices}
        current = await self._store.read(vertices_by_any_urn, caller.workspace, urns)
        moved = {v.id: current[v.urn] for v in vertices if current.get(v.urn, v).urn != v.urn}
        found = await self._datasets(caller, moved.values())
        return {id_: found[vertex.id] for id_, vertex in moved.items()}

    async def _unmatched(self, caller: Caller, vertices: Collection[Vertex]) -> dict[int, Found]:
        """The one exception: somebody has to be able to see a name that matches no table."""
        reported = [vertex for vertex in vertices if vertex.is_reported]
        stored = await self._tables.listings_of([v.table_path for v in reported if v.table_path])
        # The snapshot is not enough: a table made since the last sync is as hidden as any other.
        unstored = [path for path in stored if not stored[path]]
        absent = await self._visibility.known_absent(caller.workspace, unstored)
        return {
            v.id: _entity(v) for v in reported if v.table_path is None or v.table_path in absent
        }

    def admits(self, caller: Caller, platform: str) -> bool:
        roles = self._restricted.get(platform.lower())
        return roles is None or not roles.isdisjoint(caller.roles)

    def _unless_restricted(self, caller: Caller, vertex: Vertex) -> Entity | None:
        return _entity(vertex) if self.admits(caller, vertex.platform) else None

    async def _evidence(self, processes: Collection[Vertex]) -> _Evidence:
        jobs = [vertex for vertex in processes if vertex.is_job]
        datasets = await self._store.cached(self._deciding, [job.id for job in jobs])
        flows = {vertex.id for vertex in processes if not vertex.is_job}
        flows |= {job.flow_id for job in jobs if job.flow_id and not datasets[job.id]}
        if not flows:
            return _Evidence(datasets, {})
        members = await self._store.read(read_vertices, among(entities.c.flow_id, flows))
        datasets |= await self._store.cached(self._deciding, [job.id for job in members])
        return _Evidence(datasets, grouped(members, lambda job: job.flow_id or 0))

    def _deciding_datasets(
        self, db: Connection, jobs: Collection[int]
    ) -> dict[int, list[Vertex] | None]:
        """Its outputs; with none, its inputs. With only retired ones, those still speak for it."""
        groups: dict[tuple[int, bool, LineageDirection], list[Vertex]] = {}
        sides = (LineageDirection.DOWNSTREAM, LineageDirection.UPSTREAM)
        for side in sides:
            for link, dataset in read_neighbours(db, jobs, side, with_retired=True):
                job = link.from_id if side is LineageDirection.DOWNSTREAM else link.to_id
                if not self._reserved.holds(dataset):
                    groups.setdefault((job, link.is_current, side), []).append(dataset)
        order = [(is_current, side) for side in sides for is_current in (True, False)]
        return dict.fromkeys(jobs) | {
            job: next((groups[key] for kind in order if (key := (job, *kind)) in groups), [])
            for job in db.scalars(select(entities.c.id).where(among(entities.c.id, jobs)))
        }


def _is_seen(found: Found) -> Outcome[bool]:
    return found if isinstance(found, LakegraphError) else found is not None


def _decide(answers: Iterable[Outcome[bool]], *, settled_by: bool) -> Outcome[bool]:
    """`any` or `all`, where an answer that is an error matters only if no other settles it."""
    undecided: Outcome[bool] = not settled_by
    for answer in answers:
        if answer is settled_by:
            return settled_by
        if isinstance(answer, LakegraphError):
            undecided = answer
    return undecided


@lru_cache(maxsize=10_000)
def _entity(vertex: Vertex) -> Entity:
    v = vertex
    shared = (v.id, v.name_id, v.urn, v.name, v.qualified_name, v.platform)
    if vertex.is_job:
        return DataJob(*shared, vertex.flow_id)
    if vertex.kind in _ASSETS:
        return _ASSETS[EntityKind(vertex.kind)](*shared)
    return DataFlow(*shared) if vertex.kind == EntityKind.DATA_FLOW else ExternalDataset(*shared)
