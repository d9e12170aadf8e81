import { useState } from "react";

import { useAction } from "../api/useAction";
import { usePages } from "../api/usePages";
import { useViewer } from "../auth/viewer";
import { graphql } from "../generated";
import type { AccessDecision, RequestFragment } from "../generated/graphql";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Form, Labelled } from "../ui/Form";
import { sentence } from "../ui/format";
import { More } from "../ui/More";
import { Empty } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { useDraft } from "../ui/useDraft";
import { useUrlState } from "../ui/useUrlState";
import { RequestCard, subjectOf } from "./RequestCard";

graphql(`
  fragment Policies on Entity {
    policies: can(capability: MANAGE_ACCESS) {
      code
      reason
    }
  }
`);

const REQUESTS = graphql(`
  query AccessRequests($state: AccessRequestState, $after: String) {
    accessRequests(state: $state, first: 50, after: $after) {
      nodes {
        ...Request
        table {
          ...Policies
        }
        entity {
          ...Policies
        }
      }
      pageInfo {
        hasNextPage
        endCursor
      }
    }
  }
`);
const DECIDE = graphql(`
  mutation Decide($input: DecideAccessRequestInput!) {
    decideAccessRequest(input: $input) {
      __typename
    }
  }
`);

const MEANINGS: Record<AccessDecision, string> = {
  GRANT: "This grants them SELECT on it in the policy engine.",
  APPROVE: "This records your consent. The grant itself has to be made elsewhere.",
  DECLINE: "This closes the request. They will see your note.",
};

export function Decisions() {
  const [closed, setClosed] = useUrlState("closed");
  const pages = usePages(
    REQUESTS,
    { state: closed ? null : "OPEN" },
    (data) => data.accessRequests,
  );
  const me = useViewer().data?.viewer.username;
  const [deciding, setDeciding] = useState<Deciding>();
  const toolbar = (
    <label className="field">
      <input
        type="checkbox"
        checked={!!closed}
        onChange={(event) => setClosed(event.target.checked ? "1" : "")}
      />
      Show closed requests too
    </label>
  );
  return (
    <>
      <Panel query={pages} what="requests" select={(data) => data.accessRequests} toolbar={toolbar}>
        {() => (
          <>
            {!pages.nodes.length && !pages.loadMore && (
              <Empty title="No requests are waiting">
                Those for the schemas and tables that you own come here.
              </Empty>
            )}
            <ul className="requests">
              {pages.nodes.map((request) => {
                const own =
                  request.requester === me ? "Nobody decides their own request." : undefined;
                const policies = (request.table ?? request.entity)?.policies;
                const noGrant = policies?.code === "UNSUPPORTED" ? policies.reason : undefined;
                const button = (
                  decision: AccessDecision,
                  isFirstChoice: boolean,
                  reason?: string | null,
                ) => (
                  <Button
                    variant={isFirstChoice ? "primary" : "plain"}
                    disabledReason={own ?? reason}
                    onClick={() => setDeciding({ request, decision })}
                  >
                    {sentence(decision)}
                  </Button>
                );
                return (
                  <RequestCard key={request.id} request={request}>
                    {request.state === "OPEN" && (
                      <div className="wrap">
                        {button("GRANT", !noGrant, noGrant)}
                        {button("APPROVE", !!noGrant)}
                        {button("DECLINE", false)}
                      </div>
                    )}
                  </RequestCard>
                );
              })}
            </ul>
            <More pages={pages} />
          </>
        )}
      </Panel>
      {deciding && <DecisionDialog {...deciding} onClose={() => setDeciding(undefined)} />}
    </>
  );
}

interface Deciding {
  request: RequestFragment;
  decision: AccessDecision;
}

function DecisionDialog({ request, decision, onClose }: Deciding & { onClose: () => void }) {
  const decide = useAction(DECIDE);
  const [note = "", setNote] = useDraft<string>(`decision ${request.id}`);
  function finish() {
    setNote(undefined);
    onClose();
  }
  const input = { id: request.id, decision, note: note || null };
  return (
    <Dialog title={`${sentence(decision)} the request of ${request.requester}`} onClose={onClose}>
      <Form
        submit={sentence(decision)}
        action={decide}
        onCancel={finish}
        onSubmit={async () => (await decide.run({ input })) && finish()}
      >
        <p>
          <strong>{subjectOf(request)}</strong>
        </p>
        <p className="muted">{MEANINGS[decision]}</p>
        <Labelled label="Note (optional)">
          <textarea rows={2} value={note} onChange={(event) => setNote(event.target.value)} />
        </Labelled>
      </Form>
    </Dialog>
  );
}
