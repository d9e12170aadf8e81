import { Hand } from "lucide-react";

import { useAction } from "../api/useAction";
import { graphql } from "../generated";
import type { IncidentDetailFragment } from "../generated/graphql";
import { Withheld } from "../ui/Absent";
import { Button } from "../ui/Button";
import { useAttention } from "../ui/focus";
import { Form, Labelled } from "../ui/Form";
import { Notice } from "../ui/Notice";
import { Ago } from "../ui/Time";
import { announce } from "../ui/Toast";
import { useDraft } from "../ui/useDraft";

const ACKNOWLEDGE = graphql(`
  mutation AcknowledgeIncident($id: ID!, $note: String) {
    acknowledgeIncident(input: { id: $id, note: $note, expectedState: OPEN }) {
      __typename
    }
  }
`);

const REFUSAL = "This needs a steward, or an owner of its cause or of a dataset that it affects.";

interface Props {
  incident: IncidentDetailFragment;
  isAllowed: boolean;
}

/** Who is looking into an incident, or the form by which the user says that they are. */
export function Acknowledge({ incident: { id, state, acknowledgement }, isAllowed }: Props) {
  const [note, setNote] = useDraft<string>(`acknowledgement ${id}`);
  const action = useAction(ACKNOWLEDGE);
  async function submit() {
    if (!(await action.run({ id, note }))) return;
    setNote(undefined);
    announce("You acknowledged the incident.");
  }
  if (note !== undefined && (state === "OPEN" || action.running)) {
    return (
      <Form
        submit="Acknowledge"
        action={action}
        onSubmit={submit}
        onCancel={() => setNote(undefined)}
      >
        <Labelled label="What you know, or are doing (optional)">
          <textarea
            autoFocus
            rows={3}
            value={note}
            onChange={(event) => setNote(event.target.value)}
          />
        </Labelled>
      </Form>
    );
  }
  if (state === "OPEN") {
    return (
      <div className="wrap">
        <Button
          variant="primary"
          icon={Hand}
          disabledReason={isAllowed ? undefined : REFUSAL}
          onClick={() => setNote("")}
        >
          Acknowledge
        </Button>
        <span className="muted">Nobody has said that they are looking into it.</span>
      </div>
    );
  }
  return (
    <>
      {acknowledgement ? (
        <div className="card stack tight">
          <strong>
            {acknowledgement.actor} acknowledged it <Ago at={acknowledgement.at} />.
          </strong>
          {acknowledgement.note && <p className="written-text">{acknowledgement.note}</p>}
        </div>
      ) : (
        state === "ACKNOWLEDGED" && (
          <p>
            <Withheld>Who acknowledged it is shown to those who see its cause.</Withheld>
          </p>
        )
      )}
      {note && (
        <Unsent note={note} isClosed={state === "CLOSED"} onDiscard={() => setNote(undefined)} />
      )}
    </>
  );
}

function Unsent(props: { note: string; isClosed: boolean; onDiscard: () => void }) {
  return (
    <div ref={useAttention(true)} tabIndex={-1}>
      <Notice tone="warning">
        <div className="stack tight">
          <strong>
            It was {props.isClosed ? "closed" : "acknowledged"} while you were writing, so your note
            was not saved.
          </strong>
          <p className="written-text">{props.note}</p>
          <div>
            <Button onClick={props.onDiscard}>Discard my note</Button>
          </div>
        </div>
      </Notice>
    </div>
  );
}
