import { ShieldCheck } from "lucide-react";

import { usePages } from "../api/usePages";
import { graphql } from "../generated";
import type { IncidentState } from "../generated/graphql";
import { Incomplete } from "../ui/Absent";
import { More } from "../ui/More";
import { Empty } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { UrlChoice, useUrlChoice } from "../ui/UrlChoice";
import { useUrlState } from "../ui/useUrlState";
import { ClearFilters, Filter, ownerOf } from "./Filters";
import { INCIDENT_KINDS, IncidentTable } from "./incidents";
import { Totals } from "./Totals";

const INCIDENTS = graphql(`
  query IncidentList(
    $states: [IncidentState!]
    $kinds: [IncidentKind!]
    $within: Ref
    $owner: OwnerInput
    $after: String
  ) {
    incidents(
      states: $states
      kinds: $kinds
      within: $within
      owner: $owner
      first: 50
      after: $after
    ) {
      totalIsExact
      totals {
        open
        acknowledged
        closed
      }
      nodes {
        ...IncidentRow
      }
      pageInfo {
        hasNextPage
        endCursor
      }
    }
  }
`);

const STATES = {
  ongoing: { label: "Ongoing", states: ["OPEN", "ACKNOWLEDGED"] },
  open: { label: "Open", tone: "danger", states: ["OPEN"] },
  acknowledged: { label: "Acknowledged", tone: "warning", states: ["ACKNOWLEDGED"] },
  closed: { label: "Closed", states: ["CLOSED"] },
} satisfies Record<string, { label: string; tone?: string; states: IncidentState[] }>;

const KINDS = { any: { label: "Any" }, ...INCIDENT_KINDS };

export function IncidentList() {
  const state = useUrlChoice("state", STATES, "ongoing");
  const kind = useUrlChoice("kind", KINDS, "any");
  const [about] = useUrlState("about");
  const [owner] = useUrlState("owner");
  const variables = {
    states: STATES[state[0]].states,
    kinds: kind[0] === "any" ? null : [kind[0]],
    within: about ? { urn: about } : null,
    owner: ownerOf(owner),
  };
  const options = { isLive: true, keepPrevious: true };
  const pages = usePages(INCIDENTS, variables, (data) => data.incidents, options);
  const list = pages.data?.incidents;
  const isFiltered = variables.kinds || about || owner;
  const toolbar = (
    <>
      <UrlChoice label="Kind" choices={KINDS} state={kind} />
      <Filter
        param="about"
        label="Within"
        among={["CATALOG", "SCHEMA", "DATASET", "DATA_FLOW", "DATA_JOB"]}
      />
      <Filter param="owner" label="Owner" among="owners" />
      <ClearFilters params={["state", "kind", "about", "owner"]} />
    </>
  );
  return (
    <div className="stack">
      <Totals
        label="Incidents by state"
        choices={STATES}
        state={state}
        query={pages}
        counts={list && { ongoing: list.totals.open + list.totals.acknowledged, ...list.totals }}
        isExact={list?.totalIsExact}
      />
      <Panel query={pages} what="incidents" select={(data) => data.incidents} toolbar={toolbar}>
        {({ totalIsExact }) => (
          <>
            {!totalIsExact && (
              <p>
                <Incomplete>Some incidents may be missing.</Incomplete>
              </p>
            )}
            {pages.nodes.length > 0 && <IncidentTable label="Incidents" rows={pages.nodes} />}
            <More pages={pages} />
            {!pages.nodes.length && totalIsExact && (
              <Empty
                icon={ShieldCheck}
                title={`No ${state[0]} incident${isFiltered ? " matches" : "s"}`}
              >
                Only monitored datasets open incidents. Certify a table, or turn its monitors on in
                its Health tab.
              </Empty>
            )}
          </>
        )}
      </Panel>
    </div>
  );
}
