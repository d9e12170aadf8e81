import "../review/review.css";

import { useState } from "react";

import { useAction } from "../api/useAction";
import { OwnerChips } from "../entity/OwnerLink";
import { graphql } from "../generated";
import type { LeakFragment, Restriction, ValueFlow } from "../generated/graphql";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { EntityLink } from "../ui/EntityLink";
import { Form, Labelled } from "../ui/Form";
import { Ago } from "../ui/Time";
import { announce, undoBy } from "../ui/Toast";
import { useDraft } from "../ui/useDraft";
import { Check } from "./controls";

graphql(`
  fragment Leak on AccessLeak {
    originName
    copyName
    restriction
    flow
    isSecondCatalog
    tags
    doubt
    hasRead
    lastReadAt
    origin {
      urn
    }
    copy {
      urn
    }
    path {
      column {
        urn
        qualifiedName
      }
    }
    job {
      urn
      name
    }
    owners {
      kind
      name
    }
    acceptance {
      user
      reason
      actor
      at
      origin {
        urn
        qualifiedName
      }
      copy {
        urn
        qualifiedName
      }
    }
  }
`);
const ACCEPT = graphql(`
  mutation AcceptLeak($input: AcceptLeakInput!) {
    acceptLeak(input: $input) {
      __typename
    }
  }
`);
const WITHDRAW = graphql(`
  mutation WithdrawLeakAcceptance($input: WithdrawLeakAcceptanceInput!) {
    withdrawLeakAcceptance(input: $input) {
      __typename
    }
  }
`);

const RESTRICTIONS: Record<Restriction, string> = {
  COLUMN_DENIED: "Denied",
  MASKED: "Masked",
  TABLE_DENIED: "Table denied",
};
const FLOWS: Record<ValueFlow, string> = {
  COPIED: "Copied to",
  HASHED: "Hashed into",
  AGGREGATED: "Summed up in",
};

interface Props {
  user: string;
  leaks: LeakFragment[];
  /** Makes the report again, which reloading the page does not. */
  onChange: () => void;
}

export function LeakList({ user, leaks, onChange }: Props) {
  const [accepting, setAccepting] = useState<LeakFragment>();
  // Withdrawing may reopen many leaks, and accepting again would change who accepted them.
  const [withdrawing, setWithdrawing] = useState<Acceptance>();
  return (
    <>
      {leaks.length > 0 && (
        <ul className="requests" aria-label="Leaks">
          {leaks.map((leak) => (
            <li key={`${leak.originName} ${leak.copyName}`} className="card request">
              <Facts leak={leak} />
              {leak.acceptance ? (
                <Button onClick={() => setWithdrawing(leak.acceptance ?? undefined)}>
                  Withdraw
                </Button>
              ) : (
                <Button onClick={() => setAccepting(leak)}>Accept</Button>
              )}
            </li>
          ))}
        </ul>
      )}
      {accepting && (
        <Accept
          user={user}
          leak={accepting}
          onChange={onChange}
          onClose={() => setAccepting(undefined)}
        />
      )}
      {withdrawing && (
        <Withdraw
          acceptance={withdrawing}
          onChange={onChange}
          onClose={() => setWithdrawing(undefined)}
        />
      )}
    </>
  );
}

type Acceptance = NonNullable<LeakFragment["acceptance"]>;

const scopeOf = ({ origin, copy, user }: Acceptance) =>
  `from ${origin.qualifiedName} to ${copy.qualifiedName}, for ${user ?? "every user"}`;

function Facts({ leak }: { leak: LeakFragment }) {
  const { acceptance, job, lastReadAt } = leak;
  const between = leak.path.slice(0, -1);
  return (
    <dl className="facts tight">
      <dt>{RESTRICTIONS[leak.restriction]}</dt>
      <dd className="wrap">
        <EntityLink urn={leak.origin.urn}>{leak.originName}</EntityLink>
        {leak.tags.map((tag) => (
          <span key={tag} className="badge warning">
            {tag}
          </span>
        ))}
      </dd>
      {between.length > 0 && (
        <div>
          <dt>Through</dt>
          <dd className="wrap">
            {between.map(({ column }) => (
              <EntityLink key={column.urn} urn={column.urn}>
                {column.qualifiedName}
              </EntityLink>
            ))}
          </dd>
        </div>
      )}
      <dt>{leak.isSecondCatalog ? "Readable as" : FLOWS[leak.flow]}</dt>
      <dd>
        <EntityLink urn={leak.copy.urn}>{leak.copyName}</EntityLink>
      </dd>
      {job && (
        <div>
          <dt>By the job</dt>
          <dd>
            <EntityLink urn={job.urn}>{job.name}</EntityLink>
          </dd>
        </div>
      )}
      <dt>Owners</dt>
      <dd>{leak.owners.length ? <OwnerChips owners={leak.owners} /> : "None"}</dd>
      <dt>Read by them</dt>
      <dd>
        {leak.hasRead ? (
          <>
            Yes
            {lastReadAt && (
              <>
                , last <Ago at={lastReadAt} />
              </>
            )}
          </>
        ) : leak.hasRead === null ? (
          "Not known"
        ) : (
          "In no recorded query"
        )}
      </dd>
      {leak.doubt && (
        <div>
          <dt>Doubt</dt>
          <dd>{leak.doubt}</dd>
        </div>
      )}
      {acceptance && (
        <div>
          <dt>Accepted</dt>
          <dd>
            By {acceptance.actor} <Ago at={acceptance.at} />, {scopeOf(acceptance)}:{" "}
            <span className="reason">{acceptance.reason}</span>
          </dd>
        </div>
      )}
    </dl>
  );
}

interface DialogProps {
  onChange: () => void;
  onClose: () => void;
}

function Accept({
  user,
  leak,
  onChange,
  onClose,
}: DialogProps & { user: string; leak: LeakFragment }) {
  const accept = useAction(ACCEPT);
  const [draft = { reason: "", isForAll: false }, setDraft] = useDraft<{
    reason: string;
    isForAll: boolean;
  }>(`leak ${leak.origin.urn} ${leak.copy.urn}`);
  function finish() {
    setDraft(undefined);
    onClose();
  }
  async function submit() {
    const input = {
      origin: { urn: leak.origin.urn },
      copy: { urn: leak.copy.urn },
      user: draft.isForAll ? null : user,
    };
    if (!(await accept.run({ input: { ...input, reason: draft.reason } }))) return;
    finish();
    onChange();
    announce(`Accepted the leak into ${leak.copyName}.`, () =>
      undoBy(WITHDRAW, { input })().finally(onChange),
    );
  }
  return (
    <Dialog title={`Accept the leak into ${leak.copyName}`} onClose={onClose}>
      <Form submit="Accept" action={accept} onSubmit={submit} onCancel={finish}>
        <Labelled label="Why it is intended">
          <textarea
            required
            rows={3}
            value={draft.reason}
            onChange={({ target }) => setDraft({ ...draft, reason: target.value })}
          />
        </Labelled>
        <Check checked={draft.isForAll} onChange={(isForAll) => setDraft({ ...draft, isForAll })}>
          For every user, not only {user}
        </Check>
      </Form>
    </Dialog>
  );
}

function Withdraw({ acceptance, onChange, onClose }: DialogProps & { acceptance: Acceptance }) {
  const withdraw = useAction(WITHDRAW);
  async function submit() {
    const { origin, copy, user } = acceptance;
    if (
      !(await withdraw.run({
        input: { origin: { urn: origin.urn }, copy: { urn: copy.urn }, user },
      }))
    )
      return;
    onClose();
    onChange();
  }
  return (
    <Dialog title="Withdraw the acceptance" onClose={onClose}>
      <Form submit="Withdraw" action={withdraw} onSubmit={submit} onCancel={onClose}>
        <p>It covers all the leaks {scopeOf(acceptance)}. They will be open again.</p>
      </Form>
    </Dialog>
  );
}
