"""The cached queries of the graph's nodes and edges. Nothing here knows who is asking."""

import hashlib
from array import array
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import lru_cache, partial
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

from sqlalchemy import Connection, Integer, Select, bindparam, case, literal, select, union

from lakegraph.model.batches import grouped, grouped_pairs
from lakegraph.model.entities import EntityKind
from lakegraph.model.lineage import Confidence, LineageDirection, LineageEdgeKind, StoredEdge
from lakegraph.store.column_types import among
from lakegraph.store.graph import EDGE, VERTEX, VERTEX_BYTES, Vertex, vertex_of
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.store import Store
from lakegraph.store.tables import edges, entities
from lakegraph.store.transaction import Revision

DOWN, UP = LineageDirection.DOWNSTREAM, LineageDirection.UPSTREAM
FAR_END: Mapping[LineageDirection, Callable[[StoredEdge], int]] = {
    DOWN: itemgetter(1),
    UP: itemgetter(0),
}
# Takes the names of a catalog and a schema.
IsReserved: TypeAlias = Callable[[str, str], bool]

_E = entities.c
_MEMBERS = {member.value: member for enum in (LineageEdgeKind, Confidence) for member in enum}
_NEAR_AND_FAR = {DOWN: (edges.c.from_id, edges.c.to_id), UP: (edges.c.to_id, edges.c.from_id)}

ENTITY_IDS = select(_E.id)
JOB_IDS = ENTITY_IDS.where(_E.kind == EntityKind.DATA_JOB)
DATASET_IDS = ENTITY_IDS.where(_E.kind == EntityKind.DATASET)
EXTERNAL_DATASET_IDS = DATASET_IDS.where(~_E.is_governed)
DATASET_URNS = select(_E.urn).where(_E.kind == EntityKind.DATASET)


class GraphNode(NamedTuple):
    """An entity's row, with what a walk needs of it."""

    vertex: Vertex
    kind: EntityKind
    # A hash that orders equal nodes. Ordered by name, a cut would tell where hidden names sort.
    tie_breaker: int


class Adjacency(NamedTuple):
    """An entity's edges in one direction."""

    edges: tuple[StoredEdge, ...] = ()
    # Their far ends: the jobs, and all else.
    jobs: Sequence[int] = ()
    others: Sequence[int] = ()


_NO_EDGES = Adjacency()


def graph_node_of(vertex: Vertex) -> GraphNode:
    tie_breaker = hashlib.blake2b(vertex.urn.encode(), digest_size=7).digest()
    return GraphNode(vertex, EntityKind(vertex.kind), int.from_bytes(tie_breaker))


async def cached_vertices(store: Store, ids: Collection[int]) -> dict[int, Vertex]:
    nodes = await store.cached(GRAPH_NODES, ids)
    return {id_: node.vertex for id_, node in nodes.items() if node}


async def cached_vertices_by_urn(
    store: Store, workspace: str, urns: Collection[str]
) -> dict[str, Vertex]:
    """Find a workspace's entities by their current URNs."""
    ids = ids_in(workspace, await store.cached(IDS_BY_URN, urns))
    vertices = await cached_vertices(store, ids.values())
    return {vertex.urn: vertex for vertex in vertices.values() if vertex.urn in ids}


def ids_in(workspace: str, by_urn: Mapping[str, Sequence[tuple[str, int]]]) -> dict[str, int]:
    """Narrow records of `IDS_BY_URN` to one workspace."""
    return {urn: id_ for urn, pairs in by_urn.items() for its, id_ in pairs if its == workspace}


def adjacency_queries(
    is_reserved: IsReserved,
) -> dict[LineageDirection, CachedQuery[int, Adjacency]]:
    """Make the caches of each entity's current edges, without those into reserved schemas."""

    def read(side: LineageDirection, db: Connection, ids: Collection[int]) -> dict[int, Adjacency]:
        return adjacency_of(side, ids, read_edges(db, side, ids, is_reserved))

    return {
        side: CachedQuery(Revision.ENTITIES, partial(read, side), _weigh_adjacency)
        for side in (DOWN, UP)
    }


def _select_edges(side: LineageDirection) -> Select[Any]:
    near, far = _NEAR_AND_FAR[side]
    query = select(*EDGE, _E.catalog_name, _E.schema_name).where(among(near))
    return query.join_from(edges, entities, _E.id == far)


_ALL_EDGES = {side: _select_edges(side) for side in (DOWN, UP)}
_CURRENT_EDGES = {side: query.where(edges.c.is_current) for side, query in _ALL_EDGES.items()}


def read_edges(
    db: Connection,
    side: LineageDirection,
    ids: Collection[int],
    is_reserved: IsReserved,
    *,
    with_retired: bool = False,
) -> list[Sequence[Any]]:
    """Read the edges on one side of some entities, as the fields of `StoredEdge`."""
    query = (_ALL_EDGES if with_retired else _CURRENT_EDGES)[side]
    rows: Sequence[Sequence[Any]] = db.execute(query, {"keys": ids}).all()
    reserved = {at for at in {row[-2:] for row in rows} if is_reserved(at[0] or "", at[1] or "")}
    return [row[:-2] for row in rows if not (reserved and row[-2:] in reserved)]


def adjacency_of(
    side: LineageDirection, ids: Collection[int], rows: Iterable[Sequence[Any]]
) -> dict[int, Adjacency]:
    found = (
        StoredEdge(from_id, to_id, _MEMBERS[kind], True, _shared(*sources), _MEMBERS[how], seen_at)
        for from_id, to_id, kind, _, sources, how, seen_at in rows
    )
    to_a_job = LineageEdgeKind.INPUT if side is DOWN else LineageEdgeKind.OUTPUT
    near_end, far_end = FAR_END[UP if side is DOWN else DOWN], FAR_END[side]
    return dict.fromkeys(ids, _NO_EDGES) | {
        id_: Adjacency(
            tuple(group),
            _packed([far_end(edge) for edge in group if edge.kind is to_a_job]),
            _packed([far_end(edge) for edge in group if edge.kind is not to_a_job]),
        )
        for id_, group in grouped(found, near_end).items()
    }


def _select_nearby(side: LineageDirection) -> Select[Any]:
    near, far = _NEAR_AND_FAR[side]
    root = select(_E.id, literal(0, Integer).label("halves")).where(_E.id == bindparam("root"))
    reached = root.cte(f"reached_{side.lower()}", recursive=True)
    # A hop through a job has two edges, so each of those is half a hop.
    is_half = edges.c.kind.in_([literal(LineageEdgeKind.INPUT), literal(LineageEdgeKind.OUTPUT)])
    step = select(far, reached.c.halves + case((is_half, 1), else_=2))
    step = step.where(near == reached.c.id, edges.c.is_current, reached.c.halves < bindparam(side))
    limited = select(reached.union(step).c.id).limit(bindparam("most")).subquery()
    return select(limited.c.id)


_NEARBY = union(*map(_select_nearby, (DOWN, UP)))


def read_nearby_ids(
    db: Connection, root: int, hops: Mapping[LineageDirection, int], most: int
) -> Sequence[int]:
    """Read the entities within some hops of one: the nearest `most` on each side."""
    halves = {side.value: 2 * hops.get(side, 0) for side in (DOWN, UP)}
    return db.scalars(_NEARBY, {"root": root, "most": most, **halves}).all()


_VERTICES = select(*VERTEX).where(among(_E.id))
_IDS_BY_URN = select(_E.urn, _E.workspace, _E.id).where(among(_E.urn))


def _read_nodes(db: Connection, ids: Collection[int]) -> Mapping[int, GraphNode | None]:
    rows = db.execute(_VERTICES, {"keys": ids}).all()
    return dict.fromkeys(ids) | {row[0]: graph_node_of(vertex_of(row)) for row in rows}


def _read_ids(db: Connection, urns: Collection[str]) -> Mapping[str, Sequence[tuple[str, int]]]:
    rows = db.execute(_IDS_BY_URN, {"keys": urns}).all()
    found = grouped_pairs((urn, (_shared(workspace)[0], id_)) for urn, workspace, id_ in rows)
    return {urn: tuple(found.get(urn, ())) for urn in urns}


def _packed(ids: list[int]) -> Sequence[int]:
    """Pack ids into an array, since a walk spends its time on fetching scattered objects."""
    return array("q", ids) if ids else ()


@lru_cache(maxsize=1024)
def _shared(*texts: str) -> tuple[str, ...]:
    return texts


def _weigh_adjacency(adjacent: Adjacency) -> int:
    return 300 + 210 * len(adjacent.edges) if adjacent.edges else 80


# None for an entity that has just been merged into another.
GRAPH_NODES = CachedQuery(Revision.ENTITIES, _read_nodes, lambda _: VERTEX_BYTES)
# Keyed by a current URN. Each record has the workspace and id of each entity with that URN.
IDS_BY_URN = CachedQuery(Revision.ENTITIES, _read_ids, lambda pairs: 100 + 140 * len(pairs))
