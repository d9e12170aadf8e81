import "./node-name.css";

import { Lock } from "lucide-react";

import { Host } from "../entity/Host";
import { EntityLink } from "../ui/EntityLink";
import { KindIcon } from "../ui/KindIcon";
import type { Named } from "./model/graph";
import { fullName } from "./model/names";

/** A node in running text or a table: a link to its page, or a lock. */
export function NodeName({ node }: { node: Named }) {
  return node.entity ? (
    <span className="node-name">
      <KindIcon kind={node.kind} />
      <span>
        <EntityLink urn={node.entity.urn}>{fullName(node)}</EntityLink>
        <Host of={node.entity} />
      </span>
    </span>
  ) : (
    <span className="node-name muted">
      <Lock size={14} aria-hidden />
      {fullName(node)}
    </span>
  );
}
