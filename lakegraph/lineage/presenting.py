"""Turns a subgraph into what one caller is shown. A hidden entity keeps only its place."""

import hmac
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import repeat

from lakegraph.lineage.walking.subgraph import Subgraph
from lakegraph.model.batches import grouped
from lakegraph.model.entities import Entity, EntityKind
from lakegraph.model.lineage import (
    LineageEdge,
    LineageEdgeKind,
    LineageGraph,
    LineageNode,
    Link,
    SourceWarning,
)
from lakegraph.model.mappings import Crossing, Feed
from lakegraph.store.graph import Vertex


def node_key(secret: bytes, vertex: Vertex, entity: Entity | None) -> str:
    if entity:
        return entity.id
    digest = hmac.digest(secret, f"{vertex.workspace}\0{vertex.urn}".encode(), "sha256")
    return f"restricted:{digest[:16].hex()}"


def display_order(key: str, entity: Entity | None) -> tuple[int, str, str]:
    """Hidden nodes come last and by key: sorting them by name would tell of their names."""
    return (0, entity.qualified_name, key) if entity else (1, "", key)


def nodes_of(
    subgraph: Subgraph, secret: bytes, shown: Mapping[int, Entity | None]
) -> dict[int, LineageNode]:
    hops = {
        job: max(subgraph.hops[origin], subgraph.hops[target], key=abs)
        for crossings in subgraph.collapsed.values()
        for origin, job, target in crossings
        if job
    } | subgraph.hops
    upstream, downstream = subgraph.more_upstream, subgraph.more_downstream
    return {
        id_: LineageNode(
            entity.id if (entity := shown[id_]) else node_key(secret, vertex, None),
            kind,
            entity,
            hops[id_],
            id_ in upstream,
            id_ in downstream,
        )
        for id_, (vertex, kind, _) in subgraph.spots.items()
    }


def graph_of(
    subgraph: Subgraph, nodes: Mapping[int, LineageNode], warnings: Sequence[SourceWarning]
) -> LineageGraph:
    ids = _in_order({id_: nodes[id_] for id_ in subgraph.hops})
    count, place = len(ids), dict(zip(ids, range(len(ids)), strict=True))
    # Two links have the same ends only where their kinds differ.
    links = sorted(subgraph.links, key=lambda k: (place[k[0]] * count + place[k[1]], k[2]))
    from_keys = [nodes[link.from_id].key for link in links]
    to_keys = [nodes[link.to_id].key for link in links]
    edges = list(map(LineageEdge, from_keys, to_keys, links, repeat(_Details(subgraph, nodes))))
    return LineageGraph([nodes[id_] for id_ in ids], edges, subgraph.is_truncated, warnings)


def _in_order(nodes: Mapping[int, LineageNode]) -> list[int]:
    """The way the data flows: by hops, with a job on the root's side of its dataset."""
    job = EntityKind.DATA_JOB
    places = [
        (n.hops, (n.kind is job) == (n.hops < 0), *display_order(n.key, n.entity), id_)
        for id_, n in nodes.items()
    ]
    return [place[-1] for place in sorted(places)]


class _Details:
    """What few queries ask of an edge, and so is worked out only then."""

    def __init__(self, subgraph: Subgraph, nodes: Mapping[int, LineageNode]) -> None:
        self._subgraph = subgraph
        self._nodes = nodes

    def via_jobs(self, link: Link) -> list[LineageNode]:
        jobs = {each.job for each in self._subgraph.collapsed.get(link[:3], ()) if each.job}
        nodes = (self._nodes[job] for job in jobs)
        return sorted(nodes, key=lambda node: display_order(node.key, node.entity))

    def feed(self, link: Link) -> Feed | None:
        nodes, target = self._nodes, self._nodes[link.to_id].entity
        origins = {
            crossing: nodes[crossing.origin].entity
            if crossing.job is None or nodes[crossing.job].entity
            else None
            for crossing in self._subgraph.collapsed.get(link[:3]) or self._crossings(link)
        }
        if target is None or not any(origins.values()):
            return None
        return Feed(target, origins, self._subgraph.at, self._subgraph.taken)

    def _crossings(self, link: Link) -> Iterable[Crossing]:
        """The steps whose column lineage it carries."""
        job, target = link[:2]
        if link.kind is LineageEdgeKind.OUTPUT:
            return (Crossing(read.from_id, job, target) for read in self._into.get(job, ()))
        return [] if link.kind is LineageEdgeKind.INPUT else [Crossing(link.from_id, None, target)]

    @cached_property
    def _into(self) -> Mapping[int, Sequence[Link]]:
        return grouped(self._subgraph.links, lambda link: link.to_id)
