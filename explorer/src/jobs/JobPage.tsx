import { lazy } from "react";

import { errorAt } from "../api/client";
import { narrow } from "../api/narrow";
import { useGraph } from "../api/useGraph";
import { About } from "../entity/About";
import { EntityHeader } from "../entity/EntityHeader";
import { graphql } from "../generated";
import { Changes } from "../table/Changes";
import { Withheld, withoutRefusals } from "../ui/Absent";
import { EntityLink } from "../ui/EntityLink";
import { Panel } from "../ui/Panel";
import { Tabs } from "../ui/Tabs";
import { Neighbours } from "./Neighbours";
import { PipelineFacts } from "./PipelineFacts";
import { Runs } from "./Runs";

const LineagePanel = lazy(() => import("../lineage/LineagePanel"));

const JOB = graphql(`
  query Job($urn: String!) {
    entity(ref: { urn: $urn }) {
      __typename
      ... on DataJob {
        flow {
          urn
          name
        }
        platform
        schedule
        codeLocation {
          ...CodeLocation
        }
        runs(first: 1) {
          nodes {
            ...Run
          }
        }
        sql
      }
    }
  }
`);

export default function JobPage({ urn }: { urn: string }) {
  return (
    <>
      <EntityHeader urn={urn} />
      <Tabs
        label="Job"
        tabs={[
          { id: "overview", label: "Overview", content: <Overview urn={urn} /> },
          { id: "runs", label: "Runs", content: <Runs urn={urn} /> },
          { id: "lineage", label: "Lineage", content: <LineagePanel urn={urn} /> },
          { id: "changes", label: "Changes", content: <Changes urn={urn} /> },
        ]}
      />
    </>
  );
}

function Overview({ urn }: { urn: string }) {
  const query = useGraph(JOB, { urn }, { isLive: true });
  // SQL that names what the caller may not see is withheld. That is no fault, and is said in place.
  const sqlError = errorAt(query.errors, "sql");
  const withheld = sqlError?.code === "FORBIDDEN" ? sqlError : undefined;
  return (
    <Panel
      query={withoutRefusals(query, "sql")}
      what="the job"
      bare
      select={({ entity }) => narrow(entity, "DataJob")}
    >
      {(job) => (
        <About
          urn={urn}
          status={query}
          facts={
            <>
              <dt>Part of flow</dt>
              <dd>
                {job.flow ? (
                  <EntityLink urn={job.flow.urn}>{job.flow.name}</EntityLink>
                ) : (
                  <span className="muted">None</span>
                )}
              </dd>
              <PipelineFacts {...job} />
            </>
          }
        >
          <Neighbours urn={urn} titles={{ upstream: "Inputs", downstream: "Outputs" }} />
          {(job.sql || withheld) && (
            <section className="stack tight">
              <h2>SQL</h2>
              {withheld ? (
                <p>
                  <Withheld>{withheld.message}</Withheld>
                </p>
              ) : (
                <pre>{job.sql}</pre>
              )}
            </section>
          )}
        </About>
      )}
    </Panel>
  );
}
