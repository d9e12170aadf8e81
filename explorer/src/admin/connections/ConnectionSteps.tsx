import type { Viewer } from "../../auth/viewer";
import { DeleteConnection } from "./DeleteConnection";
import { Grants } from "./Grants";
import { InTree } from "./InTree";
import { SavedSettings } from "./SavedSettings";
import { Serving } from "./Serving";
import { type Connection, type Connector, nextStep, type Sync } from "./setup";
import { Step } from "./Step";

export interface SetupProps {
  connection: Connection;
  connector: Connector | undefined;
  /** The connections that are federated engines. */
  hosts: Connection[];
  syncs: Sync[];
  viewer: Viewer;
}

/** One connection's way into the tree. It is read from what is saved, so it can be left and resumed. */
export function ConnectionSteps(props: SetupProps) {
  const { connection, connector, syncs, viewer } = props;
  const next = nextStep(connection);
  const isInFile = connection.origin === "CONFIG_FILE";
  const served = connection.catalogs.filter(({ bindings }) => bindings.length);
  return (
    <div className="stack flow">
      <div className="wrap">
        <h2>{connection.name}</h2>
        <span className="badge">{connector?.title ?? connection.kind}</span>
        <span className="push">
          <DeleteConnection connection={connection} />
        </span>
      </div>
      <ol className="steps">
        <Step number={1} state="done">
          <SavedSettings connection={connection} connector={connector} />
        </Step>
        <Step number={2} state={next === "engine" ? "current" : "done"}>
          <Serving {...props} />
        </Step>
        <Step number={3} state={next === "engine" ? "later" : next ? "current" : "done"}>
          {served.map((catalog) => (
            <Grants key={catalog.name} catalog={catalog} isFixed={isInFile} viewer={viewer} />
          ))}
          {!served.length && (
            <p className="muted">
              {connection.engine?.isFederated
                ? "Its own access rules decide, for each person."
                : "Its grants are in the config file."}
            </p>
          )}
        </Step>
        <Step number={4} state={next ? "later" : "done"}>
          <InTree connection={connection} syncs={syncs} workspace={viewer.workspace} />
        </Step>
      </ol>
    </div>
  );
}
