import { Route, X } from "lucide-react";

import { useGraph } from "../../api/useGraph";
import { graphql } from "../../generated";
import { Button } from "../../ui/Button";
import { EntityLink } from "../../ui/EntityLink";
import { ownersOf } from "./owners";
import type { Node } from "../model/graph";
import { flowOf } from "../model/names";
import { NodeName } from "../NodeName";
import { PlatformBadge } from "../../ui/Platform";
import { RequestAccess } from "../RequestAccess";
import { useView } from "../useView";
import { NOTHING_ISOLATED } from "./useNodeActions";

const OWNERS = graphql(`
  query LineageNodeOwners($urn: String!) {
    entity(ref: { urn: $urn }) {
      ...Owned
      deprecation {
        at
      }
      certification {
        at
      }
    }
  }
`);

interface Props {
  node: Node;
  isRoot: boolean;
  /** The walk that follows the chosen column ended early. */
  isCut: boolean;
}

/** The node whose path is isolated, and where to go from it. */
export function Details({ node, isRoot, isCut }: Props) {
  const [view, change] = useView();
  const flow = flowOf(node);
  const urn = node.entity?.urn ?? "";
  const entity = useGraph(OWNERS, { urn }, { enabled: Boolean(urn) }).data?.entity;
  const owners = entity && ownersOf(entity);
  return (
    <section className="wrap grow" aria-label="Chosen node">
      <div className="wrap details">
        <strong>
          <NodeName node={node} />
        </strong>
        {view.column && <span className="badge info">Column {view.column}</span>}
        {isCut && <span className="badge warning">Its path is cut short</span>}
        {node.entity && <PlatformBadge platform={node.entity.platform} />}
        {entity?.certification && <span className="badge success">Certified</span>}
        {entity?.deprecation && <span className="badge warning">Deprecated</span>}
        {flow && (
          <span className="muted">
            Part of <EntityLink urn={flow.urn}>{flow.name}</EntityLink>
          </span>
        )}
        {owners && owners.length > 0 && (
          <span className="muted">Owned by {owners.map(({ name }) => name).join(", ")}</span>
        )}
        {!node.entity && (
          <span className="muted">
            You may not see it. It is here so that the path stays whole.
          </span>
        )}
      </div>
      <RequestAccess node={node} />
      {node.entity && !isRoot && (
        <EntityLink
          className="button"
          urn={urn}
          view={{ tab: "lineage", ...(view.column && { node: node.key, column: view.column }) }}
        >
          Start from here
        </EntityLink>
      )}
      <Button
        icon={Route}
        aria-pressed={view.pathOnly}
        onClick={() => change({ pathOnly: !view.pathOnly, at: "" })}
      >
        Only this path
      </Button>
      <Button
        icon={X}
        variant="quiet"
        label="Clear the path"
        onClick={() => change(NOTHING_ISOLATED)}
      />
    </section>
  );
}
