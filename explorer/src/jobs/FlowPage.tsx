import "./jobs.css";

import { narrow } from "../api/narrow";
import { usePages } from "../api/usePages";
import { About } from "../entity/About";
import { EntityHeader } from "../entity/EntityHeader";
import { Host } from "../entity/Host";
import { graphql } from "../generated";
import type { SomeDatasetsFragment } from "../generated/graphql";
import { Changes } from "../table/Changes";
import { EntityLink } from "../ui/EntityLink";
import { More } from "../ui/More";
import { Panel } from "../ui/Panel";
import { Table } from "../ui/Table";
import { Tabs } from "../ui/Tabs";
import { PipelineFacts } from "./PipelineFacts";
import { LastRun, Runs } from "./Runs";

graphql(`
  fragment SomeDatasets on DatasetConnection {
    nodes {
      urn
      qualifiedName
      ...Hosted
    }
  }
`);

const FLOW = graphql(`
  query Flow($urn: String!, $after: String) {
    entity(ref: { urn: $urn }) {
      __typename
      ... on DataFlow {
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
        jobs(first: 50, after: $after) {
          totalCount
          pageInfo {
            hasNextPage
            endCursor
          }
          nodes {
            urn
            name
            upstreamCount
            downstreamCount
            inputs(first: 3) {
              ...SomeDatasets
            }
            outputs(first: 3) {
              ...SomeDatasets
            }
            runs(first: 1) {
              nodes {
                ...Run
              }
            }
          }
        }
      }
    }
  }
`);

export default function FlowPage({ urn }: { urn: string }) {
  return (
    <>
      <EntityHeader urn={urn} />
      <Tabs
        label="Flow"
        tabs={[
          { id: "overview", label: "Overview", content: <Overview urn={urn} /> },
          { id: "runs", label: "Runs", content: <Runs urn={urn} /> },
          { id: "changes", label: "Changes", content: <Changes urn={urn} /> },
        ]}
      />
    </>
  );
}

function Overview({ urn }: { urn: string }) {
  const query = usePages(FLOW, { urn }, ({ entity }) => narrow(entity, "DataFlow")?.jobs, {
    isLive: true,
  });
  return (
    <Panel query={query} what="the flow" bare select={({ entity }) => narrow(entity, "DataFlow")}>
      {({ jobs, ...flow }) => (
        <About urn={urn} status={query} facts={<PipelineFacts {...flow} />}>
          {jobs && (
            <section className="stack tight">
              <h2>
                Jobs <span className="count">{jobs.totalCount}</span>
              </h2>
              {jobs.nodes.length > 0 && (
                <Table aria-label="Jobs" headings={["Job", "Inputs", "Outputs", "Last run"]}>
                  {query.nodes.map((job) => (
                    <tr key={job.urn}>
                      <td>
                        <EntityLink urn={job.urn}>{job.name}</EntityLink>
                      </td>
                      <td>
                        <Datasets job={job.urn} page={job.inputs} count={job.upstreamCount} />
                      </td>
                      <td>
                        <Datasets job={job.urn} page={job.outputs} count={job.downstreamCount} />
                      </td>
                      <td>
                        <LastRun runs={job.runs} />
                      </td>
                    </tr>
                  ))}
                </Table>
              )}
              <More pages={query} />
              <p className="muted small">Only the jobs that you may see are listed.</p>
            </section>
          )}
        </About>
      )}
    </Panel>
  );
}

interface DatasetsProps {
  job: string;
  page: SomeDatasetsFragment | null;
  /** How many there are, restricted ones included. The job's own page lists them all. */
  count: number | null;
}

function Datasets({ job, page, count }: DatasetsProps) {
  if (!page || count === null) return <span className="muted">Unavailable</span>;
  if (!count) return <span className="muted">None</span>;
  const others = count - page.nodes.length;
  return (
    <>
      {page.nodes.map((dataset) => (
        <div key={dataset.urn} className="flow-dataset">
          <EntityLink urn={dataset.urn}>{dataset.qualifiedName}</EntityLink>
          <Host of={dataset} />
        </div>
      ))}
      {others > 0 && (
        <EntityLink urn={job}>
          {page.nodes.length ? `and ${others.toLocaleString("en")} more` : `${others} restricted`}
        </EntityLink>
      )}
    </>
  );
}
