import { useGraph } from "../../api/useGraph";
import { graphql } from "../../generated";
import { EntityLink } from "../../ui/EntityLink";
import { counted } from "../../ui/format";
import { Panel } from "../../ui/Panel";
import { AcceptRemovals, SyncNow, SyncState } from "../Sync";
import { type Connection, type Registration, type Sync, targetOf } from "./setup";

const CATALOG = graphql(`
  query CatalogInTree($name: String!) {
    catalog(name: $name) {
      urn
      schemas(first: 1) {
        totalCount
      }
    }
  }
`);

interface Props {
  connection: Connection;
  syncs: Sync[];
  workspace: string;
}

/** The last step: what the admin now sees of the connection, and whether search has it yet. */
export function InTree({ connection, syncs, workspace }: Props) {
  return (
    <>
      {connection.catalogs.map(
        (catalog) =>
          catalog.bindings.length > 0 && (
            <Seen
              key={catalog.name}
              catalog={catalog}
              isUsed={connection.origin === "CONFIG_FILE" || !!targetOf(catalog, workspace)}
            />
          ),
      )}
      {syncs.length > 0 && (
        <p className="muted">Search and lineage have what the last sync read.</p>
      )}
      {syncs.map((sync) => (
        <div key={`${sync.subject} ${sync.name}`} className="wrap">
          <SyncNow name={sync.name} />
          <AcceptRemovals sync={sync} />
          {syncs.length > 1 && sync.name}
          <SyncState sync={sync} />
        </div>
      ))}
    </>
  );
}

function Seen({ catalog: { name }, isUsed }: { catalog: Registration; isUsed: boolean }) {
  const query = useGraph(CATALOG, { name });
  const absence = isUsed
    ? `${name} is not in your own tree, since no grant or rule shows it to you.`
    : `This workspace does not use ${name}. Choose an engine for it above.`;
  return (
    <Panel query={query} what={name} select={(data) => data} bare>
      {({ catalog }) =>
        catalog ? (
          <div className="wrap">
            <EntityLink urn={catalog.urn} className="button primary">
              Open {name}
            </EntityLink>
            {typeof catalog.schemas?.totalCount === "number" &&
              `You see ${counted(catalog.schemas.totalCount, "schema")}.`}
          </div>
        ) : (
          !query.errors.length && <p>{absence}</p>
        )
      }
    </Panel>
  );
}
