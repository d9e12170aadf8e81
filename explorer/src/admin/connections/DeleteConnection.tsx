import { Trash2 } from "lucide-react";
import { useNavigate } from "react-router";

import { answer } from "../../api/useTask";
import { announce } from "../../ui/Toast";
import { useDraft } from "../../ui/useDraft";
import { Confirm } from "../Confirm";
import {
  DELETE_CATALOG,
  DELETE_CONNECTION,
  DELETE_ENGINE,
  REMOVE_TARGET,
  UNBIND_CATALOG,
} from "./mutations";
import { type Connection, useSetupSteps } from "./setup";

/** Takes a connection apart in the order that the gateway allows. After a failure it can go on. */
export function DeleteConnection({ connection }: { connection: Connection }) {
  const { name, origin, engine, catalogs } = connection;
  const steps = useSetupSteps();
  const navigate = useNavigate();
  const [, setDraft] = useDraft(`connection ${name}`);
  const own = catalogs.map((catalog) => catalog.name);
  const guests = engine?.bindings.map((each) => each.registration.name) ?? [];
  const guest = guests.find((each) => !own.includes(each));
  const bindings = catalogs.flatMap(({ name, bindings }) =>
    bindings.map((binding) => ({ ...binding, catalog: name })),
  );
  const workspaces = [...new Set(bindings.flatMap((binding) => binding.workspaces))];

  async function takeApart() {
    for (const { catalog, engine, mode, workspaces } of bindings) {
      for (const workspace of workspaces)
        await answer(REMOVE_TARGET, { input: { catalog, workspace } });
      if (mode !== "NATIVE")
        await answer(UNBIND_CATALOG, { input: { catalog, engine: engine.name } });
    }
    for (const name of own) await answer(DELETE_CATALOG, { input: { name } });
    if (engine) await answer(DELETE_ENGINE, { input: { name: engine.name } });
    await answer(DELETE_CONNECTION, { input: { name } });
    setDraft(undefined);
    void navigate("/admin", { replace: true });
    announce(`Deleted the connection ${name}.`);
  }
  const refusal =
    origin === "CONFIG_FILE"
      ? "Take it out of the config file."
      : guest && `It serves ${guest}, of another connection. Unbind that first.`;
  return (
    <Confirm
      button={{ variant: "quiet", icon: Trash2, children: "Delete", disabledReason: refusal }}
      question={`Delete the connection ${name}?`}
      answer="Delete the connection"
      action={steps}
      onConfirm={() => steps.run(takeApart)}
    >
      <ul className="consequences">
        <li>Its settings, secrets and grants are deleted. No table’s data is touched.</li>
        {workspaces.length > 0 && (
          <li>
            The tree loses {own.join(", ")}, in the workspace{workspaces.length > 1 && "s"}{" "}
            {workspaces.join(", ")}.
          </li>
        )}
        {bindings
          .filter(({ mode }) => mode === "MANAGED")
          .map(({ engine, nameInEngine }) => (
            <li key={`${engine.name} ${nameInEngine}`}>
              The catalog {nameInEngine} is dropped in {engine.name}, so queries of it will fail.
            </li>
          ))}
        {own.length > 0 && (
          <li>Descriptions, tags and owners come back with a catalog of the same name.</li>
        )}
      </ul>
    </Confirm>
  );
}
