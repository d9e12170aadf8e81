import { History } from "lucide-react";

import { usePages } from "../api/usePages";
import { graphql } from "../generated";
import type { RunFragment, RunsQuery } from "../generated/graphql";
import { None, Unavailable, withoutRefusals } from "../ui/Absent";
import { sentence, utc } from "../ui/format";
import { More } from "../ui/More";
import { Empty } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { Bars } from "../ui/SmallCharts";
import { Ago } from "../ui/Time";
import { duration, RunTable, secondsOf, StateBadge } from "./RunTable";

graphql(`
  fragment Run on Run {
    runId
    state
    startedAt
    endedAt
  }
`);

graphql(`
  fragment RunPage on RunConnection {
    totalCount
    pageInfo {
      hasNextPage
      endCursor
    }
    nodes {
      ...RunDetail
    }
  }
`);

const RUNS = graphql(`
  query Runs($urn: String!, $after: String) {
    entity(ref: { urn: $urn }) {
      __typename
      ... on DataJob {
        runs(first: 50, after: $after) {
          ...RunPage
        }
      }
      ... on DataFlow {
        runs(first: 50, after: $after) {
          ...RunPage
        }
      }
    }
  }
`);

const CHARTED_RUNS = 50;

/** Those of a job or a flow, the newest first. */
export function Runs({ urn }: { urn: string }) {
  const query = usePages(RUNS, { urn }, runsOf, { isLive: true });
  return (
    <Panel query={withoutRefusals(query, "errorMessage")} what="runs" select={runsOf}>
      {(page) =>
        page.totalCount === 0 ? (
          <Empty icon={History} title="No runs are known">
            Runs come from OpenLineage events.
          </Empty>
        ) : (
          <>
            <Durations runs={query.nodes} />
            <RunTable runs={query.nodes} errors={query.errors} />
            <More pages={query} />
          </>
        )
      }
    </Panel>
  );
}

function Durations({ runs }: { runs: RunFragment[] }) {
  const bars = runs
    .slice(0, CHARTED_RUNS)
    .reverse()
    .map((run) => ({
      value: secondsOf(run),
      text: `${run.startedAt ? utc(run.startedAt) : "No start"}: ${sentence(run.state)} ${duration(run)}`,
      isBad: run.state === "FAILED" || run.state === "ABORTED",
    }));
  if (bars.filter(({ value }) => value !== null).length < 2) return null;
  return (
    <div>
      <Bars name="How long the latest runs took" bars={bars} tall />
      <p className="muted small">
        How long the latest {bars.length} runs took, the oldest first. Those that failed or were
        aborted are red.
      </p>
    </div>
  );
}

function runsOf({ entity }: RunsQuery) {
  return entity && "runs" in entity ? entity.runs : null;
}

/** `runs` is null where they could not be read. */
export function LastRun({ runs }: { runs: { nodes: RunFragment[] } | null }) {
  const run = runs?.nodes[0];
  if (!run) return runs ? <None>None known</None> : <Unavailable />;
  const at = run.endedAt ?? run.startedAt;
  return (
    <span className="wrap">
      <StateBadge state={run.state} />
      {at && <Ago at={at} />}
    </span>
  );
}
