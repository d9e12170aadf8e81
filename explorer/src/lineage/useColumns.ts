import { useMemo } from "react";

import { type Loading, useGraph } from "../api/useGraph";
import { graphql } from "../generated";
import type { Opened, Trace } from "./model/columns";
import { together } from "./together";
import { scopeOf, type View } from "./useView";

graphql(`
  fragment ColumnEdges on LineageGraph {
    truncated
    edges {
      key
      fromKey
      toKey
      kind
      columnsComplete
      columns {
        fromKey
        fromColumn
        toColumn
        indirect
      }
    }
  }
`);

const OPENED = graphql(`
  query LineageColumns($ids: [ID!]!, $collapseJobs: Boolean!, $asOf: DateTime, $maxNodes: Int!) {
    nodes(ids: $ids) {
      id
      ... on Dataset {
        columns(first: 500) {
          totalCount
          nodes {
            path
            dataType
          }
        }
        lineage(depth: 1, collapseJobs: $collapseJobs, asOf: $asOf, maxNodes: $maxNodes) {
          ...ColumnEdges
        }
      }
    }
  }
`);

// The gateway follows the column: it knows what structs, filters and unknown hops carry.
const TRACE = graphql(`
  query LineageTrace(
    $id: ID!
    $column: String!
    $collapseJobs: Boolean!
    $asOf: DateTime
    $maxNodes: Int!
  ) {
    node(id: $id) {
      ... on Traceable {
        lineage(
          column: $column
          depth: null
          collapseJobs: $collapseJobs
          asOf: $asOf
          maxNodes: $maxNodes
        ) {
          ...ColumnEdges
        }
      }
    }
  }
`);

export interface ColumnAnswers {
  opened: Opened[];
  trace: Trace | undefined;
}

/** Asks nothing until a card is opened or a column is followed. */
export function useColumns(view: View): Loading<ColumnAnswers> {
  const { node, column } = view;
  const scope = scopeOf(view);
  const isOpened = view.mode === "graph" && view.opened.length > 0;
  const isTraced = Boolean(node && column);
  const listed = useGraph(
    OPENED,
    { ids: view.opened, ...scope },
    { enabled: isOpened, keepPrevious: isOpened },
  );
  const traced = useGraph(TRACE, { id: node, column, ...scope }, { enabled: isTraced });

  const unfolded = view.unfolded.join(" ");
  const opened = useMemo(
    () =>
      (listed.data?.nodes ?? []).flatMap((each) =>
        each && "columns" in each
          ? {
              key: each.id,
              columns: each.columns,
              around: each.lineage,
              isUnfolded: unfolded.split(" ").includes(each.id),
            }
          : [],
      ),
    [listed.data, unfolded],
  );
  const start = traced.data?.node;
  const walk = start && "lineage" in start ? start.lineage : null;
  const trace = useMemo(
    () => (walk ? { start: { key: node, path: column }, walk } : undefined),
    [walk, node, column],
  );
  return together({ opened, trace }, [
    ...(isOpened ? [listed] : []),
    ...(isTraced ? [traced] : []),
  ]);
}
