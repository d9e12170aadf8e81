/** What the controls of a node do to the view, and how the view makes a node look. */

import { type RefObject, useMemo } from "react";

import type { Graph, Node, Side } from "../model/graph";
import type { Path } from "../model/paths";
import { currentView, toggled, useView, type View } from "../useView";
import type { Expander, NodeActions, Standing } from "./NodeView";

export const NOTHING_ISOLATED = { node: "", column: "", pathOnly: false };

export function useNodeActions(pivot: RefObject<string>): NodeActions {
  const [, change] = useView();
  return useMemo(
    () => ({
      isolate(node, column = "") {
        pivot.current = node;
        const view = currentView();
        change(view.node === node && view.column === column ? NOTHING_ISOLATED : { node, column });
      },
      toggleColumns(key) {
        pivot.current = key;
        const { opened, unfolded } = currentView();
        change({ opened: toggled(opened, key), unfolded: unfolded.filter((each) => each !== key) });
      },
      unfold(key) {
        pivot.current = key;
        change({ unfolded: [...currentView().unfolded, key] });
      },
      toggleExpansion(node, side) {
        pivot.current = node.key;
        change(
          node.entity
            ? { [side]: toggled(currentView()[side], node.key) }
            : { depth: Math.abs(node.hops) + 1 },
        );
      },
    }),
    [change, pivot],
  );
}

export function standingOf(
  key: string,
  graph: Graph,
  view: View,
  path: Path | undefined,
): Standing {
  const node = graph.nodes.get(key);
  const expander = (side: Side): Expander => {
    if (view[side].includes(key)) return "expanded";
    return node && (node.entity || liesOnTheWay(node, side, view)) ? "can-expand" : "out-of-reach";
  };
  return {
    isRoot: key === graph.rootKey,
    isOpened: view.opened.includes(key),
    isOffPath: Boolean(path && !path.nodes.has(key)),
    chosen: view.node === key ? view.column : undefined,
    upstream: expander("upstream"),
    downstream: expander("downstream"),
  };
}

/** No walk can start at a restricted node, but a deeper one from the root passes through it. */
function liesOnTheWay({ hops }: Node, side: Side, { depth, direction }: View): boolean {
  const steps = side === "upstream" ? -hops : hops;
  return depth !== null && steps >= depth && (direction === "both" || direction === side);
}
