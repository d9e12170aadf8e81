/** The landing states that have no catalog to show. */

import { Database, Lock } from "lucide-react";
import { Link } from "react-router";

import { connectionPath, nextStep, useConnections } from "../admin/connections/setup";
import { RequestAccess } from "../review/RequestAccess";
import { ExternalLink } from "../ui/ExternalLink";
import { Empty } from "../ui/Notice";
import { Panel } from "../ui/Panel";

interface Props {
  requestUrl: string | null;
}

export function NoAccess({ requestUrl }: Props) {
  return (
    <Empty icon={Lock} title="You have no access to any catalog yet">
      <div className="stack">
        <p>
          Ask for a table by its name, and its owner will decide. You can follow that under{" "}
          <Link to="/requests">My requests</Link>.
        </p>
        <div className="row centred">
          <RequestAccess variant="primary" />
          {requestUrl && <ExternalLink href={requestUrl}>How to get access here</ExternalLink>}
        </div>
      </div>
    </Empty>
  );
}

/** For an admin, who may have no catalog because there is none yet. */
export function NextSteps({ requestUrl }: Props) {
  const query = useConnections();
  // Another workspace manages the connections.
  if (query.errors.some(({ code }) => code === "FORBIDDEN")) {
    return <NoAccess requestUrl={requestUrl} />;
  }
  return (
    <Panel query={query} what="connections" select={(data) => data.connectionProfiles} bare>
      {(connections) => {
        if (!connections.length) return <FirstSteps />;
        const unfinished = connections.find(nextStep)?.name;
        return unfinished ? (
          <Empty icon={Database} title={`${unfinished} is not in the tree yet`}>
            <Link to={connectionPath(unfinished)} className="button primary">
              Finish setting it up
            </Link>
          </Empty>
        ) : (
          <>
            <NoAccess requestUrl={requestUrl} />
            <p className="muted for-admins">
              An admin, too, sees only what a grant or an engine allows.{" "}
              <Link to="/admin">Check the connections</Link>.
            </p>
          </>
        );
      }}
    </Panel>
  );
}

function FirstSteps() {
  return (
    <section className="stack tight">
      <h2>Nothing is connected yet. Here is how to begin.</h2>
      <ol className="first-steps">
        <li className="card">
          <h3>Bring in tables</h3>
          <p className="muted">
            Connect a database, a lake’s catalog or a Trino, and say who may see it.
          </p>
          <Link to="/admin?add=" className="button primary">
            Add a connection
          </Link>
        </li>
        <li className="card">
          <h3>Bring in lineage</h3>
          <p className="muted">Load dbt or SQL scripts, or have Airflow and Spark send events.</p>
          <Link to="/admin?tab=sources" className="button">
            See the sources
          </Link>
        </li>
        <li className="card">
          <h3>Hear of failures</h3>
          <p className="muted">Send failed jobs and checks to Slack, Teams or mail.</p>
          <Link to="/admin?tab=channels" className="button">
            See the channels
          </Link>
        </li>
      </ol>
    </section>
  );
}
