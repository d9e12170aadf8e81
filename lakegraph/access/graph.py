"""Decides which entities of the lineage graph a caller sees."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import NamedTuple, cast

from sqlalchemy import Connection, select

from lakegraph.access.paths import Found, PathFinder
from lakegraph.access.posters import PosterConfinement
from lakegraph.access.reserved import ReservedSchemas
from lakegraph.access.tree import Tree
from lakegraph.access.visibility import VisibilityResolver
from lakegraph.identity.parsing import parse_address
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller, Role
from lakegraph.model.entities import ASSET_TYPES, REPORTED_TYPES, DataJob, Entity, EntityKind, Table
from lakegraph.model.errors import LakegraphError, Outcome
from lakegraph.model.lineage import LineageDirection
from lakegraph.sources.records import is_query_job
from lakegraph.store.column_types import among
from lakegraph.store.graph import (
    VERTEX_BYTES,
    Vertex,
    read_neighbours,
    read_vertices,
    vertices_by_any_urn,
    vertices_by_name_id,
)
from lakegraph.store.graph_cache import (
    DATASET_URNS,
    ENTITY_IDS,
    GRAPH_NODES,
    IDS_BY_URN,
    adjacency_queries,
    cached_vertices,
)
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.store import Store
from lakegraph.store.tables import entities
from lakegraph.store.transaction import Revision


class _Deciders(NamedTuple):
    """The entities whose visibility decides that of some jobs and flows."""

    # By job, since a job's name often spells out its outputs. None for a job that has just been
    # merged away, and so has lost them.
    datasets: dict[int, list[Vertex] | None]
    # By flow.
    jobs: dict[int, list[Vertex]]


@dataclass(eq=False)
class GraphVisibility:
    """Turns the graph's vertices into the entities that a caller sees.

    A table is visible if its engine lists it, a job if all its outputs are, and a flow if one of
    its jobs is. Anything else is visible unless its platform is restricted.
    """

    _store: Store
    _visibility: VisibilityResolver
    _tree: Tree
    _paths: PathFinder
    _reserved: ReservedSchemas
    _posters: PosterConfinement
    _restricted_platforms: Mapping[str, Collection[str]]

    def __post_init__(self) -> None:
        # Each entity's current edges on each side. They are the same for every caller.
        self.adjacency = adjacency_queries(self._reserved.is_reserved)
        self._store.preloaded |= dict.fromkeys([GRAPH_NODES, *self.adjacency.values()], ENTITY_IDS)
        self._store.preloaded[IDS_BY_URN] = DATASET_URNS
        self._deciding = CachedQuery(
            Revision.ENTITIES,
            self._read_deciding_datasets,
            lambda group: 200 + VERTEX_BYTES * len(group or ()),
        )
        self._restricted = {
            parse_address(name).platform.lower(): set(roles)
            for name, roles in self._restricted_platforms.items()
        }

    async def visible_entities(
        self, caller: Caller, vertices: Collection[Vertex]
    ) -> dict[int, Found]:
        """Return each vertex's entity by id, or None if it is hidden."""
        dataset = EntityKind.DATASET
        datasets, others = dict[int, Vertex](), list[Vertex]()
        for vertex in vertices:
            if vertex.kind == dataset:
                datasets[vertex.id] = vertex
            else:
                others.append(vertex)
        processes = [v for v in others if v.kind not in ASSET_TYPES]
        deciders = await self._deciders(processes)
        groups = filter(None, deciders.datasets.values())
        extra = {v.id: v for group in groups for v in group if v.id not in datasets}
        found = await self._datasets(caller, [*datasets.values(), *extra.values()])
        for vertex in others:
            is_asset = vertex.kind in ASSET_TYPES
            found[vertex.id] = self._unless_restricted(caller, vertex) if is_asset else None

        def sees_job(job: Vertex) -> Outcome[bool]:
            if deciding := deciders.datasets[job.id]:
                return _decide([_is_seen(found[each.id]) for each in deciding], settled_by=False)
            if deciders.datasets[job.id] is None:
                return False
            if is_query_job(job.qualified_name):
                # It is named after its target, which only the query's last event reports.
                return False
            return job.flow_id is None or sees_flow(job.flow_id)

        def sees_flow(flow_id: int) -> Outcome[bool]:
            deciding = [job for job in deciders.jobs.get(flow_id, ()) if deciders.datasets[job.id]]
            return not deciding or _decide(map(sees_job, deciding), settled_by=True)

        for vertex in processes:
            sees = sees_job(vertex) if vertex.is_job else sees_flow(vertex.id)
            if isinstance(sees, LakegraphError):
                found[vertex.id] = sees
            elif sees:
                found[vertex.id] = self._unless_restricted(caller, vertex)
        for id_ in extra.keys() - {vertex.id for vertex in others}:
            del found[id_]
        return found

    async def by_name_ids(self, caller: Caller, name_ids: Collection[int]) -> dict[int, Found]:
        """Return the entity of each name that has one, or None if it is hidden."""
        vertices = await self._store.read(vertices_by_name_id, name_ids)
        found = await self.visible_entities(caller, set(vertices.values()))
        return {name_id: found[vertex.id] for name_id, vertex in vertices.items()}

    async def _datasets(self, caller: Caller, vertices: Collection[Vertex]) -> dict[int, Found]:
        listed = await self._tree.tables_by_urn(caller, [v.urn for v in vertices if v.is_governed])
        found: dict[int, Found] = {v.id: listed.get(v.urn) for v in vertices}
        if len(listed) == len(found):
            return found
        ordinary = [v for v in vertices if v.urn not in listed and not self._reserved.contains(v)]
        paths = {v.table_path for v in ordinary if v.table_path}
        tables = await self._paths.find_tables(caller, paths) if paths else {}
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
            found |= await self._after_merges(caller, mismatched)
        is_admin = caller.has(Role.PLATFORM_ADMIN)
        if unlisted and is_admin and not await self._posters.applies_to(caller):
            found |= await self._unmatched(caller, unlisted)
        return found

    async def _after_merges(self, caller: Caller, vertices: Collection[Vertex]) -> dict[int, Found]:
        """Look vertices up again, since listing a new table can merge a name into that table."""
        urns = {vertex.urn for vertex in vertices}
        current = await self._store.read(vertices_by_any_urn, caller.workspace, urns)
        moved = {v.id: current[v.urn] for v in vertices if current.get(v.urn, v).urn != v.urn}
        found = await self._datasets(caller, moved.values())
        return {id_: found[vertex.id] for id_, vertex in moved.items()}

    async def _unmatched(self, caller: Caller, vertices: Collection[Vertex]) -> dict[int, Found]:
        """Show an admin the names that match no table, since somebody must be able to fix them."""
        reported = [vertex for vertex in vertices if vertex.is_reported]
        stored = await self._paths.stored_listings([v.table_path for v in reported if v.table_path])
        # The snapshot is not enough: a table made since the last sync is as hidden as any other.
        unstored = [path for path in stored if not stored[path]]
        absent = await self._visibility.known_absent(caller.workspace, unstored)
        unmatched = (v for v in reported if v.table_path is None or v.table_path in absent)
        return {vertex.id: _entity(vertex) for vertex in unmatched}

    def allows_platform(self, caller: Caller, platform: str) -> bool:
        roles = self._restricted.get(platform.lower())
        return roles is None or (caller.has_engine_user and not roles.isdisjoint(caller.roles))

    def _unless_restricted(self, caller: Caller, vertex: Vertex) -> Entity | None:
        return _entity(vertex) if self.allows_platform(caller, vertex.platform) else None

    async def _deciders(self, processes: Collection[Vertex]) -> _Deciders:
        jobs = [vertex for vertex in processes if vertex.is_job]
        datasets = await self._deciding_datasets([job.id for job in jobs])
        flows = {vertex.id for vertex in processes if not vertex.is_job}
        flows |= {job.flow_id for job in jobs if job.flow_id and not datasets[job.id]}
        if not flows:
            return _Deciders(datasets, {})
        members = await self._store.read(read_vertices, among(entities.c.flow_id, flows))
        datasets |= await self._deciding_datasets([job.id for job in members])
        return _Deciders(datasets, grouped(members, lambda job: job.flow_id or 0))

    async def neighbours(
        self, ids: Collection[int], side: LineageDirection
    ) -> dict[int, list[Vertex]]:
        """Read the entities at the far ends of current edges, hidden or not. Never show them.

        An entity is left out if one of its neighbours has just been merged away.
        """
        adjacency = await self._store.cached(self.adjacency[side], ids)
        ends = {id_: [*adjacent.jobs, *adjacent.others] for id_, adjacent in adjacency.items()}
        vertices = await cached_vertices(self._store, set(chain.from_iterable(ends.values())))
        return {
            id_: [vertices[far] for far in group]
            for id_, group in ends.items()
            if all(map(vertices.__contains__, group))
        }

    async def _deciding_datasets(self, jobs: Collection[int]) -> dict[int, list[Vertex] | None]:
        outputs = await self.neighbours(jobs, LineageDirection.DOWNSTREAM)
        others = await self._store.cached(self._deciding, [j for j in jobs if not outputs.get(j)])
        return {**outputs, **others}

    def _read_deciding_datasets(
        self, db: Connection, jobs: Collection[int]
    ) -> dict[int, list[Vertex] | None]:
        """Read each job's outputs or, with none, its inputs. Retired ones stand in for current."""
        groups: dict[tuple[int, bool, LineageDirection], list[Vertex]] = {}
        sides = (LineageDirection.DOWNSTREAM, LineageDirection.UPSTREAM)
        for side in sides:
            for link, dataset in read_neighbours(db, jobs, side, with_retired=True):
                job = link.from_id if side is LineageDirection.DOWNSTREAM else link.to_id
                if not self._reserved.contains(dataset):
                    groups.setdefault((job, link.is_current, side), []).append(dataset)
        order = [(is_current, side) for side in sides for is_current in (True, False)]
        return dict.fromkeys(jobs) | {
            job: next((groups[key] for kind in order if (key := (job, *kind)) in groups), [])
            for job in db.scalars(select(entities.c.id).where(among(entities.c.id, jobs)))
        }


def _is_seen(found: Found) -> Outcome[bool]:
    return found if isinstance(found, LakegraphError) else found is not None


def _decide(results: Iterable[Outcome[bool]], *, settled_by: bool) -> Outcome[bool]:
    """Compute `any` or `all`, where an error matters only if no other result settles it."""
    undecided: Outcome[bool] = not settled_by
    for result in results:
        if result is settled_by:
            return settled_by
        if isinstance(result, LakegraphError):
            undecided = result
    return undecided


@lru_cache(maxsize=10_000)
def _entity(v: Vertex) -> Entity:
    values = (v.id, v.name_id, v.urn, v.name, v.qualified_name, v.platform)
    if v.is_job:
        return DataJob(*values, v.flow_id)
    return cast("Entity", REPORTED_TYPES[EntityKind(v.kind)](*values))
