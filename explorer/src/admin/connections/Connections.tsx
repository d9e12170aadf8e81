import { ArrowLeft, Database, Lock, Plus } from "lucide-react";
import { Link, useSearchParams } from "react-router";

import type { Viewer } from "../../auth/viewer";
import { Empty, ErrorNotice } from "../../ui/Notice";
import { Panel } from "../../ui/Panel";
import { Table } from "../../ui/Table";
import type { Settings } from "../settings/texts";
import { SyncState } from "../Sync";
import { ConnectionSteps } from "./ConnectionSteps";
import { NewConnection } from "./NewConnection";
import {
  type Connection,
  connectionPath,
  type Connector,
  nextStep,
  type Sync,
  syncsOf,
  useConnections,
  useConnectors,
} from "./setup";

const NEXT = { engine: "Next: serve it", access: "Next: say who sees it" };

const ADD = (
  <Link to="/admin?add=" className="button primary">
    <Plus size={14} aria-hidden />
    Add a connection
  </Link>
);
const BACK = (
  <Link to="/admin" className="row">
    <ArrowLeft size={14} aria-hidden />
    All connections
  </Link>
);

/** The list, or else what the URL's `add` or `connection` names. */
export function Connections({ viewer }: { viewer: Viewer }) {
  const [params] = useSearchParams();
  const [adding, chosen] = [params.get("add"), params.get("connection")];
  const connectors = useConnectors();
  const query = useConnections();
  const refusal = query.errors.find(({ code }) => code === "FORBIDDEN");
  if (refusal) {
    return (
      <Empty icon={Lock} title="Connections are managed in another workspace">
        {refusal.message}
      </Empty>
    );
  }
  const known = connectors.data?.connectionProviders ?? undefined;
  if (adding !== null) {
    return (
      <div className="stack">
        <div className="toolbar">{BACK}</div>
        <Panel query={connectors} what="connectors" select={() => known} bare>
          {(all) => <NewConnection connectors={all} kind={adding} />}
        </Panel>
      </div>
    );
  }
  function show(connections: Connection[]) {
    const syncs = query.data?.syncs ?? [];
    if (chosen === null) return <List connections={connections} connectors={known} syncs={syncs} />;
    const connection = connections.find(({ name }) => name === chosen);
    if (!connection) return <Empty title={`There is no connection called ${chosen}`} />;
    return (
      <ConnectionSteps
        key={chosen}
        connection={connection}
        connector={known?.find(({ kind }) => kind === connection.kind)}
        hosts={connections.filter(({ engine }) => engine?.isFederated)}
        syncs={syncsOf(connection, syncs)}
        viewer={viewer}
      />
    );
  }
  const isEmpty = query.data?.connectionProfiles?.length === 0;
  return (
    <Panel
      query={{ ...query, loading: query.loading || (!known && connectors.loading) }}
      what="connections"
      refreshesPage
      select={(data) => (known || !connectors.loading ? data.connectionProfiles : undefined)}
      toolbar={chosen === null ? !isEmpty && ADD : BACK}
    >
      {(connections) => (
        <>
          {!query.errors.length && (
            <ErrorNotice error={connectors.errors[0]} onRetry={connectors.refresh} />
          )}
          {show(connections)}
        </>
      )}
    </Panel>
  );
}

interface ListProps {
  connections: Connection[];
  connectors: Connector[] | undefined;
  syncs: Sync[];
}

function List({ connections, connectors, syncs }: ListProps) {
  if (!connections.length) {
    return (
      <Empty icon={Database} title="Nothing is connected yet">
        <div className="stack">
          <p>Connect a database, a lake’s catalog or a Trino, and its tables come into the tree.</p>
          <div>{ADD}</div>
        </div>
      </Empty>
    );
  }
  return (
    <Table headings={["Connection", "Address", "Set-up", "Last sync"]}>
      {connections.map((connection) => {
        const { name, kind, origin } = connection;
        const next = nextStep(connection);
        const own = syncsOf(connection, syncs);
        const worst = own.find(({ state }) => state !== "SUCCEEDED") ?? own[0];
        return (
          <tr key={name}>
            <th scope="row">
              <Link to={connectionPath(name)}>{name}</Link>
              <div className="muted small aside">
                {connectors?.find((each) => each.kind === kind)?.title ?? kind}
              </div>
            </th>
            <td className="muted">
              {origin === "CONFIG_FILE" ? "In the config file" : addressOf(connection)}
            </td>
            <td>
              {next ? (
                <Link to={connectionPath(name)} className="badge warning">
                  {NEXT[next]}
                </Link>
              ) : (
                "Complete"
              )}
            </td>
            <td>{worst && <SyncState sync={worst} />}</td>
          </tr>
        );
      })}
    </Table>
  );
}

function addressOf({ settings }: Connection): string {
  const { host, port, url, path, region, database, warehouse } = settings as Settings;
  const server = host ? [host, port].filter(Boolean).join(":") : (url ?? path ?? region);
  return [server, database ?? warehouse].filter(Boolean).join(" · ");
}
