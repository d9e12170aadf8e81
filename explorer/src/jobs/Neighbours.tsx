import "./jobs.css";

import { useGraph } from "../api/useGraph";
import { graphql } from "../generated";
import { StaleSources } from "../lineage/Caveats";
import type { Side } from "../lineage/model/graph";
import { NodeName } from "../lineage/NodeName";
import { EntityLink } from "../ui/EntityLink";
import { PlatformBadge } from "../ui/Platform";
import { RequestAccess } from "../lineage/RequestAccess";
import { Notice } from "../ui/Notice";
import { Panel } from "../ui/Panel";

// A walk, and not `inputs` and `outputs`: those leave out what is restricted without a word.
const NEIGHBOURS = graphql(`
  query Neighbours($urn: String!) {
    entity(ref: { urn: $urn }) {
      id
      ... on Traceable {
        lineage(depth: 1, collapseJobs: true) {
          truncated
          warnings {
            source
            message
          }
          nodes {
            ...LineageNode
          }
          edges {
            fromKey
            toKey
          }
        }
      }
    }
  }
`);

/** The datasets and assets one step from an entity, under a title for each side. */
export function Neighbours({ urn, titles }: { urn: string; titles: Record<Side, string> }) {
  const query = useGraph(NEIGHBOURS, { urn });
  return (
    <Panel
      query={query}
      what="lineage"
      bare
      select={({ entity }) =>
        entity && "lineage" in entity && entity.lineage
          ? { id: entity.id, ...entity.lineage }
          : null
      }
    >
      {({ id, nodes, edges, truncated, warnings }) => {
        const list = (side: Side, keys: string[]) => {
          const wanted = new Set(keys);
          const found = nodes.filter(({ key }) => wanted.has(key));
          return (
            <section className="stack tight">
              <h2>
                {titles[side]} <span className="count">{found.length.toLocaleString("en")}</span>
              </h2>
              {found.length === 0 ? (
                <p className="muted">None known.</p>
              ) : (
                <table className="grid neighbours" aria-label={titles[side]}>
                  <tbody>
                    {found.map((node) => (
                      <tr key={node.key}>
                        <td>
                          <NodeName node={node} />
                        </td>
                        <td>
                          {node.entity ? (
                            <PlatformBadge platform={node.entity.platform} />
                          ) : (
                            <RequestAccess node={node} />
                          )}
                        </td>
                      </tr>
                    ))}
                  </tbody>
                </table>
              )}
            </section>
          );
        };
        return (
          <div className="stack">
            {truncated && (
              <Notice tone="warning">
                <strong>Cut short.</strong> There are more than are listed here.{" "}
                <EntityLink urn={urn} view={{ tab: "lineage", mode: "list", depth: "1" }}>
                  Open its lineage
                </EntityLink>{" "}
                to load them.
              </Notice>
            )}
            <StaleSources warnings={warnings} />
            {list(
              "upstream",
              edges.filter(({ toKey }) => toKey === id).map(({ fromKey }) => fromKey),
            )}
            {list(
              "downstream",
              edges.filter(({ fromKey }) => fromKey === id).map(({ toKey }) => toKey),
            )}
          </div>
        );
      }}
    </Panel>
  );
}
