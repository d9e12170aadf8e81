import { Link } from "react-router";

import { answer } from "../../api/useTask";
import { Button } from "../../ui/Button";
import { ActionError } from "../../ui/Notice";
import { useDraft } from "../../ui/useDraft";
import { Bindings } from "./Bindings";
import { type CatalogDraft, CatalogForm } from "./CatalogForm";
import type { SetupProps } from "./ConnectionSteps";
import { CREATE_ENGINE } from "./mutations";
import { isUsed, useSetupSteps } from "./setup";

/** The step in which a connection's catalogs get an engine: its own, or a Trino. */
export function Serving({ connection, connector, hosts, viewer }: SetupProps) {
  const { name, engine, catalogs } = connection;
  const steps = useSetupSteps();
  const [draft, setDraft] = useDraft<CatalogDraft>(`catalog of ${name}`);
  const isInFile = connection.origin === "CONFIG_FILE";
  const isTrino = connector?.role === "FEDERATED";
  const formats = connector?.tableFormats ?? [];
  const engines = hosts.flatMap((host) =>
    host.engine && connector?.bindableInto.includes(host.kind) ? host.engine.name : [],
  );
  const isHosting = (host: string) =>
    catalogs.filter(({ bindings }) => bindings.some(({ engine }) => engine.name === host)).length >=
    Math.max(1, formats.length);
  const free = engines.filter((host) => !isHosting(host));
  const isServed = catalogs.some(({ bindings }) => bindings.length);
  const mayBeEngine = connector && !engine && !isInFile && connector.role !== "REACHABILITY";
  const mayAdd = !isInFile && engine && (isTrino || formats.length > catalogs.length);
  const guests = engine?.bindings.map(({ registration }) => registration.name) ?? [];
  const makeEngine = () => answer(CREATE_ENGINE, { input: { name, connection: name } });

  function guidance() {
    if (isServed) return isInFile || catalogs.some(isUsed) ? null : "No workspace uses it yet.";
    if (isInFile) return "It is an engine, and serves its own catalogs.";
    if (isTrino && !engine) return "As an engine, it serves its catalogs and others that you bind.";
    if (isTrino && guests.length) return `It serves ${guests.join(", ")}.`;
    if (isTrino) return "It serves only the catalogs that you add or bind to it.";
    if (engine) return "Add a catalog for each table format that you use.";
    if (connector?.role === "REACHABILITY") return "Only a Trino can read its tables.";
    return "An engine decides who sees its tables, and reads them. It can be its own engine.";
  }
  return (
    <>
      {guidance() && <p className="muted">{guidance()}</p>}
      {isServed && <Bindings connection={connection} workspace={viewer.workspace} />}
      {draft && connector ? (
        <CatalogForm
          connection={connection}
          connector={connector}
          engines={free}
          draft={draft}
          onChange={setDraft}
        />
      ) : (
        <div className="wrap">
          {mayBeEngine && (
            <Button
              variant={isServed ? "plain" : "primary"}
              disabled={steps.running}
              onClick={() => void steps.run(makeEngine)}
            >
              {isTrino ? "Make it an engine" : "Serve it directly"}
            </Button>
          )}
          {mayAdd && (
            <Button variant={isServed ? "plain" : "primary"} onClick={() => setDraft({})}>
              Add a catalog
            </Button>
          )}
          {free.length > 0 && (!isInFile || catalogs.length > 0) && (
            <Button onClick={() => setDraft({ engine: free[0] ?? "" })}>
              Serve it through Trino
            </Button>
          )}
          {!engines.length && !isServed && !isInFile && connector?.bindableInto.length ? (
            <Link to="/admin?add=trino">Connect a Trino to serve it</Link>
          ) : null}
        </div>
      )}
      <ActionError error={steps.error} />
    </>
  );
}
