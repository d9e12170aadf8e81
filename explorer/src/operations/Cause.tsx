import type { ApiError } from "../api/client";
import type { IncidentDetailFragment } from "../generated/graphql";
import { RunFacts } from "../jobs/RunFacts";
import { Unknown, Withheld } from "../ui/Absent";
import { HIDDEN_CAUSE, tabOfCause } from "./incidents";
import { Named } from "./Named";
import { HIDDEN_WRITE, LoadRows, Written } from "./Writes";

/** Where an incident began, with the run or the load that shows it. */
export function Cause({
  cause,
  kind,
  run,
  write,
  errors,
}: IncidentDetailFragment & { errors: ApiError[] }) {
  if (!cause)
    return (
      <p>
        <Withheld>{HIDDEN_CAUSE}</Withheld>
      </p>
    );
  const name = <Named entity={cause} tab={tabOfCause(cause)} />;
  switch (kind) {
    case "JOB_FAILED":
      return (
        <>
          <p>A run of {name} failed or was aborted.</p>
          {run ? (
            <RunFacts run={run} errors={errors} />
          ) : (
            <p>
              <Unknown>The run is no longer kept.</Unknown>
            </p>
          )}
        </>
      );
    case "UNUSUAL_VOLUME":
      return (
        <>
          <p>A load of {name} had an unusual number of rows.</p>
          <dl className="facts">
            <dt>Written</dt>
            <dd>{write ? <Written write={write} /> : <Withheld>{HIDDEN_WRITE}</Withheld>}</dd>
            {write && <LoadRows volume={write.volume} />}
          </dl>
        </>
      );
    case "JOB_LATE":
      return <p>{name} did not complete in time.</p>;
    default:
      return <p>{name} was not written in time, and nothing upstream explains that.</p>;
  }
}
