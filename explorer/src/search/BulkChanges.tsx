/** The changes of a bulk edit, as its form holds them and as `editEntities` takes them. */

import { failure } from "../api/useTask";
import { NameInput, type Noun } from "../entity/NameInput";
import { OwnerKindSelect } from "../entity/OwnerLink";
import { PropertyField, usePropertyDefinitions } from "../entity/PropertyField";
import type { EntityEditInput, OwnerKind } from "../generated/graphql";
import { filled, ListField } from "../ui/ListField";
import { ErrorNotice } from "../ui/Notice";

const ACTIONS = {
  addTags: { label: "Add the tag", noun: "tag" },
  removeTags: { label: "Remove the tag", noun: "tag" },
  addOwners: { label: "Add the owner", noun: "owner" },
  removeOwners: { label: "Remove the owner", noun: "owner" },
  addTerms: { label: "Add the term", noun: "term" },
  removeTerms: { label: "Remove the term", noun: "term" },
  setDomain: { label: "Set the domain", noun: "domain" },
  removeDomain: { label: "Remove the domain", noun: undefined },
  setProperty: { label: "Set the property", noun: undefined },
  certify: { label: "Certify", noun: undefined },
  uncertify: { label: "Uncertify", noun: undefined },
} satisfies Record<string, { label: string; noun: Noun | undefined }>;

export interface BulkChange {
  action: keyof typeof ACTIONS;
  name: string;
  kind: OwnerKind;
  values: string[];
}

export const BLANK: BulkChange = { action: "addTags", name: "", kind: "GROUP", values: [] };

/** Throws if two changes set one value, since only the later would hold. */
export function editOf(changes: BulkChange[]): Omit<EntityEditInput, "ref"> {
  const edit: Omit<EntityEditInput, "ref"> = {};
  const taken = new Set<string>();
  function once(what: string) {
    if (taken.has(what)) throw failure("BAD_INPUT", `Two of the changes set ${what}.`);
    taken.add(what);
  }
  for (const { action, kind, values, ...change } of changes) {
    const name = change.name.trim();
    if (action === "addOwners" || action === "removeOwners") {
      edit[action] = [...(edit[action] ?? []), { kind, name }];
    } else if (action === "setDomain" || action === "removeDomain") {
      once("the domain");
      edit.domain = action === "setDomain" ? name : null;
    } else if (action === "certify" || action === "uncertify") {
      once("the certification");
      edit.certified = action === "certify";
    } else if (action === "setProperty") {
      once(`the property ${name}`);
      edit.properties = [...(edit.properties ?? []), { name, values: filled(values) }];
    } else edit[action] = [...(edit[action] ?? []), name];
  }
  return edit;
}

interface Props {
  changes: BulkChange[];
  onChange: (changes: BulkChange[]) => void;
}

export function BulkChanges({ changes, onChange }: Props) {
  return (
    <ListField label="Changes" noun="change" items={changes} blank={BLANK} onChange={onChange}>
      {(change, set, label) => {
        const { noun } = ACTIONS[change.action];
        return (
          <>
            <select
              aria-label={label}
              value={change.action}
              onChange={({ target }) => {
                const action = target.value as BulkChange["action"];
                set({ ...(noun && ACTIONS[action].noun === noun ? change : BLANK), action });
              }}
            >
              {Object.entries(ACTIONS).map(([action, each]) => (
                <option key={action} value={action}>
                  {each.label}
                </option>
              ))}
            </select>
            {noun === "owner" && (
              <OwnerKindSelect
                label={`Kind of owner in ${label}`}
                kind={change.kind}
                onChange={(kind) => set({ ...change, kind })}
              />
            )}
            {noun && (
              <NameInput
                required
                noun={noun}
                aria-label={`Name in ${label}`}
                value={change.name}
                onChange={(name) => set({ ...change, name })}
              />
            )}
            {change.action === "setProperty" && <Property {...{ change, set, label }} />}
          </>
        );
      }}
    </ListField>
  );
}

interface PropertyProps {
  change: BulkChange;
  set: (change: BulkChange) => void;
  label: string;
}

function Property({ change, set, label }: PropertyProps) {
  const { nodes, errors, moreError, refresh } = usePropertyDefinitions();
  const definition = nodes.find(({ name }) => name === change.name);
  return (
    <>
      <select
        required
        aria-label={`Name in ${label}`}
        value={change.name}
        onChange={({ target }) => set({ ...change, name: target.value, values: [] })}
      >
        <option value="">Choose one</option>
        {nodes.map(({ name }) => (
          <option key={name} value={name}>
            {name}
          </option>
        ))}
      </select>
      <ErrorNotice error={errors[0] ?? moreError} onRetry={refresh} />
      {definition && (
        <div className="whole-row">
          <PropertyField
            definition={definition}
            values={change.values}
            onChange={(values) => set({ ...change, values })}
          />
        </div>
      )}
    </>
  );
}
