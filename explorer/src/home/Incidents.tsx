import { Link } from "react-router";

import { useGraph } from "../api/useGraph";
import { Host } from "../entity/Host";
import { graphql } from "../generated";
import type { IncidentKind } from "../generated/graphql";
import { counted, titleOf } from "../ui/format";
import { Ago } from "../ui/Time";
import { Card, Nothing, totalOf } from "./Card";

const INCIDENTS = graphql(`
  query HomeIncidents {
    incidents(states: [OPEN, ACKNOWLEDGED], first: 4) {
      totalCount
      totalIsExact
      nodes {
        id
        state
        kind
        openedAt
        cause {
          name
          qualifiedName
          ...Hosted
        }
        affected(first: 1) {
          totalCount
          nodes {
            dataset {
              name
              qualifiedName
              ...Hosted
            }
          }
        }
      }
    }
  }
`);

const KINDS: Record<IncidentKind, string> = {
  JOB_FAILED: "failed",
  JOB_LATE: "is late",
  DATASET_LATE: "is late",
  UNUSUAL_VOLUME: "had an unusual load",
};

export function incidentPath(incident: string): string {
  return `/operations?${new URLSearchParams({ tab: "incidents", incident })}`;
}

export function Incidents() {
  const query = useGraph(INCIDENTS, {}, { isLive: true });
  const count = totalOf(query.data?.incidents);
  return (
    <Card title="Open incidents" count={count} query={query} select={(data) => data.incidents}>
      {({ nodes, totalCount }) =>
        nodes.length ? (
          <>
            <ul className="home-list">
              {nodes.map(({ id, state, kind, openedAt, cause, affected }) => {
                // Its cause may be hidden.
                const subject = cause ?? affected?.nodes[0]?.dataset;
                return (
                  <li key={id}>
                    <div className="grow">
                      <Link to={incidentPath(id)}>
                        {subject ? titleOf(subject) : "A dataset"}{" "}
                        {kind ? KINDS[kind] : "is affected"}
                      </Link>
                      {subject && <Host of={subject} />}
                      <div className="muted small">
                        Opened <Ago at={openedAt} />
                        {!!affected?.totalCount &&
                          ` · affects ${counted(affected.totalCount, "dataset")}`}
                      </div>
                    </div>
                    <span className={`badge ${state === "OPEN" ? "danger" : "warning"}`}>
                      {state === "OPEN" ? "Open" : "Acknowledged"}
                    </span>
                  </li>
                );
              })}
            </ul>
            {(totalCount ?? 0) > nodes.length && (
              <Link to="/operations?tab=incidents">See all incidents</Link>
            )}
          </>
        ) : (
          <Nothing>No incident is open{query.warnings && " in what could be checked"}.</Nothing>
        )
      }
    </Card>
  );
}
