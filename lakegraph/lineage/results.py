"""Turns a subgraph into one caller's result. A hidden entity becomes a restricted node."""

import hmac
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from lakegraph.lineage.walking.subgraph import Subgraph
from lakegraph.model.batches import grouped
from lakegraph.model.entities import Entity, EntityKind
from lakegraph.model.lineage import (
    LineageEdge,
    LineageEdgeKind,
    LineageGraph,
    LineageNode,
    SourceWarning,
    StoredEdge,
)
from lakegraph.model.mappings import EdgeColumnsKey, Hop
from lakegraph.store.graph import Vertex

_KINDS: dict[str, int] = {kind: at for at, kind in enumerate(sorted(LineageEdgeKind))}

RESTRICTED_PREFIX = "restricted:"


def node_key(secret: bytes, vertex: Vertex, entity: Entity | None) -> str:
    """Return a node's key: the entity's id, or a keyed hash if it is hidden."""
    if entity:
        return entity.id
    digest = hmac.digest(secret, f"{vertex.workspace}\0{vertex.urn}".encode(), "sha256")
    return RESTRICTED_PREFIX + digest[:16].hex()


def display_order(key: str, entity: Entity | None) -> tuple[int, str, str]:
    """Return a node's sort key. Hidden nodes go last and by key, so as to hide their names."""
    return (0, entity.qualified_name, key) if entity else (1, "", key)


def build_nodes(
    subgraph: Subgraph, secret: bytes, shown: Mapping[int, Entity | None]
) -> dict[int, LineageNode]:
    hops = {
        job: max(subgraph.hops[origin], subgraph.hops[target], key=abs)
        for merged in subgraph.collapsed.values()
        for origin, job, target in merged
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
        for id_, (vertex, kind, _) in subgraph.graph_nodes.items()
    }


def build_graph(
    subgraph: Subgraph, nodes: Mapping[int, LineageNode], warnings: Sequence[SourceWarning]
) -> LineageGraph:
    ids = _in_order(subgraph.hops, nodes)
    count, index_of = len(ids), dict(zip(ids, range(len(ids)), strict=True))
    ordered, details = list(map(nodes.__getitem__, ids)), _Details(subgraph, nodes)
    by_rank = {
        # By its ends and then its kind, as one number: that sorts five times as fast as a tuple.
        ((start := index_of[edge[0]]) * count + (end := index_of[edge[1]])) * len(_KINDS)
        + _KINDS[edge[2]]: LineageEdge(ordered[start].key, ordered[end].key, edge[2], edge, details)
        for edge in subgraph.edges
    }
    in_order = list(map(by_rank.__getitem__, sorted(by_rank)))
    return LineageGraph(ordered, in_order, subgraph.is_truncated, warnings)


def _in_order(ids: Iterable[int], nodes: Mapping[int, LineageNode]) -> list[int]:
    """Sort nodes by hops, with a job on the root's side of its dataset, then in display order."""
    job = EntityKind.DATA_JOB
    ranks: defaultdict[tuple[int, bool, bool], dict[str, int]] = defaultdict(dict)
    for id_ in ids:
        node = nodes[id_]
        rank = ranks[node.hops, (node.kind is job) == (node.hops < 0), node.entity is None]
        # Two nodes are one entity while a merge is under way.
        rank[f"{node.entity.qualified_name if node.entity else ''}\0{node.key}\0{id_}"] = id_
    return [rank[name] for _, rank in sorted(ranks.items()) for name in sorted(rank)]


class _Details:
    """Works out the parts of an edge that few queries select, only when they are selected."""

    def __init__(self, subgraph: Subgraph, nodes: Mapping[int, LineageNode]) -> None:
        self._subgraph = subgraph
        self._nodes = nodes

    def via_jobs(self, edge: StoredEdge) -> list[LineageNode]:
        jobs = {each.job for each in self._subgraph.collapsed.get(edge[:3], ()) if each.job}
        nodes = (self._nodes[job] for job in jobs)
        return sorted(nodes, key=lambda node: display_order(node.key, node.entity))

    def columns_key(self, edge: StoredEdge) -> EdgeColumnsKey | None:
        nodes, target = self._nodes, self._nodes[edge.to_id].entity
        origins = {
            hop: nodes[hop.origin].entity if hop.job is None or nodes[hop.job].entity else None
            for hop in self._subgraph.collapsed.get(edge[:3]) or self._hops_of(edge)
        }
        if target is None or not any(origins.values()):
            return None
        return EdgeColumnsKey(target, origins, self._subgraph.at, self._subgraph.taken)

    def _hops_of(self, edge: StoredEdge) -> Iterable[Hop]:
        """Return the hops whose column lineage an edge carries."""
        job, target = edge[:2]
        if edge.kind is LineageEdgeKind.OUTPUT:
            return (Hop(read.from_id, job, target) for read in self._into.get(job, ()))
        return [] if edge.kind is LineageEdgeKind.INPUT else [Hop(edge.from_id, None, target)]

    @cached_property
    def _into(self) -> Mapping[int, Sequence[StoredEdge]]:
        return grouped(self._subgraph.edges, lambda edge: edge.to_id)
