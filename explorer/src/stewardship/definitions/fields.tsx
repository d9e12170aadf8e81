/** What the editors of terms, domains, properties and contacts share. */

import { useGraph } from "../../api/useGraph";
import { graphql } from "../../generated";
import { StaleEdit } from "../../ui/StaleEdit";
import { Ago } from "../../ui/Time";
import { type Edit, isSame } from "../../ui/useEdit";

export const NEEDS_STEWARD = "This needs the steward role.";

const CHANGES = graphql(`
  query DefinitionChanges {
    changes(newestFirst: true, first: 100) {
      nodes {
        action
        urn
        actor
        at
        after
      }
    }
  }
`);

/** The fields of `after` that differ from those of `before`. */
export function differing<Fields extends object>(before: Fields, after: Fields): Partial<Fields> {
  const entries = Object.entries(after).filter(
    ([key, value]) => !isSame(value, before[key as keyof Fields]),
  );
  return Object.fromEntries(entries) as Partial<Fields>;
}

interface Props<Fields> {
  edit: Edit<Fields>;
  labels: Record<keyof Fields, string>;
  /** Whether an entry of the change log is the one that led to the saved value. */
  isCause: (change: { urn: string; after: unknown }) => boolean;
}

/** A `StaleEdit` for a form of several fields. Keeping the draft keeps their other fields too. */
export function StaleFields<Fields extends object>({ edit, labels, isCause }: Props<Fields>) {
  // A definition is no entity, so the log cannot be narrowed to it.
  const cause = useGraph(CHANGES, {}).data?.changes?.nodes.find(
    (each) => each.action === "DEFINITION_CHANGED" && isCause(each),
  );
  const merged = { ...edit.saved, ...differing(edit.base, edit.value) };
  return (
    <StaleEdit
      urn={cause?.urn ?? ""}
      action="DEFINITION_CHANGED"
      onKeep={() => edit.rebase(merged)}
      onDiscard={edit.close}
    >
      {cause?.actor && (
        <p>
          {cause.actor} saved it <Ago at={cause.at} />.
        </p>
      )}
      {Object.entries(differing(edit.base, edit.saved)).map(([key, value]) => (
        <p key={key} className="theirs">
          {labels[key as keyof Fields]}: {inWords(value) || "removed"}
        </p>
      ))}
    </StaleEdit>
  );
}

function inWords(value: unknown): string {
  if (Array.isArray(value)) return value.map(inWords).join(", ");
  if (typeof value === "boolean") return value ? "yes" : "no";
  // An owner or a contact, whose kind comes first.
  return String(value instanceof Object ? Object.values(value).at(-1) : value);
}
