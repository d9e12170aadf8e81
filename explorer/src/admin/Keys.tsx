import { KeyRound, Plus } from "lucide-react";
import { useState } from "react";

import { useAction } from "../api/useAction";
import { useGraph } from "../api/useGraph";
import type { Viewer } from "../auth/viewer";
import { graphql } from "../generated";
import type { KeysQuery } from "../generated/graphql";
import { Button } from "../ui/Button";
import { utc } from "../ui/format";
import { Empty } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { Table } from "../ui/Table";
import { Ago } from "../ui/Time";
import { announce } from "../ui/Toast";
import { useDraft } from "../ui/useDraft";
import { Confirm } from "./Confirm";
import { type KeyDraft, KeyForm, type MadeKey, NewSecret } from "./NewKey";

const KEYS = graphql(`
  query Keys {
    keys {
      name
      owner
      user
      roles
      groups
      createdBy
      createdAt
      expiresAt
      lastUsedAt
    }
  }
`);
const REVOKE = graphql(`
  mutation RevokeKey($input: RevokeKeyInput!) {
    revokeKey(input: $input) {
      __typename
    }
  }
`);

type Key = NonNullable<KeysQuery["keys"]>[number];

export function Keys({ viewer, isAdmin }: { viewer: Viewer; isAdmin: boolean }) {
  const query = useGraph(KEYS, {});
  const [draft, setDraft] = useDraft<KeyDraft>("new key");
  const [made, setMade] = useState<MadeKey>();
  const toolbar = (
    <Button
      variant="primary"
      icon={Plus}
      disabledReason={made && "Copy the key that you have just made first."}
      onClick={() => setDraft(draft ?? {})}
    >
      New key
    </Button>
  );
  return (
    <div className="stack">
      {made && <NewSecret made={made} onDone={() => setMade(undefined)} />}
      {draft && (
        <KeyForm
          viewer={viewer}
          isAdmin={isAdmin}
          draft={draft}
          onChange={setDraft}
          onMade={setMade}
        />
      )}
      <Panel query={query} what="keys" select={(data) => data.keys} toolbar={toolbar}>
        {(keys) =>
          keys.length ? (
            <Table
              headings={[
                "Key",
                isAdmin && "Owner",
                "May",
                "Made",
                "Expires",
                "Last used",
                { text: "Actions", look: "hidden" },
              ]}
            >
              {keys.map((key) => (
                <KeyRow
                  key={JSON.stringify([key.owner, key.name])}
                  apiKey={key}
                  withOwner={isAdmin}
                  now={query.loadedAt ?? 0}
                />
              ))}
            </Table>
          ) : (
            <Empty icon={KeyRound} title={isAdmin ? "There are no keys" : "You have no keys"}>
              A script sends a key in place of a token. A personal key reads as you.
              {isAdmin && " A machine’s key lets Airflow or Spark send lineage."}
            </Empty>
          )
        }
      </Panel>
    </div>
  );
}

function KeyRow({ apiKey, withOwner, now }: { apiKey: Key; withOwner: boolean; now: number }) {
  const { name, owner, user, roles, groups, expiresAt, lastUsedAt } = apiKey;
  const revoke = useAction(REVOKE);
  async function revokeIt() {
    if (await revoke.run({ input: { name, owner } })) announce(`Revoked the key ${name}.`);
  }
  const standing = [
    roles.length > 0 && `Roles: ${roles.join(", ")}`,
    groups.length > 0 && `Groups: ${groups.join(", ")}`,
  ];
  return (
    <tr>
      <th scope="row">{name}</th>
      {withOwner && <td>{owner ?? <span className="badge">Machine</span>}</td>}
      <td>
        {user ? `Act as ${user}` : "Send lineage"}
        <div className="muted small">{standing.filter(Boolean).join(". ")}</div>
      </td>
      <td>
        <Ago at={apiKey.createdAt} />
        {!owner && <div className="muted small">by {apiKey.createdBy}</div>}
      </td>
      <td>
        {expiresAt && Date.parse(expiresAt) <= now && (
          <span className="badge warning">Expired</span>
        )}{" "}
        {expiresAt ? (
          <time dateTime={expiresAt} title={utc(expiresAt)} className="nowrap">
            {utc(expiresAt).slice(0, 10)}
          </time>
        ) : (
          "Never"
        )}
      </td>
      <td>{lastUsedAt ? <Ago at={lastUsedAt} /> : <span className="muted">Not yet</span>}</td>
      <td>
        <div className="wrap actions">
          <Confirm
            button={{ children: "Revoke", "aria-label": `Revoke ${name}` }}
            question={`Revoke ${owner ? `${owner}’s` : "the machine’s"} key ${name}?`}
            answer="Revoke the key"
            action={revoke}
            onConfirm={revokeIt}
          >
            <p>Whatever uses it is refused from its next request. This cannot be undone.</p>
          </Confirm>
        </div>
      </td>
    </tr>
  );
}
