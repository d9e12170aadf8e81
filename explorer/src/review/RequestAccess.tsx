import { KeyRound } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";

import { useAction } from "../api/useAction";
import { graphql } from "../generated";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Form, Labelled } from "../ui/Form";
import { useDraft } from "../ui/useDraft";

const REQUEST = graphql(`
  mutation RequestTable($input: RequestAccessInput!) {
    requestAccess(input: $input) {
      isRepeat
    }
  }
`);

interface Props {
  /** Left out, the user types a name. A table that they do not see has only its URN. */
  table?: { urn: string; name?: string };
  /** In place of `table`: the key of a restricted node in a lineage graph. */
  nodeKey?: string;
  variant?: "plain" | "primary";
}

export function RequestAccess({ table, nodeKey, variant }: Props) {
  const [isOpen, setIsOpen] = useState(false);
  return (
    <>
      <Button icon={KeyRound} variant={variant} onClick={() => setIsOpen(true)}>
        Request access
      </Button>
      {isOpen && <RequestDialog table={table} nodeKey={nodeKey} onClose={() => setIsOpen(false)} />}
    </>
  );
}

function RequestDialog({ table, nodeKey, onClose }: Props & { onClose: () => void }) {
  const request = useAction(REQUEST);
  const [draft = { name: "", reason: "" }, setDraft] = useDraft<{ name: string; reason: string }>(
    `request ${nodeKey ?? table?.urn ?? ""}`,
  );
  const { name, reason } = draft;
  const [sent, setSent] = useState<{ isRepeat: boolean } | null>();
  const ref = table ? { urn: table.urn } : { name: name.trim() };
  const input = nodeKey ? { nodeKey, reason } : { ref, reason };
  async function submit() {
    const done = await request.run({ input });
    if (!done) return;
    setSent(done.requestAccess);
    setDraft(undefined);
  }
  function cancel() {
    setDraft(undefined);
    onClose();
  }
  const recorded = `Your request is recorded. ${table?.name ? "The table's" : "If that table exists, its"} owners will find it in their queue.`;
  return (
    <Dialog
      title={`Request access to ${table ? (table.name ?? "this table") : "a table"}`}
      onClose={onClose}
    >
      {sent ? (
        <div className="form">
          <p role="status">
            {sent.isRepeat
              ? "You had asked for this already. That request is still open, and now has this reason."
              : recorded}{" "}
            Follow it under{" "}
            <Link to="/requests" onClick={onClose}>
              My requests
            </Link>
            .
          </p>
          <div>
            <Button autoFocus onClick={onClose}>
              Close
            </Button>
          </div>
        </div>
      ) : (
        <Form submit="Send request" action={request} onCancel={cancel} onSubmit={submit}>
          {!table && !nodeKey && (
            <Labelled label="Table">
              <input
                required
                placeholder="catalog.schema.table"
                value={name}
                onChange={(event) => setDraft({ ...draft, name: event.target.value })}
              />
            </Labelled>
          )}
          <Labelled label="Why you need it">
            <textarea
              required
              rows={3}
              value={reason}
              onChange={(event) => setDraft({ ...draft, reason: event.target.value })}
            />
          </Labelled>
        </Form>
      )}
    </Dialog>
  );
}
