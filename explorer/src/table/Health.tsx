import "./table.css";

import { Link } from "react-router";

import { errorAt } from "../api/client";
import { useGraph } from "../api/useGraph";
import { graphql } from "../generated";
import type {
  HealthDetailFragment,
  HealthSummaryFragment,
  MonitorGap,
  MonitorStatus,
} from "../generated/graphql";
import { IncidentTable } from "../operations/incidents";
import { HIDDEN_WRITE, LoadRows, Written } from "../operations/Writes";
import { Failed, None, Unknown, Withheld } from "../ui/Absent";
import { EntityLink } from "../ui/EntityLink";
import { utc } from "../ui/format";
import { Panel } from "../ui/Panel";
import { Ago } from "../ui/Time";
import { MonitorSettings } from "./MonitorSettings";

graphql(`
  fragment HealthSummary on DatasetHealth {
    status
    settings {
      isOn
    }
  }
`);

graphql(`
  fragment HealthDetail on DatasetHealth {
    ...HealthSummary
    checkedAt
    freshness {
      status
      unknownBecause
      dueAt
      lastWrite {
        ...JudgedWrite
      }
    }
    volume {
      status
      unknownBecause
      lastWrite {
        ...JudgedLoad
      }
    }
    settings {
      ...Monitoring
    }
    incidents {
      ...IncidentRow
    }
    hasUpstreamTrouble
    upstreamIncidents {
      ...IncidentRow
    }
  }
`);

const HEALTH = graphql(`
  query DatasetHealth($urn: String!) {
    entity(ref: { urn: $urn }) {
      ... on Dataset {
        health {
          ...HealthDetail
        }
      }
    }
  }
`);

const SUMMARY = graphql(`
  query DatasetHealthSummary($urn: String!) {
    entity(ref: { urn: $urn }) {
      ... on Dataset {
        health {
          ...HealthSummary
        }
      }
    }
  }
`);

const GAPS: Record<MonitorGap, string> = {
  OFF: "It is not monitored.",
  NOT_CHECKED: "Its first check is still to come.",
  TOO_LITTLE_HISTORY: "Too few loads are known to learn what is usual.",
  NO_ROW_COUNTS: "Neither a run nor a commit says how many rows the latest load wrote.",
  AWAITING_SYNC: "It is judged after the next sync of the source that reports its writes.",
  LOG_DENIED: "The engine does not let the gateway read the table's commits.",
  LOG_UNAVAILABLE: "The engine failed to give the table's commits. It is asked again soon.",
  GONE: "It was dropped, or no engine serves it.",
};

/** A dataset's monitors, its incidents and those upstream, and its monitors' settings. */
export function Health({ urn }: { urn: string }) {
  const query = useGraph(HEALTH, { urn }, { isLive: true });
  const entity = query.data?.entity;
  const health = entity && "health" in entity ? entity.health : null;
  const toolbar = health && (
    <>
      <HealthBadge {...health} />
      {health.checkedAt && health.settings.isOn && (
        <span className="muted">
          Checked <Ago at={health.checkedAt} />
        </span>
      )}
    </>
  );
  return (
    <Panel query={query} what="its health" select={() => health} toolbar={toolbar}>
      {(shown) => (
        <div className="stack">
          <Monitors {...shown} />
          <Incidents urn={urn} {...shown} />
          <MonitorSettings urn={urn} settings={shown.settings} />
        </div>
      )}
    </Panel>
  );
}

/** A `dt` and a `dd` for an overview. */
export function HealthFact({ urn }: { urn: string }) {
  const { data, errors } = useGraph(SUMMARY, { urn }, { isLive: true });
  const health = data?.entity && "health" in data.entity ? data.entity.health : null;
  return (
    <>
      <dt>Health</dt>
      <dd>
        {errors.length ? (
          <Failed error={errorAt(errors, "health")} />
        ) : health ? (
          <EntityLink urn={urn} view={{ tab: "health" }}>
            <HealthBadge {...health} />
          </EntityLink>
        ) : (
          <None>…</None>
        )}
      </dd>
    </>
  );
}

function HealthBadge({ status, settings }: HealthSummaryFragment) {
  if (status === "HEALTHY") return <span className="badge success">Healthy</span>;
  if (status === "UNHEALTHY") return <span className="badge danger">Unhealthy</span>;
  if (status === "UPSTREAM_TROUBLE") return <span className="badge warning">Trouble upstream</span>;
  return settings.isOn ? <Unknown /> : <None>Not monitored</None>;
}

function Monitors({ freshness, volume }: HealthDetailFragment) {
  // A monitor that has a result has a write too, so one that is missing then is withheld.
  const lastWrite = ({ status, lastWrite: write }: typeof freshness | typeof volume) =>
    (write || status !== "UNKNOWN") && (
      <>
        <dt>Last written</dt>
        <dd>{write ? <Written write={write} /> : <Withheld>{HIDDEN_WRITE}</Withheld>}</dd>
      </>
    );
  return (
    <div className="side-by-side">
      <section className="card stack tight" aria-label="Freshness">
        <Verdict name="Freshness" good="On time" bad="Late" {...freshness} />
        <dl className="facts">
          {lastWrite(freshness)}
          {freshness.status !== "UNKNOWN" && (
            <>
              <dt>{freshness.status === "OK" ? "Due by" : "Was due"}</dt>
              <dd>
                {freshness.dueAt ? (
                  <>
                    {utc(freshness.dueAt)} (<Ago at={freshness.dueAt} />)
                  </>
                ) : (
                  <Withheld>It follows from a commit that you may not read.</Withheld>
                )}
              </dd>
            </>
          )}
        </dl>
      </section>
      <section className="card stack tight" aria-label="Volume">
        <Verdict name="Volume" good="Usual" bad="Unusual" {...volume} />
        <dl className="facts">
          {lastWrite(volume)}
          {volume.lastWrite && volume.status !== "UNKNOWN" && (
            <LoadRows volume={volume.lastWrite.volume} />
          )}
        </dl>
      </section>
    </div>
  );
}

interface VerdictProps {
  name: string;
  good: string;
  bad: string;
  status: MonitorStatus;
  unknownBecause: MonitorGap | null;
}

function Verdict({ name, good, bad, status, unknownBecause }: VerdictProps) {
  return (
    <>
      <div className="row">
        <h2>{name}</h2>
        {status === "OK" && <span className="badge success">{good}</span>}
        {status === "FAILING" && <span className="badge danger">{bad}</span>}
        {status === "UNKNOWN" && <Unknown />}
      </div>
      {unknownBecause && <p className="muted">{GAPS[unknownBecause]}</p>}
    </>
  );
}

function Incidents({
  urn,
  incidents,
  upstreamIncidents,
  hasUpstreamTrouble,
}: HealthDetailFragment & { urn: string }) {
  const others = upstreamIncidents.filter(({ id }) => !incidents.some((own) => own.id === id));
  const closed = new URLSearchParams({ tab: "incidents", state: "closed", about: urn });
  return (
    <>
      <section className="stack tight">
        <div className="row">
          <h2>Incidents</h2>
          <Link className="push" to={`/operations?${closed}`}>
            Closed incidents
          </Link>
        </div>
        {incidents.length ? (
          <IncidentTable label="Incidents" rows={incidents} />
        ) : (
          <None>None is open.</None>
        )}
      </section>
      {(others.length > 0 || (hasUpstreamTrouble && !upstreamIncidents.length)) && (
        <section className="stack tight">
          <h2>Incidents upstream</h2>
          {others.length ? (
            <IncidentTable label="Incidents upstream" rows={others} />
          ) : (
            <p>
              <Withheld>An incident is open upstream, among what you may not see.</Withheld>
            </p>
          )}
        </section>
      )}
    </>
  );
}
