import { History } from "lucide-react";

import { usePages } from "../api/usePages";
import { graphql } from "../generated";
import type { RunFragment, RunsQuery, RunState } from "../generated/graphql";
import { sentence, utc } from "../ui/format";
import { More } from "../ui/More";
import { Empty } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { Table } from "../ui/Table";
import { Ago } from "../ui/Time";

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
      ...Run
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

const TONES: Record<RunState, string> = {
  RUNNING: "info",
  COMPLETED: "success",
  FAILED: "danger",
  ABORTED: "warning",
  UNKNOWN: "",
};

/** Those of a job or a flow, the newest first. */
export function Runs({ urn }: { urn: string }) {
  const query = usePages(RUNS, { urn }, runsOf, { isLive: true });
  return (
    <Panel query={query} what="runs" select={runsOf}>
      {(page) =>
        page.totalCount === 0 ? (
          <Empty icon={History} title="No runs are known">
            Runs come from OpenLineage events.
          </Empty>
        ) : (
          <>
            <Table
              aria-label="Runs"
              headings={["State", "Started", "Ended", { text: "Took", look: "number" }, "Run"]}
            >
              {query.nodes.map((run) => (
                <tr key={run.runId}>
                  <td>
                    <StateBadge state={run.state} />
                  </td>
                  <td>
                    {run.startedAt ? utc(run.startedAt) : <span className="muted">Unknown</span>}
                  </td>
                  <td>{run.endedAt && utc(run.endedAt)}</td>
                  <td className="number">{duration(run)}</td>
                  <td className="mono muted">{run.runId}</td>
                </tr>
              ))}
            </Table>
            <More pages={query} />
          </>
        )
      }
    </Panel>
  );
}

function runsOf({ entity }: RunsQuery) {
  return entity && "runs" in entity ? entity.runs : null;
}

/** `runs` is null where they could not be read. */
export function LastRun({ runs }: { runs: { nodes: RunFragment[] } | null }) {
  const run = runs?.nodes[0];
  if (!run) return <span className="muted">{runs ? "None known" : "Unavailable"}</span>;
  const at = run.endedAt ?? run.startedAt;
  return (
    <span className="wrap">
      <StateBadge state={run.state} />
      {at && <Ago at={at} />}
    </span>
  );
}

function StateBadge({ state }: { state: RunState }) {
  return <span className={`badge ${TONES[state]}`}>{sentence(state)}</span>;
}

function duration({ startedAt, endedAt }: RunFragment): string {
  const seconds = Math.round((Date.parse(endedAt ?? "") - Date.parse(startedAt ?? "")) / 1000);
  if (!(seconds >= 0)) return "";
  if (seconds < 60) return `${seconds} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60
    ? `${minutes} min ${seconds % 60} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}
