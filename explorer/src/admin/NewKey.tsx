import { Copy } from "lucide-react";

import { useAction } from "../api/useAction";
import type { Viewer } from "../auth/viewer";
import { graphql } from "../generated";
import { Button } from "../ui/Button";
import { useAttention } from "../ui/focus";
import { Form, Labelled } from "../ui/Form";
import { useCopy } from "../ui/useCopy";

const CREATE = graphql(`
  mutation CreateKey($input: CreateKeyInput!) {
    createKey(input: $input) {
      secret
    }
  }
`);

const DAY_MILLISECONDS = 86_400_000;
// The gateway's clock may be a little behind, and would then refuse the longest life it allows.
const SKEW_MILLISECONDS = 300_000;

export interface KeyDraft {
  name?: string;
  isMachine?: boolean;
  days?: string;
  roles?: string[];
}

/** It is only ever in memory. */
export interface MadeKey {
  name: string;
  secret: string;
}

interface Props {
  viewer: Viewer;
  isAdmin: boolean;
  draft: KeyDraft;
  onChange: (draft?: KeyDraft) => void;
  onMade: (made: MadeKey) => void;
}

export function KeyForm({ viewer, isAdmin, draft, onChange, onMade }: Props) {
  const create = useAction(CREATE);
  const { name = "", isMachine = false, roles = [], days = isMachine ? "" : "30" } = draft;
  const change = (part: KeyDraft) => onChange({ ...draft, ...part });
  async function submit() {
    const life = Number(days) * DAY_MILLISECONDS - SKEW_MILLISECONDS;
    const input = {
      name: name.trim(),
      personal: !isMachine,
      roles: isMachine ? ["ingester"] : roles.filter((role) => viewer.roles.includes(role)),
      expiresAt: days ? new Date(Date.now() + life).toISOString() : null,
    };
    const secret = (await create.run({ input }))?.createKey?.secret;
    if (!secret) return;
    onMade({ name: input.name, secret });
    onChange(undefined);
  }
  return (
    <section className="card sheet stack tight" aria-label="New key">
      <h2>New key</h2>
      <Form submit="Make the key" action={create} onSubmit={submit} onCancel={() => onChange()}>
        <div className="fields wide">
          <Labelled label="Name">
            <input
              autoFocus
              required
              value={name}
              onChange={(event) => change({ name: event.target.value })}
            />
          </Labelled>
          {isAdmin && (
            <Labelled label="For">
              <select
                value={isMachine ? "machine" : "me"}
                onChange={(event) => change({ isMachine: event.target.value === "machine" })}
              >
                <option value="me">Me</option>
                <option value="machine">A machine</option>
              </select>
            </Labelled>
          )}
          <Labelled label="Days until it expires">
            <input
              type="number"
              min={1}
              max={36500}
              required={!isMachine}
              placeholder={isMachine ? "Never" : undefined}
              value={days}
              onChange={(event) => change({ days: event.target.value })}
            />
          </Labelled>
        </div>
        <p className="muted">
          {isMachine
            ? "It can send lineage, and cannot read."
            : `It acts as ${viewer.username}, with the groups that you have now.`}
        </p>
        {!isMachine && viewer.roles.length > 0 && (
          <div className="wrap roles" role="group" aria-label="Roles">
            <span className="muted">Also give it the role</span>
            {viewer.roles.map((role) => (
              <label key={role} className="field">
                <input
                  type="checkbox"
                  checked={roles.includes(role)}
                  onChange={({ target: { checked } }) =>
                    change({ roles: checked ? [...roles, role] : roles.filter((r) => r !== role) })
                  }
                />
                {role}
              </label>
            ))}
          </div>
        )}
      </Form>
    </section>
  );
}

export function NewSecret({ made, onDone }: { made: MadeKey; onDone: () => void }) {
  const [copied, copy] = useCopy();
  return (
    <section
      ref={useAttention<HTMLElement>(made)}
      tabIndex={-1}
      className="card sheet stack tight"
      aria-label="Your new key"
    >
      <h2>Copy the key {made.name} now</h2>
      <p>
        It is shown only until you leave this page. Send it as{" "}
        <code>Authorization: Bearer KEY</code>.
      </p>
      <pre className="secret">{made.secret}</pre>
      <div className="row">
        <Button variant="primary" icon={Copy} onClick={() => copy(made.secret)}>
          Copy
        </Button>
        <Button onClick={onDone}>Done</Button>
        <span role="status">{copied && "Copied"}</span>
      </div>
    </section>
  );
}
