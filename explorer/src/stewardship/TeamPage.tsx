import { Pencil } from "lucide-react";
import { Link } from "react-router";

import { useAction } from "../api/useAction";
import { useGraph } from "../api/useGraph";
import { useIsSteward } from "../auth/viewer";
import { ContactLink } from "../entity/OwnerLink";
import { graphql } from "../generated";
import type { ContactInput, ContactKind, OwnerInput, OwnerStatus } from "../generated/graphql";
import { Button } from "../ui/Button";
import { Form } from "../ui/Form";
import { sentence } from "../ui/format";
import { ListField } from "../ui/ListField";
import { Panel } from "../ui/Panel";
import { isSame, useEdit } from "../ui/useEdit";
import { Assets } from "./Assets";
import { StaleFields } from "./definitions/fields";
import { stewardshipPath } from "./paths";
import { useIsAmong } from "./useIsAmong";

const OWNER = graphql(`
  query Team($kind: OwnerKind!, $name: String!) {
    owner(kind: $kind, name: $name) {
      status
      contacts {
        kind
        value
      }
    }
  }
`);
const SET_CONTACTS = graphql(`
  mutation SetContacts($input: SetOwnerContactsInput!) {
    setOwnerContacts(input: $input) {
      __typename
    }
  }
`);

const KINDS: ContactKind[] = ["EMAIL", "CHAT", "ON_CALL", "WEBSITE"];
const NO_CONTACT: ContactInput = { kind: "EMAIL", value: "" };

export function Status({ status }: { status: OwnerStatus | null | undefined }) {
  if (status === "DEPARTED") return <span className="badge danger">Has left</span>;
  return (
    status === "UNKNOWN" && (
      <span className="badge warning" title="No sign-in has had this name. It may be misspelt.">
        Never signed in
      </span>
    )
  );
}

export function TeamPage({ owner }: { owner: OwnerInput }) {
  const query = useGraph(OWNER, owner);
  const crumbs = (
    <nav className="crumbs muted" aria-label="Above it">
      <Link to={stewardshipPath("teams")}>Teams</Link>
    </nav>
  );
  // The owner of only a column is null too, and still gets a page, where contacts can be added.
  return (
    <Panel
      query={query}
      what="the owner"
      select={(data) => (data.owner || !query.errors.length ? data : null)}
      toolbar={crumbs}
      refreshesPage
    >
      {({ owner: known }) => (
        <div className="stack">
          <div className="wrap">
            <h2 className="subject fitted">{owner.name}</h2>
            <span className="badge">{sentence(owner.kind)}</span>
            <Status status={known?.status} />
          </div>
          {known?.contacts !== null && <Contacts owner={owner} contacts={known?.contacts ?? []} />}
          <Assets field="owner" value={`${owner.kind}:${owner.name}`}>
            They own nothing that you see. Single columns are not listed here.
          </Assets>
        </div>
      )}
    </Panel>
  );
}

function Contacts({ owner, contacts }: { owner: OwnerInput; contacts: ContactInput[] }) {
  const edit = useEdit(`contacts ${owner.kind}:${owner.name}`, { contacts });
  const save = useAction(SET_CONTACTS);
  const [isSteward, isThem] = [useIsSteward(), useIsAmong([owner])];
  async function submit() {
    const wanted = edit.value.contacts.filter(({ value }) => value.trim());
    if (await save.run({ input: { owner, contacts: wanted, expectedContacts: contacts } }))
      edit.close();
  }
  const stale = edit.isStale && (
    <StaleFields
      edit={edit}
      labels={{ contacts: "Contacts" }}
      isCause={({ after }) => isSame(after, { contacts })}
    />
  );
  return (
    <section aria-label="Contacts">
      <div className="section-heading">
        <h3>Contacts</h3>
        <Button
          variant="quiet"
          icon={Pencil}
          label="Edit the contacts"
          disabledReason={
            isSteward || isThem ? undefined : "Only they or a steward can change these."
          }
          onClick={edit.open}
        />
      </div>
      {edit.isOpen ? (
        <div className="card editor">
          <Form submit="Save" action={save} stale={stale} onSubmit={submit} onCancel={edit.close}>
            <ListField
              label="Everyone in the workspace can read these"
              noun="contact"
              items={edit.value.contacts}
              blank={NO_CONTACT}
              onChange={(next) => edit.change({ contacts: next })}
            >
              {(contact, change, label) => (
                <>
                  <select
                    aria-label={`Kind of ${label}`}
                    value={contact.kind}
                    onChange={({ target }) =>
                      change({ ...contact, kind: target.value as ContactKind })
                    }
                  >
                    {KINDS.map((kind) => (
                      <option key={kind} value={kind}>
                        {sentence(kind)}
                      </option>
                    ))}
                  </select>
                  <input
                    aria-label={label}
                    value={contact.value}
                    onChange={({ target }) => change({ ...contact, value: target.value })}
                  />
                </>
              )}
            </ListField>
          </Form>
        </div>
      ) : contacts.length ? (
        <dl className="facts">
          {contacts.map((contact, at) => (
            <div key={at}>
              <dt>{sentence(contact.kind)}</dt>
              <dd>
                <ContactLink {...contact} />
              </dd>
            </div>
          ))}
        </dl>
      ) : (
        <p className="muted">Nobody has said how to reach them.</p>
      )}
    </section>
  );
}
