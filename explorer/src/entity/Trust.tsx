import { useState } from "react";

import { useAction } from "../api/useAction";
import { graphql } from "../generated";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Form, Labelled } from "../ui/Form";
import { ActionError } from "../ui/Notice";
import { StaleEdit } from "../ui/StaleEdit";
import { Ago } from "../ui/Time";
import { useDraft } from "../ui/useDraft";
import type { Described } from "./useAbout";
import { useRefusals } from "./useRefusals";

const CERTIFY = graphql(`
  mutation Certify($input: SetCertificationInput!) {
    setCertification(input: $input) {
      __typename
    }
  }
`);
const DEPRECATE = graphql(`
  mutation Deprecate($input: SetDeprecationInput!) {
    setDeprecation(input: $input) {
      __typename
    }
  }
`);

const CONFIRM = graphql(`
  mutation ConfirmOwnership($urn: String!) {
    confirmOwnership(input: { ref: { urn: $urn } }) {
      __typename
    }
  }
`);

/** Certification, deprecation, and the confirmation that the metadata is still right. */
export function Trust({ entity }: { entity: Described }) {
  const { urn, certification, confirmation, deprecation } = entity;
  const confirm = useAction(CONFIRM);
  const [open, setOpen] = useState<"certify" | "deprecate">();
  const refusal = useRefusals(urn);
  const close = () => setOpen(undefined);
  return (
    <section className="stack tight" aria-label="Certification and deprecation">
      {certification && (
        <p className="small muted">
          Certified by {certification.actor} <Ago at={certification.at} />. {certification.note}
        </p>
      )}
      {confirmation && (
        <p className="small muted">
          Confirmed as still right by {confirmation.actor} <Ago at={confirmation.at} />.
        </p>
      )}
      <div className="wrap">
        <Button disabledReason={refusal("CERTIFY")} onClick={() => setOpen("certify")}>
          {certification ? "Uncertify" : "Certify"}
        </Button>
        <Button disabledReason={refusal("EDIT_METADATA")} onClick={() => setOpen("deprecate")}>
          {deprecation ? "Undeprecate" : "Deprecate"}
        </Button>
        <Button
          disabledReason={refusal("EDIT_METADATA")}
          title="Records that its owners and metadata are still right"
          onClick={() => void confirm.run({ urn })}
        >
          Still right
        </Button>
      </div>
      <ActionError error={confirm.error} />
      {open === "certify" && <Certify entity={entity} onClose={close} />}
      {open === "deprecate" && <Deprecate entity={entity} onClose={close} />}
    </section>
  );
}

interface DialogProps {
  entity: Described;
  onClose: () => void;
}

function Certify({ entity: { urn, name, certification }, onClose }: DialogProps) {
  const action = useAction(CERTIFY);
  const [expectedAt, expect] = useState(certification?.at ?? null);
  const [certified] = useState(!expectedAt);
  const [note = "", setNote] = useDraft<string>(`certification ${urn}`);
  function finish() {
    setNote(undefined);
    onClose();
  }
  const at = certification?.at ?? null;
  const stale = at !== expectedAt && (
    <StaleEdit
      urn={urn}
      action="CERTIFICATION_CHANGED"
      onKeep={() => expect(at)}
      onDiscard={finish}
    >
      <p className="theirs">
        {certification
          ? `It is now certified. ${certification.note ?? ""}`
          : "It is no longer certified."}
      </p>
    </StaleEdit>
  );
  const verb = certified ? "Certify" : "Uncertify";
  const input = { ref: { urn }, certified, note: note || null, expectedAt };
  return (
    <Dialog title={`${verb} ${name}`} onClose={onClose}>
      <Form
        submit={verb}
        action={action}
        stale={stale}
        onCancel={finish}
        onSubmit={async () => (await action.run({ input })) && finish()}
      >
        {certified && (
          <Labelled label="Why it can be trusted (optional)">
            <textarea rows={3} value={note} onChange={(event) => setNote(event.target.value)} />
          </Labelled>
        )}
      </Form>
    </Dialog>
  );
}

function Deprecate({ entity: { urn, name, deprecation }, onClose }: DialogProps) {
  const action = useAction(DEPRECATE);
  const [expectedAt, expect] = useState(deprecation?.at ?? null);
  const [deprecated] = useState(!expectedAt);
  const [draft = { note: "", instead: "" }, setDraft] = useDraft<{ note: string; instead: string }>(
    `deprecation ${urn}`,
  );
  const { note, instead } = draft;
  function finish() {
    setDraft(undefined);
    onClose();
  }
  const at = deprecation?.at ?? null;
  const stale = at !== expectedAt && (
    <StaleEdit urn={urn} action="DEPRECATION_CHANGED" onKeep={() => expect(at)} onDiscard={finish}>
      <p className="theirs">
        {deprecation
          ? `It is now deprecated. ${deprecation.note ?? ""}`
          : "It is no longer deprecated."}
      </p>
    </StaleEdit>
  );
  const verb = deprecated ? "Deprecate" : "Undeprecate";
  const replacement = instead.trim() ? { name: instead.trim() } : null;
  const input = { ref: { urn }, deprecated, note: note || null, replacement, expectedAt };
  return (
    <Dialog title={`${verb} ${name}`} onClose={onClose}>
      <Form
        submit={verb}
        action={action}
        stale={stale}
        onCancel={finish}
        onSubmit={async () => (await action.run({ input })) && finish()}
      >
        {deprecated && (
          <>
            <Labelled label="What its users should know (optional)">
              <textarea
                rows={3}
                value={note}
                onChange={(event) => setDraft({ ...draft, note: event.target.value })}
              />
            </Labelled>
            <Labelled label="The table to use instead (optional)">
              <input
                placeholder="catalog.schema.table"
                value={instead}
                onChange={(event) => setDraft({ ...draft, instead: event.target.value })}
              />
            </Labelled>
          </>
        )}
      </Form>
    </Dialog>
  );
}
