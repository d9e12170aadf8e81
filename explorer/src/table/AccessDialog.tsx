import { useAction } from "../api/useAction";
import { graphql } from "../generated";
import type { PrincipalInput, PrincipalKind, Privilege } from "../generated/graphql";
import { Dialog } from "../ui/Dialog";
import { Form, Labelled } from "../ui/Form";
import { sentence } from "../ui/format";
import { useDraft } from "../ui/useDraft";

const GRANT = graphql(`
  mutation GrantAccess($input: AccessInput!) {
    outcome: grantAccess(input: $input) {
      changed
    }
  }
`);
const REVOKE = graphql(`
  mutation RevokeAccess($input: AccessInput!) {
    outcome: revokeAccess(input: $input) {
      changed
    }
  }
`);

const GRANTABLE: Privilege[] = ["SELECT", "SHOW", "INSERT", "DELETE", "CREATE", "ALTER", "DROP"];
export const REVOCABLE: Privilege[] = [
  "ALL",
  ...GRANTABLE,
  "USE",
  "EXECUTE",
  "GRANT",
  "REVOKE",
  "IMPERSONATE",
  "READ_SYSINFO",
  "WRITE_SYSINFO",
];

const LATER = "The policy was changed. The engine follows when it next reads its policies.";
const OUTCOMES = {
  Grant: { changed: LATER, same: "Nothing was changed: they have that already." },
  Revoke: {
    changed: `${LATER} Wider policies and their groups may still give them access.`,
    same: "Nothing was changed: no policy on this table alone gives them that.",
  },
};

export interface AccessChange {
  verb: "Grant" | "Revoke";
  principal: PrincipalInput;
  privileges: Privilege[];
}

interface Props {
  table: { urn: string; name: string };
  start: AccessChange;
  /** With what to tell the user, unless they cancelled. */
  onClose: (outcome?: string) => void;
}

export function AccessDialog({ table, start, onClose }: Props) {
  const action = useAction(start.verb === "Grant" ? GRANT : REVOKE);
  const [draft = start, setDraft] = useDraft<AccessChange>(
    `access ${table.urn} ${JSON.stringify(start)}`,
  );
  const { principal, privileges } = draft;
  const setPrincipal = (next: PrincipalInput) => setDraft({ ...draft, principal: next });
  const setPrivileges = (next: Privilege[]) => setDraft({ ...draft, privileges: next });
  function finish(outcome?: string) {
    setDraft(undefined);
    onClose(outcome);
  }
  async function submit() {
    const done = await action.run({ input: { ref: { urn: table.urn }, principal, privileges } });
    if (done) finish(OUTCOMES[start.verb][done.outcome?.changed ? "changed" : "same"]);
  }
  const toggle = (one: Privilege) =>
    setPrivileges(
      privileges.includes(one) ? privileges.filter((each) => each !== one) : [...privileges, one],
    );
  return (
    <Dialog title={`${start.verb} access to ${table.name}`} onClose={() => onClose()}>
      <Form submit={start.verb} action={action} onSubmit={submit} onCancel={() => finish()}>
        <div className="fields">
          <Labelled label="Kind">
            <select
              value={principal.kind}
              onChange={(event) =>
                setPrincipal({ ...principal, kind: event.target.value as PrincipalKind })
              }
            >
              {["USER", "GROUP", "ROLE"].map((kind) => (
                <option key={kind} value={kind}>
                  {sentence(kind)}
                </option>
              ))}
            </select>
          </Labelled>
          <Labelled label="Name">
            <input
              required
              value={principal.name}
              onChange={(event) => setPrincipal({ ...principal, name: event.target.value })}
            />
          </Labelled>
        </div>
        <div className="column-picker" role="group" aria-label="Privileges">
          {(start.verb === "Grant" ? GRANTABLE : REVOCABLE).map((each) => (
            <label key={each} className="row">
              <input
                type="checkbox"
                checked={privileges.includes(each)}
                onChange={() => toggle(each)}
              />
              {sentence(each)}
            </label>
          ))}
        </div>
      </Form>
    </Dialog>
  );
}
