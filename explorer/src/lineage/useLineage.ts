import { useMemo } from "react";

import { type Loading, useGraph } from "../api/useGraph";
import { graphql } from "../generated";
import { type Graph, merge, SIDES } from "./model/graph";
import { together } from "./together";
import { scopeOf, type View } from "./useView";

graphql(`
  fragment LineageNode on LineageNode {
    key
    kind
    entity {
      __typename
      urn
      name
      qualifiedName
      platform
      ...Hosted
      ... on DataJob {
        flow {
          urn
          name
        }
      }
    }
  }
`);

graphql(`
  fragment Walk on LineageGraph {
    truncated
    warnings {
      source
      message
    }
    nodes {
      ...LineageNode
      hops
      hasMoreUpstream
      hasMoreDownstream
    }
    edges {
      key
      fromKey
      toKey
      kind
      sources
      confidence
      lastSeenAt
      viaJobs {
        ...LineageNode
      }
    }
  }
`);

const LINEAGE = graphql(`
  query Lineage(
    $urn: String!
    $direction: LineageDirection!
    $depth: Int
    $collapseJobs: Boolean!
    $asOf: DateTime
    $maxNodes: Int!
  ) {
    entity(ref: { urn: $urn }) {
      id
      ... on Traceable {
        lineage(
          direction: $direction
          depth: $depth
          collapseJobs: $collapseJobs
          asOf: $asOf
          maxNodes: $maxNodes
        ) {
          ...Walk
        }
      }
    }
  }
`);

const EXPANSIONS = graphql(`
  query LineageExpansions(
    $upstream: [ID!]!
    $downstream: [ID!]!
    $collapseJobs: Boolean!
    $asOf: DateTime
    $maxNodes: Int!
  ) {
    upstream: nodes(ids: $upstream) {
      id
      ... on Traceable {
        lineage(
          direction: UPSTREAM
          depth: 1
          collapseJobs: $collapseJobs
          asOf: $asOf
          maxNodes: $maxNodes
        ) {
          ...Walk
        }
      }
    }
    downstream: nodes(ids: $downstream) {
      id
      ... on Traceable {
        lineage(
          direction: DOWNSTREAM
          depth: 1
          collapseJobs: $collapseJobs
          asOf: $asOf
          maxNodes: $maxNodes
        ) {
          ...Walk
        }
      }
    }
  }
`);

const DIRECTIONS = { both: "BOTH", upstream: "UPSTREAM", downstream: "DOWNSTREAM" } as const;

/** Its data is null where the root was not found, or could not be walked from. */
export function useLineage(urn: string, view: View): Loading<Graph | null> {
  const { depth, upstream, downstream } = view;
  const scope = scopeOf(view);
  const direction = DIRECTIONS[view.direction];
  const base = useGraph(LINEAGE, { urn, direction, depth, ...scope }, { keepPrevious: true });
  const isExpanded = upstream.length + downstream.length > 0;
  const more = useGraph(
    EXPANSIONS,
    { upstream, downstream, ...scope },
    { enabled: isExpanded, keepPrevious: isExpanded },
  );
  const graph = useMemo(() => {
    if (!base.data) return undefined;
    const root = base.data.entity;
    if (!root || !("lineage" in root) || !root.lineage) return null;
    const starts = SIDES.flatMap((side) => more.data?.[side] ?? []);
    const expansions = starts.flatMap((start) =>
      start && "lineage" in start && start.lineage
        ? { fromKey: start.id, walk: start.lineage }
        : [],
    );
    return merge(root.id, root.lineage, expansions);
  }, [base.data, more.data]);
  return together(graph, isExpanded ? [base, more] : [base]);
}
