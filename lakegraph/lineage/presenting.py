"""Turns a subgraph into what one caller is shown. A hidden entity keeps only its place."""

import hashlib
import hmac
from collections.abc import Iterable, Mapping, Sequence

from lakegraph.lineage.walking.subgraph import Span, Subgraph
from lakegraph.model.entities import Entity, EntityKind
from lakegraph.model.lineage import (
    Confidence,
    LineageEdge,
    LineageEdgeKind,
    LineageGraph,
    LineageNode,
    SourceWarning,
)
from lakegraph.model.mappings import Feed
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
        job: max(subgraph.hops[span.link.from_id], subgraph.hops[span.link.to_id], key=abs)
        for span in subgraph.spans
        for job in span.via
    } | subgraph.hops
    return {
        id_: LineageNode(
            node_key(secret, vertex, shown[id_]),
            EntityKind(vertex.kind),
            shown[id_],
            hops[id_],
            id_ in subgraph.more_upstream,
            id_ in subgraph.more_downstream,
        )
        for id_, vertex in subgraph.vertices.items()
    }


def graph_of(
    subgraph: Subgraph, nodes: Mapping[int, LineageNode], warnings: Sequence[SourceWarning]
) -> LineageGraph:
    listed = in_order(nodes[id_] for id_ in subgraph.hops)
    place = {node.key: index for index, node in enumerate(listed)}
    edges = [_edge(span, nodes, _feed(subgraph, span, nodes)) for span in subgraph.spans]
    edges.sort(key=lambda edge: (place[edge.from_key], place[edge.to_key], edge.kind))
    return LineageGraph(listed, edges, subgraph.is_truncated, warnings)


def in_order(nodes: Iterable[LineageNode]) -> list[LineageNode]:
    """The way the data flows: by hops, with a job on the root's side of its dataset."""

    def position(node: LineageNode) -> tuple[object, ...]:
        is_job = node.kind is EntityKind.DATA_JOB
        return node.hops, is_job == (node.hops < 0), display_order(node.key, node.entity)

    return sorted(nodes, key=position)


def _edge(span: Span, nodes: Mapping[int, LineageNode], feed: Feed | None) -> LineageEdge:
    link = span.link
    from_key, to_key = nodes[link.from_id].key, nodes[link.to_id].key
    key = hashlib.blake2b(f"{from_key} {link.kind} {to_key}".encode(), digest_size=16).hexdigest()
    via = sorted((nodes[job] for job in span.via), key=lambda n: display_order(n.key, n.entity))
    kind, confidence = LineageEdgeKind(link.kind), Confidence(link.confidence)
    return LineageEdge(
        key, from_key, to_key, kind, link.sources, confidence, link.last_seen_at, via, feed
    )


def _feed(subgraph: Subgraph, span: Span, nodes: Mapping[int, LineageNode]) -> Feed | None:
    target = nodes[span.link.to_id].entity
    origins = {
        crossing: nodes[crossing.origin].entity
        if crossing.job is None or nodes[crossing.job].entity
        else None
        for crossing in span.crossings
    }
    if target is None or not any(origins.values()):
        return None
    return Feed(target, origins, subgraph.at, subgraph.taken)
