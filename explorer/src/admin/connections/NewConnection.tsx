import { Link, useNavigate } from "react-router";

import { useAction } from "../../api/useAction";
import { graphql } from "../../generated";
import type { ProviderRole } from "../../generated/graphql";
import { Form, Labelled } from "../../ui/Form";
import { Notice } from "../../ui/Notice";
import { useDraft } from "../../ui/useDraft";
import { fieldsOf } from "../settings/schema";
import { Hint, SettingsFields } from "../settings/SettingsFields";
import { settingsOf } from "../settings/texts";
import { type Drafted, useEntries } from "../settings/useEntries";
import { connectionPath, type Connector } from "./setup";
import { Step } from "./Step";
import { useTest } from "./useTest";

const CREATE = graphql(`
  mutation CreateConnection($input: CreateConnectionInput!) {
    createConnection(input: $input) {
      __typename
    }
  }
`);

const NAME = "#name";
const ROLES: [ProviderRole, string][] = [
  ["QUERY", "Databases, with previews and quality rules"],
  ["FEDERATED", "Engines, which serve many catalogs"],
  ["METADATA", "Catalogs that list their tables, and give no previews by themselves"],
  ["REACHABILITY", "Metastores that are read through a Trino"],
];

export function NewConnection({ connectors, kind }: { connectors: Connector[]; kind: string }) {
  const connector = connectors.find((each) => each.kind === kind);
  if (!connector) return <Kinds connectors={connectors} />;
  return (
    <div className="stack flow">
      <div className="wrap">
        <h2>New connection: {connector.title}</h2>
        <Link to="/admin?add=">Choose another kind</Link>
      </div>
      <ol className="steps">
        <Step number={1} state="current">
          <ConnectionForm key={kind} connector={connector} />
        </Step>
        {[2, 3, 4].map((number) => (
          <Step key={number} number={number} state="later" />
        ))}
      </ol>
    </div>
  );
}

function Kinds({ connectors }: { connectors: Connector[] }) {
  return (
    <div className="stack flow">
      <h2>What do you want to connect?</h2>
      {ROLES.map(([role, title]) => (
        <section key={role} className="stack tight">
          <h3 className="muted">{title}</h3>
          <div className="cards">
            {connectors
              .filter((each) => each.role === role)
              .sort((one, other) => one.title.localeCompare(other.title))
              .map(({ kind, title, missingExtra }) => (
                <Link
                  key={kind}
                  to={`/admin?${new URLSearchParams({ add: kind })}`}
                  className="card"
                >
                  <strong>{title}</strong>
                  {missingExtra && <span className="muted small">Its driver is not installed</span>}
                </Link>
              ))}
          </div>
        </section>
      ))}
    </div>
  );
}

function ConnectionForm({ connector }: { connector: Connector }) {
  const { kind, missingExtra } = connector;
  const navigate = useNavigate();
  const [draft, setDraft] = useDraft<Drafted>(`new connection ${kind}`);
  const entries = useEntries(draft ?? {}, setDraft);
  const fields = fieldsOf(connector.settingsSchema);
  const settings = settingsOf(fields, entries.texts);
  const name = entries.texts[NAME] ?? "";
  const create = useAction(CREATE);
  const test = useTest({ kind, settings });
  function leave(path: string) {
    setDraft(undefined);
    void navigate(path, { replace: true });
  }
  async function submit() {
    const input = { name: name.trim(), kind, settings };
    test.clear();
    if (await create.run({ input })) leave(connectionPath(input.name));
  }
  return (
    <Form
      submit="Save and go on"
      action={create}
      onSubmit={submit}
      onCancel={() => leave("/admin")}
    >
      {missingExtra && (
        <Notice tone="warning">
          Its driver is not installed. On the server, install Lakegraph with the extra{" "}
          <code>{missingExtra}</code>, and restart it.
        </Notice>
      )}
      <div className="fields wide">
        <div className="setting required">
          <Labelled label="Name">
            <input
              autoFocus
              required
              spellCheck={false}
              autoCapitalize="off"
              aria-invalid={create.error?.inputPath?.[1] === "name" || undefined}
              value={name}
              onChange={(event) => entries.set(NAME, event.target.value)}
            />
          </Labelled>
          <Hint text="Lower-case letters, digits and `_`. It cannot be changed later." />
        </div>
      </div>
      <SettingsFields
        fields={fields}
        entries={entries}
        secretKeys={[]}
        error={test.error ?? create.error}
      />
      <div>{test.button}</div>
      {test.result}
    </Form>
  );
}
