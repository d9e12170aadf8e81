import type { ReactNode } from "react";

import { useGraph } from "../../api/useGraph";
import { graphql } from "../../generated";
import type { AuditAction } from "../../generated/graphql";
import { Button } from "../../ui/Button";
import { useAttention } from "../../ui/focus";
import { Notice } from "../../ui/Notice";
import { Ago } from "../../ui/Time";

const AUDITED = graphql(`
  query LatestAudited {
    auditLog(newestFirst: true, first: 100) {
      nodes {
        actor
        at
        action
        after
      }
    }
  }
`);

interface Props {
  /** The connection or catalog, and the kind of entry that tells who changed it. */
  name: string;
  action: AuditAction;
  onKeep: () => void;
  onDiscard: () => void;
  /** What they changed. */
  children: ReactNode;
}

/** As `StaleEdit`, for what is recorded in the audit log and not in the change log. */
export function StaleSetup({ name, action, onKeep, onDiscard, children }: Props) {
  const entry = useGraph(AUDITED, {}).data?.auditLog?.nodes.find(
    (each) => each.action === action && (each.after as { name?: string } | null)?.name === name,
  );
  return (
    <div ref={useAttention(true)} tabIndex={-1}>
      <Notice tone="warning">
        <div className="stack tight">
          <strong>
            {entry?.actor ?? "Someone"} changed this {entry && <Ago at={entry.at} />}, while you
            were editing.
          </strong>
          {children}
          <div className="wrap">
            <Button onClick={onKeep}>Keep my changes</Button>
            <Button onClick={onDiscard}>Discard mine</Button>
          </div>
        </div>
      </Notice>
    </div>
  );
}
