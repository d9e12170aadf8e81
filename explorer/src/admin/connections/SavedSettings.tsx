import { Pencil } from "lucide-react";
import { Fragment } from "react";

import { useAction } from "../../api/useAction";
import { graphql } from "../../generated";
import { reloadTree } from "../../tree/useRows";
import { Button } from "../../ui/Button";
import { Form } from "../../ui/Form";
import { announce } from "../../ui/Toast";
import { type Edit, useEdit } from "../../ui/useEdit";
import { type Field, fieldsOf, isRare, labelOf } from "../settings/schema";
import { SettingsFields } from "../settings/SettingsFields";
import { patchOf, type Texts, textsOf } from "../settings/texts";
import { type Drafted, sorted, useEntries } from "../settings/useEntries";
import type { Connection, Connector } from "./setup";
import { StaleSetup } from "./StaleSetup";
import { useTest } from "./useTest";

const UPDATE = graphql(`
  mutation UpdateConnection($input: UpdateConnectionInput!) {
    updateConnection(input: $input) {
      __typename
    }
  }
`);

/** The version is part of the draft, since a change of a secret shows in nothing else. */
const VERSION = "#version";

interface Props {
  connection: Connection;
  /** Missing for a kind that only the config file takes. */
  connector: Connector | undefined;
}

/** A connection's settings, to read, test and edit. */
export function SavedSettings({ connection, connector }: Props) {
  const { name, version, secretKeys } = connection;
  const fields = connector ? fieldsOf(connector.settingsSchema) : [];
  const inOrder = [...fields.filter((field) => !isRare(field)), ...fields.filter(isRare)];
  const saved = textsOf(inOrder, connection.settings);
  const edit = useEdit(`connection ${name}`, sorted({ ...saved, [VERSION]: `${version}` }));
  const test = useTest({ name }, version);
  const isInFile = connection.origin === "CONFIG_FILE";
  if (edit.isOpen && connector) {
    return <Editor connection={connection} fields={fields} saved={saved} edit={edit} />;
  }
  const facts = [...Object.entries(saved), ...secretKeys.map((key) => [key, "Saved, and hidden"])];
  const refusal = isInFile ? "Change it in the config file." : "Its connector is not available.";
  return (
    <>
      {isInFile && <p className="muted">Its settings are in the config file.</p>}
      {facts.length > 0 && (
        <dl className="facts">
          {facts.map(([path = "", text]) => (
            <Fragment key={path}>
              <dt>{labelOf(path)}</dt>
              <dd>{text}</dd>
            </Fragment>
          ))}
        </dl>
      )}
      <div className="wrap">
        {test.button}
        <Button
          icon={Pencil}
          disabledReason={isInFile || !connector ? refusal : undefined}
          onClick={edit.open}
        >
          Edit settings
        </Button>
      </div>
      {test.result}
    </>
  );
}

interface EditorProps {
  connection: Connection;
  fields: Field[];
  saved: Texts;
  edit: Edit<Drafted>;
}

function Editor({ connection: { name, version, secretKeys }, fields, saved, edit }: EditorProps) {
  const entries = useEntries(edit.value, edit.change);
  const settings = patchOf(fields, saved, entries.texts);
  const update = useAction(UPDATE);
  const test = useTest({ name, settings });
  async function submit() {
    test.clear();
    if (!Object.keys(settings).length) return edit.close();
    if (!(await update.run({ input: { name, settings, expectedVersion: version } }))) return;
    edit.close();
    void reloadTree();
    announce(`Saved the settings of ${name}.`);
  }
  const mine = differences(edit.base, edit.value);
  const theirs = differences(edit.base, edit.saved).filter(([path]) => path !== VERSION);
  const stale = edit.isStale && (
    <StaleSetup
      name={name}
      action="CONNECTION_CHANGED"
      onKeep={() => edit.rebase(sorted({ ...edit.saved, ...Object.fromEntries(mine) }))}
      onDiscard={edit.close}
    >
      {theirs.map(([path, text]) => (
        <p key={path}>
          {labelOf(path)} {text ? `is now ${text}` : "was removed"}.
        </p>
      ))}
      {!theirs.length && <p>None of the settings that are shown differs. A secret may.</p>}
    </StaleSetup>
  );
  return (
    <Form submit="Save" action={update} stale={stale} onSubmit={submit} onCancel={edit.close}>
      <SettingsFields
        fields={fields}
        entries={entries}
        secretKeys={secretKeys}
        error={test.error ?? update.error}
      />
      {secretKeys.length > 0 && (
        <p className="muted">
          If a change could send a saved secret elsewhere, you must type the secret again.
        </p>
      )}
      <div>{test.button}</div>
      {test.result}
    </Form>
  );
}

/** The entries that differ, with their later text, which is empty for one that was removed. */
function differences(before: Drafted, after: Drafted): [string, string | null][] {
  return Object.keys({ ...before, ...after })
    .filter((path) => before[path] !== after[path])
    .map((path) => [path, after[path] === undefined ? "" : after[path]]);
}
