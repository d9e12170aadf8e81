import { Pencil, Plus, X } from "lucide-react";

import { useAction } from "../../api/useAction";
import type { Viewer } from "../../auth/viewer";
import { graphql } from "../../generated";
import { reloadTree } from "../../tree/useRows";
import { Button } from "../../ui/Button";
import { Form, Labelled } from "../../ui/Form";
import { useEdit } from "../../ui/useEdit";
import { Hint } from "../settings/SettingsFields";
import { linesOf } from "../settings/texts";
import { hasGrants, type Registration, targetOf } from "./setup";
import { StaleSetup } from "./StaleSetup";

const SET = graphql(`
  mutation SetCatalogGrants($input: SetCatalogGrantsInput!) {
    setCatalogGrants(input: $input) {
      __typename
    }
  }
`);

type Grant = Registration["grants"][number];
type Part = keyof Grant;

const PARTS: [Part, string][] = [
  ["groups", "Groups"],
  ["users", "Users"],
  ["roles", "Roles"],
  ["tables", "Tables"],
  ["hideColumns", "Hidden columns"],
];

function eachPart<From, To>(grant: Record<Part, From>, convert: (part: From) => To) {
  const entries = PARTS.map(([part]) => [part, convert(grant[part])]);
  return Object.fromEntries(entries) as Record<Part, To>;
}

const BLANK = { groups: "", users: "", roles: "", tables: "*", hideColumns: "" };

interface Props {
  catalog: Registration;
  /** It is in the config file. */
  isFixed: boolean;
  viewer: Viewer;
}

/** Who sees a catalog: its grants, unless its engine has rules of its own. */
export function Grants({ catalog, isFixed, viewer }: Props) {
  const { name, grants } = catalog;
  const typed = grants.map((grant) => eachPart(grant, (lines) => lines.join("\n")));
  const edit = useEdit(`grants ${name}`, typed);
  const save = useAction(SET);
  const target = targetOf(catalog, viewer.workspace);
  const trino = target?.mode === "NATIVE" ? undefined : target?.engine.name;
  if (!hasGrants(catalog)) {
    return (
      <p className="muted">
        The rules of {trino ?? "its engine"} decide who sees {name}, for each person.
      </p>
    );
  }

  async function submit() {
    const wanted = edit.value.map((grant) => eachPart(grant, linesOf));
    const input = { catalog: name, grants: wanted, expectedGrants: grants };
    if (!(await save.run({ input }))) return;
    edit.close();
    void reloadTree();
  }
  const change = (at: number, part: Part, text: string) =>
    edit.change(
      edit.value.map((grant, index) => (index === at ? { ...grant, [part]: text } : grant)),
    );
  const stale = edit.isStale && (
    <StaleSetup
      name={name}
      action="CATALOG_CHANGED"
      onKeep={() => edit.rebase(edit.value)}
      onDiscard={edit.close}
    >
      <p>Saving yours would replace what it has now:</p>
      <Summary catalog={catalog} />
    </StaleSetup>
  );
  const refusedAt = save.error?.inputPath?.[2];
  return (
    <section className="stack tight" aria-label={`Grants of ${name}`}>
      {trino && (
        <p className="muted">
          In this workspace, the rules of {trino} decide who sees {name}. These grants apply where
          it is served directly.
        </p>
      )}
      {edit.isOpen ? (
        <Form
          submit="Save grants"
          action={save}
          stale={stale}
          onSubmit={submit}
          onCancel={edit.close}
        >
          <Hint text="One name on each line. Tables are patterns, such as `*` or `sales.*`. Each person gets all the grants that name them." />
          {edit.value.map((grant, at) => (
            <div
              key={at}
              role="group"
              aria-label={`Grant ${at + 1}`}
              className={`card grant ${refusedAt === at ? "refused" : ""}`}
            >
              <div className="fields grow">
                {PARTS.map(([part, label]) => (
                  <Labelled key={part} label={label}>
                    <textarea
                      rows={2}
                      required={part === "tables"}
                      spellCheck={false}
                      autoCapitalize="off"
                      value={grant[part]}
                      onChange={(event) => change(at, part, event.target.value)}
                    />
                  </Labelled>
                ))}
              </div>
              <Button
                variant="quiet"
                icon={X}
                label={`Remove grant ${at + 1}`}
                onClick={() => edit.change(edit.value.filter((_, index) => index !== at))}
              />
            </div>
          ))}
          <div>
            <Button icon={Plus} onClick={() => edit.change([...edit.value, BLANK])}>
              Add a grant
            </Button>
          </div>
        </Form>
      ) : (
        <>
          <Summary catalog={catalog} />
          <div>
            {grants.length || isFixed ? (
              <Button
                icon={Pencil}
                disabledReason={isFixed ? "Change them in the config file." : undefined}
                onClick={edit.open}
              >
                Edit grants
              </Button>
            ) : (
              <Button
                variant={trino ? "plain" : "primary"}
                onClick={() => edit.change([{ ...BLANK, users: viewer.username }])}
              >
                Grant access
              </Button>
            )}
          </div>
        </>
      )}
    </section>
  );
}

function Summary({ catalog: { name, grants } }: { catalog: Registration }) {
  if (!grants.length) return <p>No grant shows {name} to anyone, not even to an admin.</p>;
  const chips = (names: string[], kind = "") =>
    names.map((each, at) => (
      <span key={at} className="badge">
        {each}
        {kind && ` (${kind})`}
      </span>
    ));
  return (
    <ul className="grants">
      {grants.map(({ users, groups, roles, tables, hideColumns }, at) => (
        <li key={at} className="wrap">
          {chips(groups, "group")} {chips(users)} {chips(roles, "role")} may read{" "}
          {tables.includes("*") ? (
            `all of ${name}`
          ) : (
            <>
              {chips(tables)} in {name}
            </>
          )}
          {hideColumns.length > 0 && <> without {chips(hideColumns)}</>}
        </li>
      ))}
    </ul>
  );
}
