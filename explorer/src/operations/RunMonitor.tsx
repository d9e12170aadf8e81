import { History } from "lucide-react";

import { useGraph } from "../api/useGraph";
import { usePages } from "../api/usePages";
import { graphql } from "../generated";
import { RunTable } from "../jobs/RunTable";
import { Incomplete, withoutRefusals } from "../ui/Absent";
import { Button } from "../ui/Button";
import { utc } from "../ui/format";
import { More } from "../ui/More";
import { Empty } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { platformOf } from "../ui/platforms";
import { UrlChoice, useUrlChoice } from "../ui/UrlChoice";
import { useUrlState } from "../ui/useUrlState";
import { ClearFilters, Filter } from "./Filters";
import { PERIODS, startOf } from "./periods";
import { Totals } from "./Totals";

const RUNS = graphql(`
  query RunMonitor(
    $states: [RunState!]
    $since: DateTime
    $flow: Ref
    $platforms: [String!]
    $after: String
  ) {
    runs(
      states: $states
      since: $since
      flow: $flow
      platforms: $platforms
      first: 50
      after: $after
    ) {
      nodes {
        ...RunDetail
      }
      pageInfo {
        hasNextPage
        endCursor
      }
    }
  }
`);

graphql(`
  fragment RunCount on RunListConnection {
    totalCount
    totalIsExact
  }
`);

const TOTALS = graphql(`
  query RunTotals($since: DateTime, $flow: Ref, $platforms: [String!]) {
    RUNNING: runs(states: [RUNNING], since: $since, flow: $flow, platforms: $platforms, first: 0) {
      ...RunCount
    }
    FAILED: runs(states: [FAILED], since: $since, flow: $flow, platforms: $platforms, first: 0) {
      ...RunCount
    }
    ABORTED: runs(states: [ABORTED], since: $since, flow: $flow, platforms: $platforms, first: 0) {
      ...RunCount
    }
    COMPLETED: runs(
      states: [COMPLETED]
      since: $since
      flow: $flow
      platforms: $platforms
      first: 0
    ) {
      ...RunCount
    }
    all: runs(since: $since, flow: $flow, platforms: $platforms, first: 0) {
      ...RunCount
    }
  }
`);

const PLATFORMS = graphql(`
  query RunPlatforms {
    search(text: "", filter: { kinds: [DATA_JOB, DATA_FLOW] }, first: 0) {
      facets(fields: [PLATFORM], first: 200) {
        values {
          value
        }
      }
    }
  }
`);

const STATES = {
  all: { label: "All" },
  RUNNING: { label: "Running", tone: "info" },
  FAILED: { label: "Failed", tone: "danger" },
  ABORTED: { label: "Aborted", tone: "warning" },
  COMPLETED: { label: "Completed", tone: "success" },
};
type State = keyof typeof STATES;
const LIVE = { isLive: true, keepPrevious: true };

/** The runs of every job and flow that the user sees, the newest first. */
export function RunMonitor() {
  const state = useUrlChoice("status", STATES, "all");
  const period = useUrlChoice("period", PERIODS, "week");
  const [flow] = useUrlState("flow");
  const [platform] = useUrlState("platform");
  const scope = {
    since: startOf(period[0]),
    flow: flow ? { urn: flow } : null,
    platforms: platform ? [platform] : null,
  };
  const states = state[0] === "all" ? null : [state[0]];
  const pages = usePages(RUNS, { ...scope, states }, (data) => data.runs, LIVE);
  const totals = useGraph(TOTALS, scope, LIVE);
  const lists = Object.entries(totals.data ?? {});
  const counts = Object.fromEntries(lists.map(([key, list]) => [key, list?.totalCount]));
  const isPartial = !!pages.warnings?.length;
  const toolbar = (
    <>
      <UrlChoice label="Begun in" choices={PERIODS} state={period} />
      <Platforms />
      <Filter param="flow" label="Flow" among={["DATA_FLOW"]} />
      <ClearFilters params={["status", "period", "platform", "flow"]} />
    </>
  );
  return (
    <div className="stack">
      <Totals
        label="Runs by state"
        choices={STATES}
        state={state}
        query={totals}
        counts={counts as Record<State, number | null | undefined>}
        isExact={lists.every(([, list]) => list?.totalIsExact)}
      />
      <Panel
        query={withoutRefusals(pages, "errorMessage")}
        what="runs"
        select={(data) => data.runs}
        toolbar={toolbar}
        refreshesPage
      >
        {() => (
          <>
            {isPartial && (
              <p>
                <Incomplete>Some runs may be missing.</Incomplete>
              </p>
            )}
            {pages.nodes.length > 0 && (
              <RunTable runs={pages.nodes} errors={pages.errors} showsJobs />
            )}
            <More pages={pages} />
            {!pages.nodes.length && !pages.loadMore && !isPartial && (
              <Empty
                icon={History}
                title={states || flow || platform ? "No run matches" : "No runs are known"}
              >
                {scope.since ? (
                  <>
                    <p>Since {utc(scope.since)}.</p>
                    <Button variant="link" onClick={() => period[1]("all")}>
                      Look at earlier runs too
                    </Button>
                  </>
                ) : (
                  "Runs come from OpenLineage events, Trino's listener and query logs."
                )}
              </Empty>
            )}
          </>
        )}
      </Panel>
    </div>
  );
}

function Platforms() {
  const state = useUrlState("platform");
  const known = useGraph(PLATFORMS, {}).data?.search?.facets?.[0]?.values ?? [];
  const names = ["", state[0], ...known.map(({ value }) => value)];
  const choices = names.map(
    (name) => [name, { label: name ? platformOf(name).label : "Any" }] as const,
  );
  return <UrlChoice label="Platform" choices={Object.fromEntries(choices)} state={state} />;
}
