import { Import, Trash2 } from "lucide-react";
import { Link } from "react-router";

import { useAction } from "../api/useAction";
import { useGraph } from "../api/useGraph";
import { graphql } from "../generated";
import type { AdminSourcesQuery, SyncedFragment } from "../generated/graphql";
import { counted } from "../ui/format";
import { Empty } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { Table } from "../ui/Table";
import { announce } from "../ui/Toast";
import { Confirm } from "./Confirm";
import { AcceptRemovals, SyncNow, SyncState } from "./Sync";

const SOURCES = graphql(`
  query AdminSources {
    sources {
      name
      kind
      origin
      settings
      staleness
      health {
        ...Synced
        problems
        unresolved
      }
    }
    syncs {
      ...Synced
    }
  }
`);
const REMOVE = graphql(`
  mutation RemoveSource($name: String!) {
    removeSource(input: { name: $name }) {
      __typename
    }
  }
`);

type Source = NonNullable<AdminSourcesQuery["sources"]>[number];

const ORIGINS = {
  CONFIG_FILE: "from the config file",
  API: "saved over the API",
  INGEST: "loaded once",
};
const ACTIONS = { text: "Actions", look: "hidden" } as const;

export function Sources() {
  const query = useGraph(SOURCES, {}, { isLive: true });
  const nothing = query.data?.syncs?.length === 0 ? "There is nothing to sync yet." : undefined;
  return (
    <Panel
      query={query}
      what="sources"
      select={({ sources, syncs }) => sources && syncs && { sources, syncs }}
      toolbar={<SyncNow disabledReason={nothing} />}
    >
      {({ sources, syncs }) => (
        <>
          {sources.length ? (
            <Table
              aria-label="Sources"
              className="syncs"
              headings={["Source", "Last sync", "Details", ACTIONS]}
            >
              {sources.map((source) => (
                <SourceRow key={source.name} source={source} />
              ))}
            </Table>
          ) : (
            <NoSources />
          )}
          <Snapshots syncs={syncs.filter((each) => each.subject !== "SOURCE")} />
        </>
      )}
    </Panel>
  );
}

function SourceRow({ source }: { source: Source }) {
  const { name, origin, health } = source;
  const remove = useAction(REMOVE);
  const settings = JSON.stringify(source.settings, null, 2);
  async function removeIt() {
    if (await remove.run({ name })) announce(`Removed the source ${name}.`);
  }
  return (
    <tr>
      <th scope="row">
        {name}
        <div className="muted small aside">
          {source.kind}, {ORIGINS[origin]}
        </div>
      </th>
      <td>
        <SyncState sync={health} isStale={source.staleness !== null} />
      </td>
      <td>
        <Remarks title={counted(health.problems.length, "problem")} lines={health.problems} open />
        <Remarks
          title={`${counted(health.unresolved.length, "item")} left out`}
          lines={health.unresolved}
        />
        {health.state === "FAILED" && !health.problems.length && <CauseInLog />}
        {settings !== "{}" && (
          <details>
            <summary className="muted">Settings</summary>
            <pre tabIndex={0}>{settings}</pre>
          </details>
        )}
      </td>
      <td>
        <div className="wrap actions">
          <AcceptRemovals sync={health} />
          <SyncNow
            name={name}
            disabledReason={
              origin === "INGEST" ? "It is not synced. Run lakegraph ingest again." : undefined
            }
          />
          <Confirm
            button={{
              variant: "quiet",
              icon: Trash2,
              label: `Remove ${name}`,
              disabledReason: origin === "CONFIG_FILE" ? "Take it out of the config file." : null,
            }}
            question={`Remove the source ${name}?`}
            answer="Remove the source"
            action={remove}
            onConfirm={removeIt}
          >
            <p>
              All that it gave goes with it: lineage and its history, jobs, runs, usage, annotations
              and test results. People’s edits are kept. This cannot be undone.
            </p>
          </Confirm>
        </div>
      </td>
    </tr>
  );
}

function Remarks({ title, lines, open }: { title: string; lines: string[]; open?: boolean }) {
  if (!lines.length) return null;
  return (
    <details open={open}>
      <summary>{title}</summary>
      <ul className="remarks" tabIndex={0} aria-label={title}>
        {lines.map((line, at) => (
          <li key={at}>{line}</li>
        ))}
      </ul>
    </details>
  );
}

function CauseInLog() {
  return <p className="muted">The server’s log has the cause. Earlier data stays.</p>;
}

function Snapshots({ syncs }: { syncs: SyncedFragment[] }) {
  if (!syncs.length) return null;
  return (
    <section className="stack tight">
      <h2>Engines and catalogs</h2>
      <p className="muted">Their syncs read the tables and columns that search and lineage use.</p>
      <Table
        aria-label="Engines and catalogs"
        className="syncs"
        headings={["Name", "Last sync", "Details", ACTIONS]}
      >
        {syncs.map((sync) => (
          <tr key={`${sync.subject} ${sync.name}`}>
            <th scope="row">
              {sync.name}
              <div className="muted small aside">{sync.subject.toLowerCase()}</div>
            </th>
            <td>
              <SyncState sync={sync} />
            </td>
            <td>{sync.state === "FAILED" && <CauseInLog />}</td>
            <td>
              <div className="wrap actions">
                <AcceptRemovals sync={sync} />
                <SyncNow name={sync.name} />
              </div>
            </td>
          </tr>
        ))}
      </Table>
    </section>
  );
}

function NoSources() {
  return (
    <Empty icon={Import} title="No source has been added">
      <div className="stack tight">
        <p>
          A source loads lineage from dbt, SQL scripts, Kafka or another tool. To load one once:
        </p>
        <pre>lakegraph ingest dbt shop/target --name shop</pre>
        <p>
          To sync it on a schedule, add a <code>[sources.NAME]</code> section to the config file.
          Airflow and Spark send their own events, with a{" "}
          <Link to="/admin?tab=keys">machine’s key</Link>.
        </p>
      </div>
    </Empty>
  );
}
