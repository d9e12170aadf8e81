import { useGraph } from "../../api/useGraph";
import { graphql } from "../../generated";
import type { AuditAction } from "../../generated/graphql";
import { type StaleChoice, StaleNotice } from "../../ui/StaleEdit";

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

interface Props extends StaleChoice {
  /** The connection or catalog, and the kind of entry that tells who changed it. */
  name: string;
  action: AuditAction;
}

/** As `StaleEdit`, for what is recorded in the audit log and not in the change log. */
export function StaleSetup({ name, action, ...choice }: Props) {
  const entry = useGraph(AUDITED, {}).data?.auditLog?.nodes.find(
    (each) => each.action === action && (each.after as { name?: string } | null)?.name === name,
  );
  return <StaleNotice change={entry} {...choice} />;
}
