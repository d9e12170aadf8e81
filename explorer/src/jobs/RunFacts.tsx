import "./jobs.css";

import type { ApiError } from "../api/client";
import { graphql } from "../generated";
import type { RunDetailFragment, RunSideFragment } from "../generated/graphql";
import { Named } from "../operations/Named";
import { None, Unavailable, Unknown, Withheld } from "../ui/Absent";
import { counted, utc } from "../ui/format";

graphql(`
  fragment RunSide on RunDataset {
    dataset {
      ...LinkedName
      capabilities
    }
    rowCount
    byteCount
  }
`);

graphql(`
  fragment RunDetail on Run {
    ...Run
    job {
      ...LinkedName
    }
    errorMessage
    hasErrorMessage
    parent {
      job {
        ...LinkedName
      }
    }
    inputs {
      ...RunSide
    }
    outputs {
      ...RunSide
    }
    nominalStartTime
    nominalEndTime
    tags
  }
`);

const HIDDEN_ERROR = "The error is shown to those who can read all that the job touches.";
const BYTE_UNITS = ["B", "kB", "MB", "GB", "TB", "PB"];

/** All that is known of one run. */
export function RunFacts({ run, errors }: { run: RunDetailFragment; errors: ApiError[] }) {
  const { errorMessage, hasErrorMessage, parent, nominalStartTime, nominalEndTime, tags } = run;
  return (
    <dl className="facts run-facts">
      {(hasErrorMessage || run.state === "FAILED") && (
        <>
          <dt>Error</dt>
          <dd>
            {errorMessage ? (
              <pre>{errorMessage}</pre>
            ) : hasErrorMessage ? (
              <UnreadError errors={errors} />
            ) : (
              <Unknown>The run did not say why it failed.</Unknown>
            )}
          </dd>
        </>
      )}
      {run.endedAt && (
        <>
          <dt>Ended</dt>
          <dd>{utc(run.endedAt)}</dd>
        </>
      )}
      <dt>Inputs</dt>
      <dd>
        <Side datasets={run.inputs} />
      </dd>
      <dt>Outputs</dt>
      <dd>
        <Side datasets={run.outputs} />
      </dd>
      {parent?.job && (
        <>
          <dt>Started by</dt>
          <dd>
            <Named entity={parent.job} tab="runs" />
          </dd>
        </>
      )}
      {nominalStartTime && (
        <>
          <dt>Scheduled for</dt>
          <dd>
            {utc(nominalStartTime)}
            {nominalEndTime && ` to ${utc(nominalEndTime)}`}
          </dd>
        </>
      )}
      {!!tags?.length && (
        <>
          <dt>Tags</dt>
          <dd>{tags.join(", ")}</dd>
        </>
      )}
      <dt>Run id</dt>
      <dd className="mono">{run.runId}</dd>
    </dl>
  );
}

/** Stands for an error message that a run has, and that the query did not get. */
export function UnreadError({ errors, isBrief }: { errors: ApiError[]; isBrief?: boolean }) {
  if (errors.some(({ code, path }) => path.at(-1) === "errorMessage" && code !== "FORBIDDEN"))
    return <Unavailable />;
  return isBrief ? <Withheld title={HIDDEN_ERROR} /> : <Withheld>{HIDDEN_ERROR}</Withheld>;
}

function Side({ datasets }: { datasets: RunSideFragment[] | null }) {
  if (!datasets) return <Unavailable />;
  if (!datasets.length) return <None>None to show</None>;
  return datasets.map((each) => (
    <div key={each.dataset.urn}>
      <Named entity={each.dataset} /> <span className="muted">· Rows:</span> <Counts {...each} />
    </div>
  ));
}

function Counts({ dataset, rowCount, byteCount }: RunSideFragment) {
  if (!dataset.capabilities?.includes("EDIT_METADATA"))
    return <Withheld title="Counts are shown to owners and stewards." />;
  return (
    <>
      {rowCount?.toLocaleString("en") ?? (
        <Unknown title="The run gave no count, or you do not read all of the rows." />
      )}
      {byteCount !== null && ` (${size(byteCount)})`}
    </>
  );
}

function size(bytes: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), BYTE_UNITS.length - 1);
  if (!power) return counted(bytes, "byte");
  return `${(bytes / 1000 ** power).toFixed(1)} ${BYTE_UNITS[power]}`;
}
