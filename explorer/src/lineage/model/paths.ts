/** The part of a graph that one node's data comes from and goes to. */

import type { Trace } from "./columns";
import { type Edge, type Graph, type Side, SIDES } from "./graph";

/** The keys of some nodes and edges. */
export interface Path {
  nodes: ReadonlySet<string>;
  edges: ReadonlySet<string>;
}

export function pathThrough(graph: Graph, key: string): Path {
  const edges = SIDES.flatMap((side) => edgesBeyond(graph, key, side));
  return {
    nodes: new Set([key, ...edges.flatMap((edge) => [edge.fromKey, edge.toKey])]),
    edges: new Set(edges.map((edge) => edge.key)),
  };
}

/** The part that the gateway found a column's values to pass through. */
export function tracedPath({ start, walk: { edges } }: Trace): Path {
  return {
    nodes: new Set([start.key, ...edges.flatMap((edge) => [edge.fromKey, edge.toKey])]),
    edges: new Set(edges.map((edge) => edge.key)),
  };
}

/**
 * The fewest steps from the root to each node on one side of it. A job counts with its far dataset.
 * A node's `hops` cannot tell this, since a node in a cycle is on both sides.
 */
export function distances(graph: Graph, side: Side): Map<string, number> {
  const leaving = Map.groupBy(graph.edges, (edge) => nearEnd(edge, side));
  const isStepsJob = (key: string) =>
    key !== graph.rootKey && graph.nodes.get(key)?.kind === "DATA_JOB";
  const steps = new Map([[graph.rootKey, 0]]);
  const waiting = [graph.rootKey];
  for (const near of waiting) {
    const count = (steps.get(near) ?? 0) + (isStepsJob(near) ? 0 : 1);
    for (const far of (leaving.get(near) ?? []).map((edge) => farEnd(edge, side))) {
      if (count >= (steps.get(far) ?? Infinity)) continue;
      steps.set(far, count);
      waiting.push(far);
    }
  }
  return steps;
}

export function narrowed(graph: Graph, path: Path): Graph {
  return {
    ...graph,
    nodes: new Map([...graph.nodes].filter(([key]) => path.nodes.has(key))),
    edges: graph.edges.filter((edge) => path.edges.has(edge.key)),
  };
}

export function farEnd(edge: Edge, side: Side): string {
  return side === "upstream" ? edge.fromKey : edge.toKey;
}

export function nearEnd(edge: Edge, side: Side): string {
  return side === "upstream" ? edge.toKey : edge.fromKey;
}

function edgesBeyond(graph: Graph, key: string, side: Side): Edge[] {
  const leaving = Map.groupBy(graph.edges, (edge) => nearEnd(edge, side));
  const reached = new Set([key]);
  const found: Edge[] = [];
  for (const near of reached) {
    for (const edge of leaving.get(near) ?? []) {
      found.push(edge);
      reached.add(farEnd(edge, side));
    }
  }
  return found;
}
