import "./canvas.css";

import { useMemo, useRef } from "react";

import { layOut } from "../layout/layout";
import { columnsOf, type Opened, type Trace } from "../model/columns";
import type { Graph } from "../model/graph";
import { narrowed, pathThrough, tracedPath } from "../model/paths";
import { useView } from "../useView";
import { Canvas } from "./Canvas";
import { Details } from "./Details";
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
  const scene = useMemo(() => {
    const shown = only ? narrowed(graph, only) : graph;
    return layOut(shown, columnsOf(shown, opened ?? [], traced));
  }, [graph, only, opened, traced]);

  return (
    <div className="graph">
      <Canvas
        scene={scene}
        path={path}
        pivot={pivot}
        actions={actions}
        standingOf={(key) => standingOf(key, graph, view, path)}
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
