/** The write that a monitor judged, as a table's health and an incident both show it. */

import { graphql } from "../generated";
import type { JudgedLoadFragment, JudgedWriteFragment } from "../generated/graphql";
import { Withheld } from "../ui/Absent";
import { counted } from "../ui/format";
import { RangeBar } from "../ui/SmallCharts";
import { Ago } from "../ui/Time";
import { Named } from "./Named";

graphql(`
  fragment JudgedWrite on MonitoredWrite {
    at
    version
    queryId
    run {
      job {
        ...LinkedName
      }
    }
  }
`);

graphql(`
  fragment JudgedLoad on MonitoredWrite {
    ...JudgedWrite
    volume {
      rows
      low
      high
      isTotal
    }
  }
`);

export const HIDDEN_WRITE = "You may not see the job or the commit that wrote it.";

export function Written({ write: { at, version, queryId, run } }: { write: JudgedWriteFragment }) {
  return (
    <>
      <Ago at={at} />
      {version && `, as version ${version}`}
      {run?.job && (
        <div>
          by <Named entity={run.job} tab="runs" />
        </div>
      )}
      {queryId && <div className="mono muted">Query {queryId}</div>}
    </>
  );
}

/** A `dt` and a `dd`, for a load that was judged. */
export function LoadRows({ volume }: Pick<JudgedLoadFragment, "volume">) {
  return (
    <>
      <dt>{volume?.isTotal ? "Whole table" : "Loaded"}</dt>
      <dd>
        {volume ? (
          <Rows {...volume} />
        ) : (
          <Withheld>Counts are shown to owners and stewards who read all of its rows.</Withheld>
        )}
      </dd>
    </>
  );
}

function Rows({ rows, low, high }: NonNullable<JudgedLoadFragment["volume"]>) {
  const upper = high === null ? "or more" : `to ${high.toLocaleString("en")}`;
  const text = `${counted(rows, "row")}, where ${low.toLocaleString("en")} ${upper} are usual`;
  return (
    <>
      {text}
      <RangeBar name={text} value={rows} low={low} high={high} />
    </>
  );
}
