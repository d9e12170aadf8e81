/** Tells the owners of what a planned change reaches, and shows how the deliveries go. */

import { Send } from "lucide-react";
import { useState } from "react";

import { useAction } from "../../api/useAction";
import { useGraph } from "../../api/useGraph";
import { graphql } from "../../generated";
import type { PlannedChange } from "../../generated/graphql";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { Form, Labelled } from "../../ui/Form";
import { counted } from "../../ui/format";
import { Panel } from "../../ui/Panel";
import { Table } from "../../ui/Table";
import { useDraft } from "../../ui/useDraft";
import { type Check, ownerKey } from "./check";

const MAY_SEND = graphql(`
  query MaySendNotice($urn: String!) {
    entity(ref: { urn: $urn }) {
      can(capability: EDIT_METADATA) {
        allowed
      }
    }
  }
`);

const SEND = graphql(`
  mutation SendNotice($input: SendChangeNoticeInput!) {
    sendChangeNotice(input: $input) {
      notice {
        id
      }
    }
  }
`);

const SENT = graphql(`
  query SentNotice($id: ID!) {
    changeNotice(id: $id) {
      restrictedCount
      unownedCount
      truncated
      deliveries {
        owner {
          kind
          name
        }
        webhook
        state
        problem
      }
    }
  }
`);

const STATES = { PENDING: "Waiting", DELIVERED: "Delivered", FAILED: "Failed" };
const NOTHING_TYPED = { message: "", day: "", disclose: false };

interface Props {
  urn: string;
  column: string | null;
  change: PlannedChange;
  check: Check;
}

export function SendNotice({ urn, column, change, check }: Props) {
  const [isOpen, setIsOpen] = useState(false);
  const subject = column ? check.column?.urn : urn;
  const may = useGraph(MAY_SEND, { urn: subject ?? urn }).data?.entity?.can;
  const refusal =
    (!subject && "No source has listed this column. Send a notice for the whole dataset.") ||
    (check.owners.length === 0 && "Nothing that it reaches has an owner to tell.") ||
    (may?.allowed === false && "Only its owners and stewards can send a notice.");
  return (
    <>
      <Button icon={Send} disabledReason={refusal || null} onClick={() => setIsOpen(true)}>
        Notify owners
      </Button>
      {isOpen && subject && (
        <NoticeDialog {...{ subject, change, check }} onClose={() => setIsOpen(false)} />
      )}
    </>
  );
}

interface DialogProps extends Pick<Props, "change" | "check"> {
  subject: string;
  onClose: () => void;
}

function NoticeDialog({ subject, change, check, onClose }: DialogProps) {
  const sending = useAction(SEND);
  const [draft = NOTHING_TYPED, setDraft] = useDraft<typeof NOTHING_TYPED>(`notice ${subject}`);
  const [sentId, setSentId] = useState<string>();
  async function submit() {
    const input = {
      ref: { urn: subject },
      change,
      message: draft.message.trim() || null,
      effectiveAt: draft.day ? `${draft.day}T00:00:00Z` : null,
      discloseNames: draft.disclose,
    };
    const notice = (await sending.run({ input }))?.sendChangeNotice?.notice;
    if (!notice) return;
    setSentId(notice.id);
    setDraft(undefined);
  }
  function cancel() {
    setDraft(undefined);
    onClose();
  }
  return (
    <Dialog title="Notify owners" onClose={onClose}>
      {sentId ? (
        <div className="form">
          <Deliveries id={sentId} />
          <div>
            <Button autoFocus onClick={onClose}>
              Close
            </Button>
          </div>
        </div>
      ) : (
        <Form submit="Send notice" action={sending} onCancel={cancel} onSubmit={submit}>
          <p>To {check.owners.map(({ name }) => name).join(", ")}, by the workspace’s channels.</p>
          <Labelled label="Why, and what they should do">
            <textarea
              rows={3}
              value={draft.message}
              onChange={({ target }) => setDraft({ ...draft, message: target.value })}
            />
          </Labelled>
          <Labelled label="When it is to happen (UTC)">
            <input
              type="date"
              value={draft.day}
              onChange={({ target }) => setDraft({ ...draft, day: target.value })}
            />
          </Labelled>
          <label className="row">
            <input
              type="checkbox"
              checked={draft.disclose}
              onChange={({ target }) => setDraft({ ...draft, disclose: target.checked })}
            />
            Name what changes, even to owners who may not see it
          </label>
        </Form>
      )}
    </Dialog>
  );
}

function Deliveries({ id }: { id: string }) {
  const query = useGraph(SENT, { id }, { isLive: true });
  return (
    <Panel query={query} what="the deliveries" select={(data) => data.changeNotice}>
      {({ deliveries, restrictedCount, unownedCount, truncated }) => (
        <>
          <p role="status">
            The notice is queued.
            {unownedCount > 0 &&
              ` Nobody is told of ${counted(unownedCount, "thing")} with no owner.`}
            {restrictedCount > 0 &&
              ` Nobody is told of ${counted(restrictedCount, "thing")} that you may not see.`}
            {truncated && " The walk was cut short, so more may be affected."}
          </p>
          <Table aria-label="Deliveries" headings={["Owner", "Channel", "State"]}>
            {deliveries.map(({ owner, webhook, state, problem }) => (
              <tr key={`${ownerKey(owner)} ${webhook}`}>
                <td>{owner.name}</td>
                <td>{webhook}</td>
                <td>{[STATES[state], problem].filter(Boolean).join(". ")}</td>
              </tr>
            ))}
          </Table>
        </>
      )}
    </Panel>
  );
}
