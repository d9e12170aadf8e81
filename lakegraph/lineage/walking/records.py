"""The graph as it is kept in memory, entity by entity, with what is reserved left out."""

import hashlib
from array import array
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime
from functools import lru_cache, partial
from operator import itemgetter
from typing import NamedTuple

from sqlalchemy import Connection, select

from lakegraph.identity.holding import edges_into
from lakegraph.model.batches import grouped
from lakegraph.model.entities import EntityKind
from lakegraph.model.lineage import Confidence, LineageDirection, LineageEdgeKind, Link
from lakegraph.model.mappings import Crossing, Ends, KnownColumns
from lakegraph.store.column_facts import read_known_columns, read_mapped_crossings
from lakegraph.store.column_types import among
from lakegraph.store.graph import LINK, VERTEX_BYTES, Vertex, read_vertices
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.tables import edges, entities
from lakegraph.store.transaction import Revision

DOWN, UP = LineageDirection.DOWNSTREAM, LineageDirection.UPSTREAM
FAR_END: Mapping[LineageDirection, Callable[[Link], int]] = {DOWN: itemgetter(1), UP: itemgetter(0)}
IsReserved = Callable[[str, str], bool]
_MEMBERS = {member.value: member for enum in (LineageEdgeKind, Confidence) for member in enum}


class GraphNode(NamedTuple):
    vertex: Vertex
    kind: EntityKind
    # Settles ties alike for the same graph. By name, a cut would tell where hidden names sort.
    lot: int


class Adjacency(NamedTuple):
    """One side of an entity."""

    links: tuple[Link, ...] = ()
    # Their far ends: the jobs, and all else.
    jobs: Sequence[int] = ()
    others: Sequence[int] = ()


class Pairing:
    """Which inputs of one job feed which of its outputs."""

    def __init__(self, mapped: Iterable[Crossing]) -> None:
        pairs = [(each.origin, each.target) for each in mapped]
        self.size = len(pairs)
        self._beyond = {DOWN: _by_first(pairs), UP: _by_first(pair[::-1] for pair in pairs)}

    @property
    def keeps_any_apart(self) -> bool:
        """With one mapped output, every input leads to it."""
        return len(self._beyond[UP]) > 1

    def beyond(self, near: int, side: LineageDirection, ends: Collection[int]) -> Collection[int]:
        """All of `ends`, unless column lineage accounts for both of a pair and keeps them apart."""
        if (mapped := self._beyond[side].get(near)) is None:
            return ends
        accounted_for = self._beyond[UP if side is DOWN else DOWN]
        return mapped.intersection(ends).union(set(ends).difference(accounted_for))


class GraphRecords:
    """With a time, they are of the graph as it was then, and must not be cached."""

    def __init__(self, is_reserved: IsReserved, at: datetime | None = None) -> None:
        self.is_reserved = is_reserved
        self.at = at
        self.around = {
            side: CachedQuery(Revision.ENTITIES, partial(self._around, side), _weigh_around)
            for side in (DOWN, UP)
        }
        # Each by whether it has what was parsed from SQL.
        self.pairings = {
            parsed: CachedQuery(Revision.ENTITIES, partial(self._pairings, parsed), _weigh_pairing)
            for parsed in (True, False)
        }
        self.columns = {
            parsed: CachedQuery(Revision.ENTITIES, partial(self._columns, parsed), _weigh_columns)
            for parsed in (True, False)
        }

    def _around(
        self, side: LineageDirection, db: Connection, ids: Collection[int]
    ) -> Mapping[int, Adjacency]:
        near, far = (0, 1) if side is DOWN else (1, 0)
        e = entities.c
        query = select(*LINK, e.catalog_name, e.schema_name).join_from(
            edges, entities, e.id == LINK[far]
        )
        query = query.where(among(LINK[near], ids))
        rows = db.execute(query if self.at else query.where(edges.c.is_current)).all()
        reserved = {
            at for at in {row[-2:] for row in rows} if self.is_reserved(at[0] or "", at[1] or "")
        }
        stored = [row[:-2] for row in rows if row[-2:] not in reserved]
        if self.at:
            wanted = {row[:3] for row in stored}
            then = edges_into(db, {row[1] for row in stored}, self.at)
            stored = [link for link in then if link.is_current and link[:3] in wanted]
        links = (
            Link(from_id, to_id, _MEMBERS[kind], True, _shared(*sources), _MEMBERS[sure], seen_at)
            for from_id, to_id, kind, _, sources, sure, seen_at in stored
        )
        to_a_job = LineageEdgeKind.INPUT if side is DOWN else LineageEdgeKind.OUTPUT
        near_end, far_end = FAR_END[UP if side is DOWN else DOWN], FAR_END[side]
        return dict.fromkeys(ids, Adjacency()) | {
            id_: Adjacency(
                tuple(its),
                _packed(far_end(link) for link in its if link.kind is to_a_job),
                _packed(far_end(link) for link in its if link.kind is not to_a_job),
            )
            for id_, its in grouped(links, near_end).items()
        }

    def _pairings(
        self, with_parsed: bool, db: Connection, jobs: Collection[int]
    ) -> Mapping[int, Pairing]:
        mapped = read_mapped_crossings(db, jobs, self.at, with_parsed=with_parsed)
        by_job = grouped(mapped, lambda each: each.job)
        return {job: Pairing(by_job.get(job, ())) for job in jobs}

    def _columns(
        self, with_parsed: bool, db: Connection, targets: Collection[int]
    ) -> Mapping[int, Mapping[Ends, KnownColumns]]:
        found: dict[int, dict[Ends, KnownColumns]] = {target: {} for target in targets}
        stored = read_known_columns(db, targets, self.at, with_parsed=with_parsed)
        for crossing, known in stored.items():
            found[crossing.target][crossing] = known
        return found


def _graph_nodes(db: Connection, ids: Collection[int]) -> Mapping[int, GraphNode | None]:
    return dict.fromkeys(ids) | {
        v.id: graph_node_of(v) for v in read_vertices(db, among(entities.c.id, ids))
    }


def graph_node_of(vertex: Vertex) -> GraphNode:
    lot = hashlib.blake2b(vertex.urn.encode(), digest_size=7).digest()
    return GraphNode(vertex, EntityKind(vertex.kind), int.from_bytes(lot))


def _named(db: Connection, urns: Collection[str]) -> Mapping[str, Mapping[str, Vertex]]:
    found: dict[str, dict[str, Vertex]] = {urn: {} for urn in urns}
    for vertex in read_vertices(db, among(entities.c.urn, urns)):
        found[vertex.urn][vertex.workspace] = vertex
    return found


def _packed(ids: Iterable[int]) -> Sequence[int]:
    """Side by side in memory: a walk spends its time on fetching scattered objects."""
    return array("q", ids) or ()


def _by_first(pairs: Iterable[tuple[int, int]]) -> dict[int, frozenset[int]]:
    alike = grouped(pairs, lambda pair: pair[0])
    return {first: frozenset(second for _, second in some) for first, some in alike.items()}


@lru_cache(maxsize=1024)
def _shared(*sources: str) -> tuple[str, ...]:
    return sources


def _weigh_around(around: Adjacency) -> int:
    return 250 + 240 * len(around.links)


def _weigh_pairing(pairing: Pairing) -> int:
    return 600 + 400 * pairing.size


def _weigh_columns(known: Mapping[Ends, KnownColumns]) -> int:
    return 300 + sum(500 + each.size_bytes for each in known.values())


# None for an entity that has just been merged into another.
GRAPH_NODES = CachedQuery(Revision.ENTITIES, _graph_nodes, lambda _: VERTEX_BYTES + 150)
# By a current URN, and then by workspace.
NAMED = CachedQuery(Revision.ENTITIES, _named, lambda each: 400 + VERTEX_BYTES * len(each))
