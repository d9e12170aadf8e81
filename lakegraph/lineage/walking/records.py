"""The cached queries of the lineage graph, entity by entity, without reserved schemas."""

import hashlib
from array import array
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime
from functools import lru_cache, partial
from operator import itemgetter
from typing import NamedTuple

from sqlalchemy import Connection, select

from lakegraph.identity.edges import edges_into
from lakegraph.model.batches import grouped, grouped_pairs
from lakegraph.model.entities import EntityKind
from lakegraph.model.lineage import Confidence, LineageDirection, LineageEdgeKind, StoredEdge
from lakegraph.model.mappings import Hop, HopColumns, HopKey
from lakegraph.store import tables
from lakegraph.store.column_facts import read_hop_columns, read_mapped_hops
from lakegraph.store.column_types import among
from lakegraph.store.graph import EDGE, VERTEX_BYTES, Vertex, read_vertices
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.tables import entities
from lakegraph.store.transaction import Revision

DOWN, UP = LineageDirection.DOWNSTREAM, LineageDirection.UPSTREAM
FAR_END: Mapping[LineageDirection, Callable[[StoredEdge], int]] = {
    DOWN: itemgetter(1),
    UP: itemgetter(0),
}
IsReserved = Callable[[str, str], bool]
_MEMBERS = {member.value: member for enum in (LineageEdgeKind, Confidence) for member in enum}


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


class JobPairing:
    """Which inputs of one job feed which of its outputs."""

    def __init__(self, mapped: Iterable[Hop]) -> None:
        pairs = [(each.origin, each.target) for each in mapped]
        self.size = len(pairs)
        self._beyond = {DOWN: _group_pairs(pairs), UP: _group_pairs(pair[::-1] for pair in pairs)}

    @property
    def separates_any(self) -> bool:
        """Whether some input may not feed some output. With one mapped output, all feed it."""
        return len(self._beyond[UP]) > 1

    def beyond(self, near: int, side: LineageDirection, ends: Collection[int]) -> Collection[int]:
        """Return the `ends` that `near` connects to through the job.

        A pair is left out only if column lineage covers both datasets, and does not link them.
        """
        if (mapped := self._beyond[side].get(near)) is None:
            return ends
        accounted_for = self._beyond[UP if side is DOWN else DOWN]
        return mapped.intersection(ends).union(set(ends).difference(accounted_for))


class GraphRecords:
    """The queries of edges and column lineage. With a time `at`, they must not be cached."""

    def __init__(self, is_reserved: IsReserved, at: datetime | None = None) -> None:
        self.is_reserved = is_reserved
        self.at = at
        self.adjacency = {
            side: CachedQuery(Revision.ENTITIES, partial(self._adjacency, side), _weigh_adjacency)
            for side in (DOWN, UP)
        }
        # These two are keyed by whether they include what was parsed from SQL.
        self.pairings = {
            parsed: CachedQuery(Revision.ENTITIES, partial(self._pairings, parsed), _weigh_pairing)
            for parsed in (True, False)
        }
        self.columns = {
            parsed: CachedQuery(Revision.ENTITIES, partial(self._columns, parsed), _weigh_columns)
            for parsed in (True, False)
        }

    def _adjacency(
        self, side: LineageDirection, db: Connection, ids: Collection[int]
    ) -> Mapping[int, Adjacency]:
        near, far = (0, 1) if side is DOWN else (1, 0)
        e = entities.c
        query = select(*EDGE, e.catalog_name, e.schema_name).where(among(EDGE[near], ids))
        query = query.join_from(tables.edges, entities, e.id == EDGE[far])
        rows = db.execute(query if self.at else query.where(tables.edges.c.is_current)).all()
        schemas = {row[-2:] for row in rows}
        reserved = {at for at in schemas if self.is_reserved(at[0] or "", at[1] or "")}
        stored = [row[:-2] for row in rows if row[-2:] not in reserved]
        if self.at:
            wanted = {row[:3] for row in stored}
            then = edges_into(db, {row[1] for row in stored}, self.at)
            stored = [edge for edge in then if edge.is_current and edge[:3] in wanted]
        edges = (
            StoredEdge(
                from_id, to_id, _MEMBERS[kind], True, _shared(*sources), _MEMBERS[how], seen_at
            )
            for from_id, to_id, kind, _, sources, how, seen_at in stored
        )
        to_a_job = LineageEdgeKind.INPUT if side is DOWN else LineageEdgeKind.OUTPUT
        near_end, far_end = FAR_END[UP if side is DOWN else DOWN], FAR_END[side]
        return dict.fromkeys(ids, Adjacency()) | {
            id_: Adjacency(
                tuple(group),
                _packed(far_end(edge) for edge in group if edge.kind is to_a_job),
                _packed(far_end(edge) for edge in group if edge.kind is not to_a_job),
            )
            for id_, group in grouped(edges, near_end).items()
        }

    def _pairings(
        self, with_parsed: bool, db: Connection, jobs: Collection[int]
    ) -> Mapping[int, JobPairing]:
        mapped = read_mapped_hops(db, jobs, self.at, with_parsed=with_parsed)
        by_job = grouped(mapped, lambda each: each.job)
        return {job: JobPairing(by_job.get(job, ())) for job in jobs}

    def _columns(
        self, with_parsed: bool, db: Connection, targets: Collection[int]
    ) -> Mapping[int, Mapping[HopKey, HopColumns]]:
        found: dict[int, dict[HopKey, HopColumns]] = {target: {} for target in targets}
        stored = read_hop_columns(db, targets, self.at, with_parsed=with_parsed)
        for hop, known in stored.items():
            found[hop.target][hop] = known
        return found


def _graph_nodes(db: Connection, ids: Collection[int]) -> Mapping[int, GraphNode | None]:
    vertices = read_vertices(db, among(entities.c.id, ids))
    return dict.fromkeys(ids) | {vertex.id: graph_node_of(vertex) for vertex in vertices}


def graph_node_of(vertex: Vertex) -> GraphNode:
    tie_breaker = hashlib.blake2b(vertex.urn.encode(), digest_size=7).digest()
    return GraphNode(vertex, EntityKind(vertex.kind), int.from_bytes(tie_breaker))


def _named(db: Connection, urns: Collection[str]) -> Mapping[str, Mapping[str, Vertex]]:
    found: dict[str, dict[str, Vertex]] = {urn: {} for urn in urns}
    for vertex in read_vertices(db, among(entities.c.urn, urns)):
        found[vertex.urn][vertex.workspace] = vertex
    return found


def _packed(ids: Iterable[int]) -> Sequence[int]:
    """Pack ids into an array, since a walk spends its time on fetching scattered objects."""
    return array("q", ids) or ()


def _group_pairs(pairs: Iterable[tuple[int, int]]) -> dict[int, frozenset[int]]:
    return {first: frozenset(seconds) for first, seconds in grouped_pairs(pairs).items()}


@lru_cache(maxsize=1024)
def _shared(*sources: str) -> tuple[str, ...]:
    return sources


def _weigh_adjacency(adjacent: Adjacency) -> int:
    return 250 + 240 * len(adjacent.edges)


def _weigh_pairing(pairing: JobPairing) -> int:
    return 600 + 400 * pairing.size


def _weigh_columns(known: Mapping[HopKey, HopColumns]) -> int:
    return 300 + sum(500 + each.size_bytes for each in known.values())


# None for an entity that has just been merged into another.
GRAPH_NODES = CachedQuery(Revision.ENTITIES, _graph_nodes, lambda _: VERTEX_BYTES + 150)
# Keyed by a current URN. Each record has the entity of that URN in each workspace.
VERTICES_BY_URN = CachedQuery(Revision.ENTITIES, _named, lambda v: 400 + VERTEX_BYTES * len(v))
