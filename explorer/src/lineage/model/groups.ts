/** Folds each wide fan-out into a few groups, by kind, platform and schema, so that it can be read. */

import { type Edge, type Graph, type Node, type Side, SIDES } from "./graph";
import { platformAndHost, whereabouts } from "./names";
import { farEnd, nearEnd, type Path } from "./paths";

/** One step from a node, or from a group, may reach this many nodes before they are grouped. */
const WIDEST = 24;
const MOST_GROUPS = 8;
const SMALLEST_GROUP = 3;

export interface Grouping {
  graph: Graph;
  /** The keys of the graph's own nodes and edges that each group and merged edge stands for. */
  parts: ReadonlyMap<string, readonly string[]>;
}

/** The nodes in `kept`, and the members of the groups in `unfolded`, stay out of any group. */
export function grouped(graph: Graph, kept: Set<string>, unfolded: readonly string[]): Grouping {
  const groups: Node[] = [];
  const seen = new Set([graph.rootKey]);
  for (const side of SIDES) {
    for (const [key, alike] of fanOuts(graph, side, seen)) {
      const members = alike.filter((node) => !kept.has(node.key));
      const [first] = members;
      if (!first || members.length < SMALLEST_GROUP || unfolded.includes(key)) continue;
      const leadsOn = { hasMoreUpstream: false, hasMoreDownstream: false };
      groups.push({ ...leadsOn, key, kind: "DATASET", entity: null, hops: first.hops, members });
    }
  }
  return groups.length > 0 ? withGroups(graph, groups, kept) : { graph, parts: new Map() };
}

/** A group or a merged edge is on a path if any of its parts is. */
export function groupedPath({ nodes, edges }: Path, { parts }: Grouping): Path {
  const wholes = (keys: ReadonlySet<string>) =>
    [...parts].flatMap(([whole, its]) => (its.some((key) => keys.has(key)) ? whole : []));
  return {
    nodes: new Set([...nodes, ...wholes(nodes)]),
    edges: new Set([...edges, ...wholes(edges)]),
  };
}

/** Walks out from the root, and yields the sets of like nodes in each step that is too wide. */
function* fanOuts(graph: Graph, side: Side, seen: Set<string>): Generator<[string, Node[]]> {
  const leaving = Map.groupBy(graph.edges, (edge) => nearEnd(edge, side));
  const next = (key: string) =>
    (leaving.get(key) ?? []).flatMap((edge) => graph.nodes.get(farEnd(edge, side)) ?? []);
  const beyondJob = (node: Node) =>
    node.kind === "DATA_JOB" && leaving.has(node.key) ? next(node.key) : [node];
  const hubs = [[graph.rootKey]];
  for (const hub of hubs) {
    const reached = [...new Set(hub.flatMap(next).flatMap(beyondJob))];
    const fresh = reached.filter(({ key }) => !seen.has(key));
    fresh.forEach(({ key }) => seen.add(key));
    const sets = fresh.length > WIDEST ? alikeSets(fresh) : fresh.map((node) => [node]);
    for (const alike of sets) {
      hubs.push(alike.map(({ key }) => key));
      yield [`group ${alike[0]?.key}`, alike];
    }
  }
}

function alikeSets(nodes: Node[]): Node[][] {
  const likeness = (node: Node) => [node.kind, platformAndHost(node), whereabouts(node)].join("\n");
  const sets = [...Map.groupBy(nodes, likeness).values()].sort((a, b) => b.length - a.length);
  if (sets.length <= MOST_GROUPS) return sets;
  const large = sets.slice(0, MOST_GROUPS - 1).filter(({ length }) => length >= SMALLEST_GROUP);
  return [...large, sets.slice(large.length).flat()];
}

function withGroups(graph: Graph, groups: Node[], kept: Set<string>): Grouping {
  const keysOf = ({ members = [] }: Node) => members.map(({ key }) => key);
  const groupOf = new Map(groups.flatMap((it) => keysOf(it).map((key) => [key, it] as const)));
  const into = Map.groupBy(graph.edges, ({ toKey }) => toKey);
  const outOf = Map.groupBy(graph.edges, ({ fromKey }) => fromKey);
  // A job that only joins groups to the rest becomes the label of an edge.
  const isFolded = ({ key, kind }: Node) => {
    const [inputs, outputs] = [into.get(key), outOf.get(key)];
    if (kind !== "DATA_JOB" || !inputs || !outputs || kept.has(key) || groupOf.has(key))
      return false;
    return (
      inputs.every(({ fromKey }) => groupOf.has(fromKey)) ||
      outputs.every(({ toKey }) => groupOf.has(toKey))
    );
  };
  const jobs = new Map([...graph.nodes].filter(([, node]) => isFolded(node)));

  const edges = new Map<string, Edge>();
  const parts = new Map(groups.map((group) => [group.key, keysOf(group)]));
  const viaJobs = new Map<string, Map<string, Edge["viaJobs"][number]>>();
  function join(first: Edge, last: Edge, job?: Node) {
    const fromKey = groupOf.get(first.fromKey)?.key ?? first.fromKey;
    const toKey = groupOf.get(last.toKey)?.key ?? last.toKey;
    if (!job && fromKey === first.fromKey && toKey === last.toKey) return edges.set(last.key, last);
    const key = `${fromKey} to ${toKey}`;
    if (!edges.has(key)) {
      edges.set(key, { ...last, key, fromKey, toKey });
      parts.set(key, []);
      viaJobs.set(key, new Map());
    }
    parts.get(key)?.push(last.key);
    for (const each of job ? [job] : last.viaJobs) viaJobs.get(key)?.set(each.key, each);
    return edges;
  }
  for (const edge of graph.edges) {
    const job = jobs.get(edge.fromKey);
    if (job) into.get(job.key)?.forEach((input) => join(input, edge, job));
    else if (!jobs.has(edge.toKey)) join(edge, edge);
  }

  const nodes = [...graph.nodes.values()]
    .filter(({ key }) => !jobs.has(key))
    .map((node) => groupOf.get(node.key) ?? node);
  const merged = [...edges.values()].map((edge) => {
    const via = viaJobs.get(edge.key);
    return via ? { ...edge, viaJobs: [...via.values()] } : edge;
  });
  return {
    graph: { ...graph, nodes: new Map(nodes.map((node) => [node.key, node])), edges: merged },
    parts,
  };
}
