import { useGraph } from "../../api/useGraph";
import { answer } from "../../api/useTask";
import { graphql } from "../../generated";
import type { BindingDrift, BindingStatesQuery } from "../../generated/graphql";
import { reloadTree } from "../../tree/useRows";
import { Button } from "../../ui/Button";
import { ActionError, ErrorNotice } from "../../ui/Notice";
import { Table } from "../../ui/Table";
import { announce, undoBy } from "../../ui/Toast";
import { Confirm } from "../Confirm";
import { REMOVE_TARGET, REPAIR_BINDING, SET_TARGET, UNBIND_CATALOG } from "./mutations";
import { type Binding, type Connection, type Registration, targetOf, useSetupSteps } from "./setup";

const STATES = graphql(`
  query BindingStates {
    catalogRegistrations {
      name
      bindings {
        engine {
          name
        }
        drift
        secretVariables {
          name
        }
      }
    }
    targets {
      catalog {
        name
      }
      schema {
        name
      }
      isDefault
    }
  }
`);

type State = NonNullable<BindingStatesQuery["catalogRegistrations"]>[number]["bindings"][number];

const DRIFTS: Record<BindingDrift, string> = {
  UNFINISHED: "Unfinished",
  MISSING: "Missing in the engine",
  OTHER_CONNECTOR: "Has another connector",
  OUTDATED: "Has old settings",
  FAILING: "Fails to load",
};

/** Which engines serve a connection's catalogs. */
export function Bindings({ connection, workspace }: { connection: Connection; workspace: string }) {
  const all = connection.catalogs.flatMap((catalog) =>
    catalog.bindings.map((binding) => ({ catalog, binding })),
  );
  // It asks each Trino, so the rest of the page does not wait for it.
  const states = useGraph(STATES, {}, { enabled: all.some((it) => it.binding.mode !== "NATIVE") });
  const rows = all.map((each) => ({
    ...each,
    state: states.data?.catalogRegistrations
      ?.find(({ name }) => name === each.catalog.name)
      ?.bindings.find(({ engine }) => engine.name === each.binding.engine.name),
    start: states.data?.targets?.find(({ catalog }) => catalog.name === each.catalog.name),
  }));
  const isUnknown = rows.some(({ binding, state }) => binding.mode !== "NATIVE" && !state?.drift);
  return (
    <>
      <Table headings={["Catalog", "Served by", "Workspaces", { text: "Actions", look: "hidden" }]}>
        {rows.map((row) => (
          <Row key={`${row.catalog.name} ${row.binding.engine.name}`} {...row} mine={workspace} />
        ))}
      </Table>
      {isUnknown && <ErrorNotice error={states.errors[0]} onRetry={states.refresh} />}
    </>
  );
}

interface RowProps {
  catalog: Registration;
  binding: Binding;
  state: State | undefined;
  /** Where the workspace's people start, which a change of engine must keep. */
  start: { schema: { name: string } | null; isDefault: boolean } | undefined;
  /** The viewer's workspace. */
  mine: string;
}

function Row({ catalog, binding, state, start, mine }: RowProps) {
  const { mode, nameInEngine, workspaces } = binding;
  const input = { catalog: catalog.name, engine: binding.engine.name };
  const [use, repair, unbind] = [useSetupSteps(), useSetupSteps(), useSetupSteps()];
  const others = workspaces.filter((workspace) => workspace !== mine);
  const current = targetOf(catalog, mine);

  async function switchToIt() {
    const target = { ...input, schema: start?.schema?.name, isDefault: start?.isDefault };
    if (!(await use.run(() => answer(SET_TARGET, { input: target })))) return;
    const undo = current
      ? undoBy(SET_TARGET, { input: { ...target, engine: current.engine.name } })
      : undoBy(REMOVE_TARGET, { input: { catalog: catalog.name } });
    announce(`${input.engine} now decides who sees ${catalog.name}.`, () =>
      undo().finally(reloadTree),
    );
  }
  async function createAgain() {
    await answer(REPAIR_BINDING, { input });
    announce(`Created ${nameInEngine} again in ${input.engine}.`);
  }
  async function takeOut() {
    if (current === binding) await answer(REMOVE_TARGET, { input: { catalog: catalog.name } });
    await answer(UNBIND_CATALOG, { input });
    announce(`Took ${catalog.name} out of ${input.engine}.`);
  }
  return (
    <tr>
      <th scope="row">{catalog.name}</th>
      <td>
        <div className="wrap">
          {mode === "NATIVE" ? "The connection itself" : `${input.engine}, as ${nameInEngine}`}
          {state?.drift?.map((drift) => (
            <span key={drift} className="badge warning">
              {DRIFTS[drift]}
            </span>
          ))}
        </div>
        {state?.secretVariables?.map(({ name }) => (
          <div key={name} className="muted small">
            Trino’s nodes need <code>{name}</code>
          </div>
        ))}
      </td>
      <td>{workspaces.join(", ") || <span className="muted">None</span>}</td>
      <td>
        <div className="wrap actions">
          {current !== binding && (
            <Button disabled={use.running} onClick={() => void switchToIt()}>
              Use in {mine}
            </Button>
          )}
          {mode === "MANAGED" && (
            <Confirm
              button={{ children: "Repair" }}
              question={`Create ${nameInEngine} again in ${input.engine}?`}
              answer="Repair it"
              action={repair}
              onConfirm={() => repair.run(createAgain)}
            >
              <p>
                It is dropped, and created with the connection’s settings as they are now. Queries
                of it fail in between.
              </p>
            </Confirm>
          )}
          {mode !== "NATIVE" && (
            <Confirm
              button={{
                children: "Unbind",
                disabledReason: others[0] && `The workspace ${others[0]} uses it.`,
              }}
              question={`Take ${catalog.name} out of ${input.engine}?`}
              answer="Unbind it"
              action={unbind}
              onConfirm={() => unbind.run(takeOut)}
            >
              <p>
                {mode === "MANAGED"
                  ? `The catalog ${nameInEngine} is dropped there, so queries of it will fail.`
                  : `The catalog ${nameInEngine} stays there.`}
                {current === binding && " It leaves this workspace’s tree."}
              </p>
            </Confirm>
          )}
          <ActionError error={use.error} />
        </div>
      </td>
    </tr>
  );
}
