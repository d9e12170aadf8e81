/** An incident in a list, and the words for its kinds and states. */

import { Link, useLocation } from "react-router";

import { graphql } from "../generated";
import type {
  IncidentKind,
  IncidentResolution,
  IncidentRowFragment,
  IncidentState,
} from "../generated/graphql";
import { Unavailable, Withheld } from "../ui/Absent";
import { sentence } from "../ui/format";
import { Table } from "../ui/Table";
import { Ago } from "../ui/Time";
import { Named } from "./Named";

graphql(`
  fragment IncidentRow on Incident {
    id
    state
    kind
    openedAt
    cause {
      ...LinkedName
    }
    acknowledgement {
      actor
    }
    resolution
    firstAffected: affected(first: 2) {
      totalCount
      nodes {
        dataset {
          ...LinkedName
        }
      }
    }
  }
`);

export const INCIDENT_KINDS: Record<IncidentKind, { label: string }> = {
  JOB_FAILED: { label: "A job failed" },
  JOB_LATE: { label: "A job is late" },
  DATASET_LATE: { label: "Data is late" },
  UNUSUAL_VOLUME: { label: "Unusual number of rows" },
};

export const RESOLUTIONS: Record<IncidentResolution, string> = {
  RECOVERED: "Recovered",
  SUPERSEDED: "Another cause was found",
  UNMONITORED: "No longer monitored",
};

export const HIDDEN_CAUSE = "It began at a job or dataset that you may not see.";
const TONES = { OPEN: "danger", ACKNOWLEDGED: "warning", CLOSED: "" };

export const headlineOf = (kind: IncidentKind | null) =>
  kind ? INCIDENT_KINDS[kind].label : "Trouble upstream";

export const tabOfCause = ({ kind }: { kind: string }) => (kind === "DATASET" ? "health" : "runs");

export function IncidentBadge({ state }: { state: IncidentState }) {
  return <span className={`badge ${TONES[state]}`}>{sentence(state)}</span>;
}

/** From the list of incidents it keeps the filters, for the way back. */
export function IncidentLink({ id, children }: { id: string; children: string }) {
  const { pathname, search } = useLocation();
  const params = new URLSearchParams(pathname === "/operations" ? search : "");
  params.set("tab", "incidents");
  params.set("incident", id);
  return <Link to={`/operations?${params}`}>{children}</Link>;
}

export function IncidentTable({ label, rows }: { label: string; rows: IncidentRowFragment[] }) {
  return (
    <Table aria-label={label} headings={["Incident", "Cause", "Affects", "State", "Opened"]}>
      {rows.map((row) => (
        <tr key={row.id}>
          <th scope="row">
            <IncidentLink id={row.id}>{headlineOf(row.kind)}</IncidentLink>
          </th>
          <td>
            {row.cause ? (
              <Named entity={row.cause} tab={tabOfCause(row.cause)} />
            ) : (
              <Withheld title={HIDDEN_CAUSE} />
            )}
          </td>
          <td>
            <Affected {...row} />
          </td>
          <td>
            <IncidentBadge state={row.state} />{" "}
            <span className="muted small">
              {row.resolution
                ? RESOLUTIONS[row.resolution]
                : row.acknowledgement && `by ${row.acknowledgement.actor}`}
            </span>
          </td>
          <td>
            <Ago at={row.openedAt} />
          </td>
        </tr>
      ))}
    </Table>
  );
}

function Affected({ id, firstAffected }: IncidentRowFragment) {
  if (!firstAffected) return <Unavailable />;
  const { nodes, totalCount } = firstAffected;
  // An incident always affects something.
  if (!nodes.length) return <Withheld title="It affects only datasets that you may not see." />;
  const rest = (totalCount ?? 0) - nodes.length;
  return (
    <>
      {nodes.map(({ dataset }) => (
        <div key={dataset.urn}>
          <Named entity={dataset} tab="health" />
        </div>
      ))}
      {rest > 0 && <IncidentLink id={id}>{`and ${rest.toLocaleString("en")} more`}</IncidentLink>}
    </>
  );
}
