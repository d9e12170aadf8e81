/** A sync's state, and the buttons that start one. */

import { RefreshCw } from "lucide-react";

import { useAction } from "../api/useAction";
import { graphql } from "../generated";
import type { SyncedFragment } from "../generated/graphql";
import { reloadTree } from "../tree/useRows";
import { Button } from "../ui/Button";
import { ActionError } from "../ui/Notice";
import { Ago } from "../ui/Time";
import { announce } from "../ui/Toast";
import { Confirm } from "./Confirm";

graphql(`
  fragment Synced on SyncStatus {
    subject
    name
    state
    finishedAt
    succeededAt
    heldCatalogs
  }
`);
const SYNC = graphql(`
  mutation SyncNow($input: SyncInput!) {
    sync(input: $input) {
      syncs {
        name
        state
      }
    }
  }
`);

const STATES = {
  SUCCEEDED: { tone: "success", text: "Synced" },
  HELD: { tone: "warning", text: "Removals held" },
  FAILED: { tone: "danger", text: "Failed" },
};

/** `isStale` is for a sync that succeeded, but too long ago. */
export function SyncState({ sync, isStale }: { sync: SyncedFragment; isStale?: boolean }) {
  if (!sync.state || !sync.finishedAt) return <span className="badge">Not synced yet</span>;
  const isOverdue = isStale && sync.state === "SUCCEEDED";
  const { tone, text } = isOverdue ? { tone: "warning", text: "Overdue" } : STATES[sync.state];
  return (
    <span className="wrap">
      <span className={`badge ${tone}`}>{text}</span>
      <span className="muted">
        <Ago at={sync.finishedAt} />
        {sync.state === "FAILED" &&
          (sync.succeededAt ? (
            <>
              , last worked <Ago at={sync.succeededAt} />
            </>
          ) : (
            ", never worked"
          ))}
      </span>
    </span>
  );
}

function useSync(name: string | undefined) {
  const action = useAction(SYNC);
  async function run(acceptRemovals: boolean) {
    const done = await action.run({ input: { names: name ? [name] : null, acceptRemovals } });
    if (!done?.sync) return false;
    void reloadTree();
    const ended = (state: string) =>
      done.sync?.syncs.flatMap((each) => (each.state === state ? each.name : [])).join(", ");
    if (ended("FAILED")) announce(`The sync of ${ended("FAILED")} failed.`);
    else if (ended("HELD")) announce(`The sync of ${ended("HELD")} holds back its removals.`);
    else announce(`Synced ${name ?? "everything"}.`);
    return true;
  }
  return { ...action, run };
}

/** With no `name`, it syncs every engine and source. */
export function SyncNow({ name, disabledReason }: { name?: string; disabledReason?: string }) {
  const sync = useSync(name);
  return (
    <>
      <Button
        icon={RefreshCw}
        aria-label={name && `Sync now: ${name}`}
        disabled={sync.running}
        disabledReason={disabledReason}
        onClick={() => void sync.run(false)}
      >
        {sync.running ? "Syncing…" : name ? "Sync now" : "Sync all"}
      </Button>
      <ActionError error={sync.error} />
    </>
  );
}

export function AcceptRemovals({ sync: { name, state, heldCatalogs } }: { sync: SyncedFragment }) {
  const sync = useSync(name);
  if (state !== "HELD") return null;
  return (
    <Confirm
      button={{ children: "Accept removals" }}
      question={`Accept the removals of ${name}?`}
      answer="Sync and remove"
      action={sync}
      onConfirm={() => sync.run(true)}
    >
      <p>
        The last sync found much of {heldCatalogs.join(", ") || "what it had"} gone, which a lost
        privilege can also cause. Whatever is still gone now will be removed.
      </p>
    </Confirm>
  );
}
