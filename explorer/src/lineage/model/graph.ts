/** The graph on the page: one walk from the root, and those that the user added to it. */

import type { LineageNodeFragment, WalkFragment } from "../../generated/graphql";

export type Walk = WalkFragment;
export type Edge = Walk["edges"][number];
/** One that has `members` is a group of them, which only the picture has. */
export type Node = Walk["nodes"][number] & { members?: readonly Node[] };
/** A node as a path or an edge names it. */
export type Named = LineageNodeFragment;
export type Side = "upstream" | "downstream";

export const SIDES: readonly Side[] = ["upstream", "downstream"];

export interface Graph {
  rootKey: string;
  /** In an order that depends only on the nodes, so that one graph has one layout. */
  nodes: ReadonlyMap<string, Node>;
  edges: readonly Edge[];
  truncated: boolean;
  warnings: Walk["warnings"];
}

export interface Expansion {
  fromKey: string;
  walk: Walk;
}

export function hasMore(node: Node, side: Side): boolean {
  return side === "upstream" ? node.hasMoreUpstream : node.hasMoreDownstream;
}

/** An expansion counts only if it starts in the graph, perhaps by way of another expansion. */
export function merge(rootKey: string, base: Walk, expansions: readonly Expansion[]): Graph {
  const nodes = new Map(base.nodes.map((node) => [node.key, node]));
  const edges = new Map(base.edges.map((edge) => [edge.key, edge]));
  let truncated = base.truncated;
  const waiting = Map.groupBy(expansions, (expansion) => expansion.fromKey);
  // A map's iterator goes on to the entries that are added meanwhile.
  for (const start of nodes.values()) {
    for (const { walk } of waiting.get(start.key) ?? []) {
      truncated ||= walk.truncated;
      for (const edge of walk.edges) edges.set(edge.key, edge);
      for (const node of walk.nodes) {
        const known = nodes.get(node.key) ?? { ...node, hops: start.hops + node.hops };
        nodes.set(node.key, {
          ...known,
          hasMoreUpstream: known.hasMoreUpstream && node.hasMoreUpstream,
          hasMoreDownstream: known.hasMoreDownstream && node.hasMoreDownstream,
        });
      }
    }
  }
  const ordered = [...nodes.values()].sort(inDisplayOrder);
  const places = new Map(ordered.map((node, place) => [node.key, place]));
  const place = (key: string) => places.get(key) ?? 0;
  return {
    rootKey,
    nodes: new Map(ordered.map((node) => [node.key, node])),
    edges: [...edges.values()].sort(
      (one, other) =>
        place(one.fromKey) - place(other.fromKey) ||
        place(one.toKey) - place(other.toKey) ||
        compare(one.kind, other.kind),
    ),
    truncated,
    warnings: base.warnings,
  };
}

function inDisplayOrder(one: Node, other: Node): number {
  return (
    one.hops - other.hops ||
    Number(!one.entity) - Number(!other.entity) ||
    compare(one.entity?.qualifiedName ?? "", other.entity?.qualifiedName ?? "") ||
    compare(one.key, other.key)
  );
}

/** Not by locale: a link shows everyone the same picture. */
function compare(one: string, other: string): number {
  return Number(one > other) - Number(one < other);
}
