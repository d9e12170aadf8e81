/** A card that stands for many like nodes, and lists the first few. */

import { Layers } from "lucide-react";

import { tint } from "../../ui/Platform";
import type { PlacedNode } from "../layout/scene";
import { LISTED_MEMBERS } from "../layout/sizes";
import { described, groupWords, shortName } from "../model/names";
import type { NodeActions } from "./NodeView";

interface Props {
  placed: PlacedNode;
  isActive: boolean;
  isOffPath: boolean;
  actions: NodeActions;
}

export function GroupView({ placed: { node, box }, isActive, isOffPath, actions }: Props) {
  const members = node.members ?? [];
  const { title, platform, place, rest } = groupWords(members);
  const tabIndex = isActive ? 0 : -1;
  const isOnePlatform = new Set(members.map(({ entity }) => entity?.platform)).size === 1;
  return (
    <div
      className={`node tinted held group ${isOffPath ? "off-path" : ""}`}
      data-key={node.key}
      style={{
        ...tint(isOnePlatform && !isOffPath ? members[0]?.entity?.platform : undefined),
        left: box.left,
        top: box.top,
        width: box.right - box.left,
        height: box.bottom - box.top,
      }}
    >
      <div className="node-header">
        <button
          type="button"
          className="node-face"
          tabIndex={tabIndex}
          title={`${title}, ${place}. Show them all`}
          onClick={() => actions.unfold(node.key)}
        >
          <span className="node-strip">
            <span className="glyph">
              <Layers size={13} aria-hidden />
            </span>
            <span className="truncate">{platform}</span>
          </span>
          <span className="node-title truncate">{title}</span>
          <span className="node-note truncate">{place}</span>
        </button>
      </div>
      <ul className="node-rows" aria-label={`${title}, ${place}`}>
        {members.slice(0, LISTED_MEMBERS).map((member) => (
          <li key={member.key}>
            <button
              type="button"
              tabIndex={tabIndex}
              title={described(member)}
              onClick={() => actions.isolate(member.key)}
            >
              <span className="truncate">{shortName(member)}</span>
            </button>
          </li>
        ))}
        <li>
          <button
            type="button"
            className="rest"
            tabIndex={tabIndex}
            onClick={() => actions.unfold(node.key)}
          >
            {rest}
          </button>
        </li>
      </ul>
    </div>
  );
}
