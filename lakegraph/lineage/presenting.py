"""Turns a walk into what one caller is shown. A hidden entity keeps its place, and nothing else."""

import hashlib
import hmac
from collections.abc import Collection, Iterable, Mapping

from lakegraph.lineage.walk import Walk
from lakegraph.model.entities import Entity, EntityKind
from lakegraph.model.lineage import Confidence, LineageEdge, LineageEdgeKind, LineageNode
from lakegraph.store.graph import Link, Vertex


def node_key(secret: bytes, vertex: Vertex, entity: Entity | None) -> str:
    if entity:
        return entity.id
    digest = hmac.digest(secret, f"{vertex.workspace}\0{vertex.urn}".encode(), "sha256")
    return f"restricted:{digest[:16].hex()}"


def display_order(key: str, entity: Entity | None) -> tuple[int, str, str]:
    """Hidden nodes come last and by key: sorting them by name would tell of their names."""
    return (0, entity.qualified_name, key) if entity else (1, "", key)


def nodes_of(
    walk: Walk, secret: bytes, shown: Mapping[int, Entity | None], links: Collection[Link]
) -> dict[int, LineageNode]:
    left_out = [link for link in links if not walk.includes(link)]
    more_upstream = {link.to_id for link in left_out}
    more_downstream = {link.from_id for link in left_out}
    return {
        id_: LineageNode(
            node_key(secret, walk.vertices[id_], entity),
            EntityKind(walk.vertices[id_].kind),
            entity,
            walk.hops(id_),
            id_ in more_upstream,
            id_ in more_downstream,
        )
        for id_, entity in shown.items()
    }


def in_order(nodes: Iterable[LineageNode]) -> list[LineageNode]:
    """The way the data flows: by hops, with a job on the root's side of its dataset."""

    def position(node: LineageNode) -> tuple[object, ...]:
        is_job = node.kind is EntityKind.DATA_JOB
        return node.hops, is_job == (node.hops < 0), display_order(node.key, node.entity)

    return sorted(nodes, key=position)


def edges_of(
    walk: Walk, nodes: Mapping[int, LineageNode], links: Iterable[Link]
) -> list[LineageEdge]:
    place = {node.key: index for index, node in enumerate(in_order(nodes.values()))}
    edges = [
        _edge(link, nodes[link.from_id].key, nodes[link.to_id].key)
        for link in links
        if walk.includes(link)
    ]
    return sorted(edges, key=lambda edge: (place[edge.from_key], place[edge.to_key], edge.kind))


def _edge(link: Link, from_key: str, to_key: str) -> LineageEdge:
    key = hashlib.blake2b(f"{from_key} {link.kind} {to_key}".encode(), digest_size=16).hexdigest()
    kind, confidence = LineageEdgeKind(link.kind), Confidence(link.confidence)
    return LineageEdge(key, from_key, to_key, kind, link.sources, confidence, link.last_seen_at)
