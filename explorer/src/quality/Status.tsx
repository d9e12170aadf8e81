import { graphql } from "../generated";
import type { QualityStatus, Severity, SummaryFragment } from "../generated/graphql";
import { Withheld } from "../ui/Absent";
import { counted, sentence } from "../ui/format";

graphql(`
  fragment Summary on QualitySummary {
    status
    passedCount
    failedCount
    warningCount
    erroredCount
    withheldCount
    notRunCount
    lastRunAt
  }
`);

const TONES = { PASSED: "success", FAILED: "danger", ERRORED: "warning", RUNNING: "info" };

export function Status({ status, severity }: { status: QualityStatus; severity?: Severity }) {
  if (status === "WITHHELD") return <Withheld />;
  if (status === "FAILED" && severity === "WARNING")
    return <span className="badge warning">Warning</span>;
  return <span className={`badge ${TONES[status]}`}>{sentence(status)}</span>;
}

interface FailingProps {
  status: QualityStatus;
  failedRowCount: number | null;
  /** The user may be shown counts. Some checks have none even then. */
  mayCount: boolean | undefined;
}

export function FailingRows({ status, failedRowCount, mayCount }: FailingProps) {
  if (failedRowCount !== null) return failedRowCount.toLocaleString("en");
  return (
    status === "FAILED" &&
    !mayCount && <Withheld title="Counts are shown to owners and stewards." />
  );
}

/** A badge for each count that is not zero. */
export function SummaryBadge({ summary }: { summary: SummaryFragment }) {
  const { passedCount, failedCount, warningCount, erroredCount, withheldCount, notRunCount } =
    summary;
  const badges = [
    [failedCount, "danger", `${failedCount} failed`],
    [erroredCount, "warning", `${erroredCount} errored`],
    [warningCount, "warning", counted(warningCount, "warning")],
    [passedCount, "success", `${passedCount} passed`],
    [withheldCount, "is-withheld", `${withheldCount} withheld`],
    [notRunCount, "is-unknown", `${notRunCount} not run`],
  ] as const;
  const shown = badges.filter(([count]) => count > 0);
  if (!shown.length) return <span className="muted">No checks</span>;
  return (
    <span className="wrap">
      {shown.map(([, tone, text]) => (
        <span key={text} className={`badge ${tone}`}>
          {text}
        </span>
      ))}
    </span>
  );
}
