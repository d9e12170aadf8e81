import { ArrowLeft } from "lucide-react";

import { usePages } from "../api/usePages";
import { graphql } from "../generated";
import type { IncidentDetailFragment, IncidentViewQuery } from "../generated/graphql";
import { labelOf } from "../search/facets";
import { None, Unavailable, Withheld, withoutRefusals } from "../ui/Absent";
import { Button } from "../ui/Button";
import { EntityLink } from "../ui/EntityLink";
import { ExternalLink } from "../ui/ExternalLink";
import { utc } from "../ui/format";
import { More } from "../ui/More";
import { Panel } from "../ui/Panel";
import { Table } from "../ui/Table";
import { Ago } from "../ui/Time";
import { useUrlState } from "../ui/useUrlState";
import { Acknowledge } from "./Acknowledge";
import { Cause } from "./Cause";
import { headlineOf, IncidentBadge, RESOLUTIONS } from "./incidents";
import { Named } from "./Named";

graphql(`
  fragment IncidentDetail on Incident {
    id
    state
    kind
    openedAt
    closedAt
    resolution
    cause {
      ...LinkedName
      capabilities
    }
    acknowledgement {
      actor
      at
      note
    }
    run {
      ...RunDetail
    }
    write {
      ...JudgedLoad
    }
    owners {
      kind
      name
      contacts {
        kind
        value
      }
    }
  }
`);

const INCIDENT = graphql(`
  query IncidentView($id: ID!, $after: String) {
    incident(id: $id) {
      ...IncidentDetail
      affected(first: 50, after: $after) {
        totalCount
        nodes {
          dataset {
            ...LinkedName
            capabilities
          }
          since
          endedAt
          resolution
        }
        pageInfo {
          hasNextPage
          endCursor
        }
      }
    }
  }
`);

type Incident = NonNullable<IncidentViewQuery["incident"]>;
type Affected = NonNullable<Incident["affected"]>["nodes"];

export function IncidentView({ id }: { id: string }) {
  const [, setIncident] = useUrlState("incident");
  const pages = usePages(INCIDENT, { id }, (data) => data.incident?.affected, { isLive: true });
  const back = (
    <Button variant="quiet" icon={ArrowLeft} onClick={() => setIncident("")}>
      All incidents
    </Button>
  );
  // The gateway decides for the datasets that are not loaded yet.
  const mayAcknowledge = ({ cause }: Incident) =>
    !!pages.loadMore ||
    [cause, ...pages.nodes.map(({ dataset }) => dataset)].some((each) =>
      each?.capabilities?.includes("EDIT_METADATA"),
    );
  return (
    <Panel
      query={withoutRefusals(pages, "errorMessage")}
      what="the incident"
      select={(data) => data.incident}
      toolbar={back}
    >
      {(incident) => (
        <div className="with-aside">
          <div className="stack">
            <div className="wrap">
              <h2 className="incident-title">{headlineOf(incident.kind)}</h2>
              <IncidentBadge state={incident.state} />
            </div>
            <Acknowledge incident={incident} isAllowed={mayAcknowledge(incident)} />
            <section className="stack tight" aria-label="Cause">
              <h2>Cause</h2>
              <Cause {...incident} errors={pages.errors} />
            </section>
            <section className="stack tight">
              <h2>
                Affected datasets{" "}
                {!!incident.affected?.totalCount && (
                  <span className="count">{incident.affected.totalCount}</span>
                )}
              </h2>
              {incident.affected ? (
                <AffectedTable rows={pages.nodes} />
              ) : (
                <p>
                  <Unavailable />
                </p>
              )}
              <More pages={pages} />
              {incident.cause && (
                <p className="muted">
                  Only monitored datasets are listed.{" "}
                  <EntityLink
                    urn={incident.cause.urn}
                    view={{ tab: "lineage", direction: "downstream" }}
                  >
                    See all that is downstream
                  </EntityLink>
                </p>
              )}
            </section>
          </div>
          <Details {...incident} />
        </div>
      )}
    </Panel>
  );
}

function AffectedTable({ rows }: { rows: Affected }) {
  if (!rows.length)
    return (
      <p>
        <Withheld>It affects only datasets that you may not see.</Withheld>
      </p>
    );
  return (
    <Table aria-label="Affected datasets" headings={["Dataset", "Since", "Now"]}>
      {rows.map(({ dataset, since, endedAt, resolution }) => (
        <tr key={dataset.urn}>
          <th scope="row">
            <Named entity={dataset} tab="health" />
          </th>
          <td>
            <Ago at={since} />
          </td>
          <td>
            {endedAt && resolution ? (
              <>
                {RESOLUTIONS[resolution]} <Ago at={endedAt} />
              </>
            ) : (
              <span className="badge danger">Still affected</span>
            )}
          </td>
        </tr>
      ))}
    </Table>
  );
}

function Details({ openedAt, closedAt, resolution, owners }: IncidentDetailFragment) {
  return (
    <aside className="stack" aria-label="About the incident">
      <dl className="facts">
        <dt>Opened</dt>
        <dd>{utc(openedAt)}</dd>
        <dt>Closed</dt>
        <dd>
          {closedAt ? (
            utc(closedAt)
          ) : (
            <None>Not yet. It closes by itself, with its last dataset.</None>
          )}
          {resolution && <div>{RESOLUTIONS[resolution]}</div>}
        </dd>
        <dt>Owners</dt>
        <dd className="stack tight">
          {!owners && (
            <span>
              <Unavailable />
            </span>
          )}
          {owners?.length === 0 && <None />}
          {owners?.map(({ kind, name, contacts }) => (
            <div key={`${kind}:${name}`}>
              {labelOf("OWNER", `${kind}:${name}`)}
              {contacts?.map(({ kind, value }) => (
                <div key={kind + value} className="muted">
                  {kind === "WEBSITE" ? <ExternalLink href={value}>{value}</ExternalLink> : value}
                </div>
              ))}
            </div>
          ))}
        </dd>
      </dl>
    </aside>
  );
}
