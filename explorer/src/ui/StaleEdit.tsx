import type { ReactNode } from "react";

import { useGraph } from "../api/useGraph";
import { graphql } from "../generated";
import type { ChangeAction } from "../generated/graphql";
import { Button } from "./Button";
import { useAttention } from "./focus";
import { Notice } from "./Notice";
import { Ago } from "./Time";

const CHANGES = graphql(`
  query LatestChanges($urn: String!) {
    changes(ref: { urn: $urn }, newestFirst: true, first: 100) {
      nodes {
        actor
        at
        action
        after
        entity {
          urn
        }
      }
    }
  }
`);

export interface StaleChoice {
  onKeep: () => void;
  onDiscard: () => void;
  /** What they changed. */
  children: ReactNode;
}

interface Props extends StaleChoice {
  /** The entity, and the kind of change, by which the log tells who made it. */
  urn: string;
  action: ChangeAction;
  /** The logged value that it must have, for what a source can change with no entry in the log. */
  after?: unknown;
}

/** For a `Form`'s `stale`: who changed what under a draft, by the change log. */
export function StaleEdit({ urn, action, after, ...choice }: Props) {
  const latest = useGraph(CHANGES, { urn }).data?.changes?.nodes.find(
    (each) => each.action === action && each.entity?.urn === urn,
  );
  const change = after === undefined || latest?.after === after ? latest : undefined;
  return <StaleNotice change={change} {...choice} />;
}

interface NoticeProps extends StaleChoice {
  change: { actor: string | null; at: string } | undefined;
}

/** A change that was made under a draft, and the two ways on. */
export function StaleNotice({ change, onKeep, onDiscard, children }: NoticeProps) {
  return (
    <div ref={useAttention(true)} tabIndex={-1}>
      <Notice tone="warning">
        <div className="stack tight">
          <strong>
            {change?.actor ? (
              <>
                {change.actor} changed this <Ago at={change.at} />, while you were editing.
              </>
            ) : (
              "This was changed while you were editing."
            )}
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
