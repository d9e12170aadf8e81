import { ChevronRight } from "lucide-react";
import { Fragment } from "react";

import type { ApiError } from "../api/client";
import type { RunDetailFragment, RunFragment, RunState } from "../generated/graphql";
import { Named } from "../operations/Named";
import { Unavailable, Unknown } from "../ui/Absent";
import { Button } from "../ui/Button";
import { sentence, utc } from "../ui/format";
import { Table } from "../ui/Table";
import { useUrlState } from "../ui/useUrlState";
import { RunFacts, UnreadError } from "./RunFacts";

const TONES = { RUNNING: "info", COMPLETED: "success", FAILED: "danger", ABORTED: "warning" };

interface Props {
  runs: RunDetailFragment[];
  /** Those of the query that loaded the runs. */
  errors: ApiError[];
  /** The runs are of many jobs. */
  showsJobs?: boolean;
}

/** Runs, of which the one in the URL is open. */
export function RunTable({ runs, errors, showsJobs = false }: Props) {
  const [opened, open] = useUrlState("run");
  return (
    <Table
      aria-label="Runs"
      className="run-table"
      headings={[
        showsJobs && "Job or flow",
        "State",
        "Started",
        !showsJobs && "Ended",
        { text: "Took", look: "number" },
        "Details",
      ]}
    >
      {runs.map((run) => {
        // Two jobs may give their runs the same id.
        const key = showsJobs ? `${run.runId} ${run.job?.urn}` : run.runId;
        const isOpen = key === opened;
        return (
          <Fragment key={key}>
            <tr>
              {showsJobs && (
                <th scope="row">
                  {run.job ? <Named entity={run.job} tab="runs" /> : <Unavailable />}
                </th>
              )}
              <td>
                <StateBadge state={run.state} />
              </td>
              <td>
                {run.startedAt ? utc(run.startedAt) : <Unknown title="No start was reported." />}
              </td>
              {!showsJobs && <td>{run.endedAt && utc(run.endedAt)}</td>}
              <td className="number nowrap">{duration(run)}</td>
              <td>
                <div className="row">
                  <Button
                    variant="quiet"
                    icon={ChevronRight}
                    label={`Details of run ${run.runId}`}
                    aria-expanded={isOpen}
                    onClick={() => open(isOpen ? "" : key)}
                  />
                  {run.errorMessage ? (
                    <span className="muted run-error">{run.errorMessage}</span>
                  ) : (
                    run.hasErrorMessage && <UnreadError errors={errors} isBrief />
                  )}
                </div>
              </td>
            </tr>
            {isOpen && (
              <tr className="opened-run">
                <td colSpan={5}>
                  <RunFacts run={run} errors={errors} />
                </td>
              </tr>
            )}
          </Fragment>
        );
      })}
    </Table>
  );
}

export function StateBadge({ state }: { state: RunState }) {
  if (state === "UNKNOWN") return <Unknown title="None of its events gave a state." />;
  return <span className={`badge ${TONES[state]}`}>{sentence(state)}</span>;
}

export function secondsOf({ startedAt, endedAt }: RunFragment): number | null {
  const seconds = Math.round((Date.parse(endedAt ?? "") - Date.parse(startedAt ?? "")) / 1000);
  return seconds >= 0 ? seconds : null;
}

export function duration(run: RunFragment): string {
  const seconds = secondsOf(run);
  if (seconds === null) return "";
  if (seconds < 60) return `${seconds} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60
    ? `${minutes} min ${seconds % 60} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}
