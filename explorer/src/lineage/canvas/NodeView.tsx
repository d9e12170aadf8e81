/** One node: a card for a dataset or an asset, a disc for a job. */

import { Columns3, Ellipsis, Lock, Minus, Plus, Workflow } from "lucide-react";
import { memo } from "react";
import { Link } from "react-router";

import { entityPath } from "../../ui/EntityLink";
import { KindIcon } from "../../ui/KindIcon";
import type { PlacedNode } from "../layout/scene";
import { type Card, WHOLE } from "../model/columns";
import { hasMore, type Node, type Side, SIDES } from "../model/graph";
import {
  described,
  flowOf,
  fullName,
  platformAndHost,
  platformLabel,
  shortName,
  whereabouts,
} from "../model/names";
import { tint } from "../../ui/Platform";

export interface NodeActions {
  isolate: (key: string, column?: string) => void;
  toggleColumns: (key: string) => void;
  unfold: (key: string) => void;
  toggleExpansion: (node: Node, side: Side) => void;
}

export type Expander = "can-expand" | "expanded" | "out-of-reach";

/** Flat, so that a node is rendered again only when its own standing changes. */
export interface Standing extends Record<Side, Expander> {
  isRoot: boolean;
  isOpened: boolean;
  isOffPath: boolean;
  /** The column that is followed from it, or "" if its whole path is isolated. */
  chosen: string | undefined;
}

interface Props extends Standing {
  placed: PlacedNode;
  isActive: boolean;
  actions: NodeActions;
}

export const NodeView = memo(function NodeView(props: Props) {
  const {
    placed: { node, card, box },
    actions,
    isActive,
    isRoot,
    isOpened,
    isOffPath,
    chosen,
  } = props;
  const isJob = node.kind === "DATA_JOB";
  const tabIndex = isActive ? 0 : -1;
  const looks = {
    root: isRoot,
    restricted: !node.entity,
    "off-path": isOffPath,
    chosen: chosen === "",
  };
  const classes = Object.entries(looks).flatMap(([name, holds]) => (holds ? name : []));
  return (
    <div
      className={["node tinted", isJob ? "job" : "held", ...classes].join(" ")}
      data-key={node.key}
      style={{
        ...tint(isOffPath ? undefined : node.entity?.platform),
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
          title={described(node)}
          aria-pressed={chosen === ""}
          aria-current={isRoot || undefined}
          onClick={() => actions.isolate(node.key)}
        >
          {isJob ? <JobFace node={node} /> : <CardFace node={node} />}
        </button>
        {node.kind === "DATASET" && node.entity && (
          <button
            type="button"
            className="node-columns"
            tabIndex={tabIndex}
            title={isOpened ? "Hide columns" : "Show columns"}
            aria-label={`Columns of ${fullName(node)}`}
            aria-expanded={isOpened}
            onClick={() => actions.toggleColumns(node.key)}
          >
            <Columns3 size={13} aria-hidden />
          </button>
        )}
      </div>
      {SIDES.map((side) => (
        <ExpandButton key={side} {...{ node, side, tabIndex, actions }} state={props[side]} />
      ))}
      {card && <Rows {...{ node, card, chosen, tabIndex, actions }} />}
    </div>
  );
});

function Glyph({ node, size }: { node: Node; size: number }) {
  return (
    <span className="glyph">
      {node.entity ? <KindIcon kind={node.kind} size={size} /> : <Lock size={size} aria-hidden />}
    </span>
  );
}

function CardFace({ node }: { node: Node }) {
  return (
    <>
      <span className="node-strip">
        <Glyph node={node} size={13} />
        <span className="truncate">{platformAndHost(node)}</span>
      </span>
      <span className="node-title truncate">{shortName(node)}</span>
      <span className="node-note truncate">{whereabouts(node)}</span>
    </>
  );
}

function JobFace({ node }: { node: Node }) {
  const flow = flowOf(node);
  return (
    <>
      <span className="node-note truncate">
        {flow && <Workflow size={10} aria-hidden />}
        {flow?.name}
      </span>
      <span className="node-title truncate">{shortName(node)}</span>
      <Glyph node={node} size={17} />
      <span className="node-note platform truncate">
        {node.entity ? platformLabel(node) : "Job"}
      </span>
    </>
  );
}

interface PartProps {
  node: Node;
  tabIndex: number;
  actions: NodeActions;
}

function ExpandButton({
  node,
  side,
  state,
  tabIndex,
  actions,
}: PartProps & { side: Side; state: Expander }) {
  const isExpanded = state === "expanded";
  if (!isExpanded && !hasMore(node, side)) return null;
  if (state === "out-of-reach") {
    const words = `There is more ${side}, which cannot be loaded from a restricted node`;
    return (
      <span className={`expander ${side}`} role="img" title={words} aria-label={words}>
        <Ellipsis aria-hidden />
      </span>
    );
  }
  return (
    <button
      type="button"
      className={`expander ${side}`}
      tabIndex={tabIndex}
      title={`${isExpanded ? "Less" : "More"} ${side}`}
      aria-label={`More ${side} of ${fullName(node)}`}
      aria-expanded={isExpanded}
      onClick={() => actions.toggleExpansion(node, side)}
    >
      {isExpanded ? <Minus aria-hidden /> : <Plus aria-hidden />}
    </button>
  );
}

function Rows({
  node,
  card,
  chosen,
  tabIndex,
  actions,
}: PartProps & { card: Card; chosen: string | undefined }) {
  return (
    <ul className="node-rows" aria-label={`Columns of ${fullName(node)}`}>
      {card.rows.map(({ path, dataType, traced }) => (
        <li key={path} className={traced ? "traced" : undefined}>
          {path === WHOLE ? (
            <em>{node.kind === "DATASET" ? "Filters and joins" : "All of it"}</em>
          ) : (
            <button
              type="button"
              tabIndex={tabIndex}
              title={[path, dataType].filter(Boolean).join(" ")}
              aria-pressed={chosen === path}
              onClick={() => actions.isolate(node.key, path)}
            >
              <span className="truncate">{path}</span>{" "}
              <span className="node-note truncate">{dataType}</span>
            </button>
          )}
        </li>
      ))}
      {card.notes.map((note, at) => (
        <li key={note}>
          {at === 0 && card.restIn === "card" ? (
            <button
              type="button"
              className="rest"
              tabIndex={tabIndex}
              title="Show them"
              onClick={() => actions.unfold(node.key)}
            >
              {note}
            </button>
          ) : at === 0 && card.restIn && node.entity ? (
            <Link className="rest" tabIndex={tabIndex} to={entityPath(node.entity.urn)}>
              {note}
            </Link>
          ) : (
            <em>{note}</em>
          )}
        </li>
      ))}
    </ul>
  );
}
