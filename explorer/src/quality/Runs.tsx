import { graphql } from "../generated";
import type { QualityRunFragment } from "../generated/graphql";
import { utc } from "../ui/format";
import { Table } from "../ui/Table";
import { FailingRows, Status } from "./Status";

graphql(`
  fragment QualityRun on QualityRun {
    id
    trigger
    actor
    source
    startedAt
    status
    results {
      ruleName
      severity
      status
      failedRowCount
      message
    }
  }
`);

export function Runs({ runs, mayCount }: { runs: QualityRunFragment[]; mayCount: boolean }) {
  if (!runs.length) return <p className="muted">Nothing has run yet.</p>;
  return (
    <div>
      {runs.map((run, index) => (
        <details key={run.id} className="run" open={index === 0}>
          <summary>
            <Status status={run.status} />{" "}
            <time dateTime={run.startedAt}>{utc(run.startedAt)}</time>{" "}
            <span className="muted">{startedBy(run)}</span>
          </summary>
          {run.results.length > 0 && (
            <Table headings={["Rule", "Result", { text: "Failing rows", look: "number" }]}>
              {run.results.map(({ ruleName, status, severity, failedRowCount, message }, row) => (
                <tr key={row}>
                  <th scope="row">{ruleName}</th>
                  <td>
                    <Status status={status} severity={severity} />{" "}
                    <span className="muted small">{message}</span>
                  </td>
                  <td className="number">
                    <FailingRows {...{ status, failedRowCount, mayCount }} />
                  </td>
                </tr>
              ))}
            </Table>
          )}
        </details>
      ))}
    </div>
  );
}

function startedBy({ trigger, actor, source }: QualityRunFragment): string {
  if (trigger === "SCHEDULE") return "on schedule";
  return trigger === "SOURCE" ? `reported by ${source}` : `started by ${actor}`;
}
