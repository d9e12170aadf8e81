import "./canvas.css";

import { useMemo, useRef, useState } from "react";

import { layOut } from "../layout/layout";
import { columnsOf, type Opened, type Trace } from "../model/columns";
import type { Graph } from "../model/graph";
import { grouped, groupedPath } from "../model/groups";
import { narrowed, pathThrough, tracedPath } from "../model/paths";
import { useView } from "../useView";
import { Canvas } from "./Canvas";
import { Details } from "./Details";
import { Finder } from "./Finder";
import { Legend } from "./Legend";
import { standingOf, useNodeActions } from "./useNodeActions";

interface Props {
  graph: Graph;
  opened: readonly Opened[] | undefined;
  trace: Trace | undefined;
}

export function GraphView({ graph, opened, trace }: Props) {
  const [view] = useView();
  const chosen = graph.nodes.get(view.node);
  const pivot = useRef(chosen?.key ?? graph.rootKey);
  const actions = useNodeActions(pivot);

  const path = useMemo(
    () => chosen && (trace ? tracedPath(trace) : pathThrough(graph, chosen.key)),
    [graph, chosen, trace],
  );
  const only = view.pathOnly ? path : undefined;
  const traced = chosen && trace;
  const shown = useMemo(() => (only ? narrowed(graph, only) : graph), [graph, only]);

  // What the user has chosen, opened, expanded or found stays out of any group.
  const [found, setFound] = useState({ key: "" });
  const kept = [view.node, found.key, ...view.opened, ...view.upstream, ...view.downstream];
  // As text, so that a change to the rest of the view lays nothing out again.
  const folding = view.ungrouped ? "" : JSON.stringify([kept, view.unfolded]);
  const grouping = useMemo(() => {
    if (!folding) return { graph: shown, parts: new Map<string, string[]>() };
    const [keys, unfolded] = JSON.parse(folding) as [string[], string[]];
    return grouped(shown, new Set([shown.rootKey, ...keys]), unfolded);
  }, [shown, folding]);
  const drawn = grouping.graph;
  const scene = useMemo(
    () => layOut(drawn, columnsOf(drawn, opened ?? [], traced)),
    [drawn, opened, traced],
  );
  const drawnPath = useMemo(() => path && groupedPath(path, grouping), [path, grouping]);

  return (
    <div className="graph">
      <Canvas
        scene={scene}
        path={drawnPath}
        finder={<Finder graph={shown} onFound={(key) => setFound({ key })} />}
        found={found}
        pivot={pivot}
        actions={actions}
        standingOf={(key) => standingOf(key, graph, view, drawnPath)}
      />
      <div className="graph-footer">
        {chosen ? (
          <Details
            key={chosen.key}
            node={chosen}
            isRoot={chosen.key === graph.rootKey}
            isCut={Boolean(trace?.walk.truncated)}
          />
        ) : (
          <Legend graph={graph} hasIndirect={scene.links.some(({ link }) => link.indirect)} />
        )}
      </div>
    </div>
  );
}
