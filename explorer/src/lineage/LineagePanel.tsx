import "./lineage.css";

import { Panel } from "../ui/Panel";
import { GraphView } from "./canvas/GraphView";
import { Caveats } from "./Caveats";
import { ModePicker, WalkControls } from "./Controls";
import { Followed } from "./Followed";
import { ImpactView } from "./impact/ImpactView";
import { LineageList } from "./LineageList";
import type { Trace } from "./model/columns";
import type { Graph } from "./model/graph";
import { fullName } from "./model/names";
import { together } from "./together";
import { useColumns } from "./useColumns";
import { useLineage } from "./useLineage";
import { useView, type View } from "./useView";

/** The lineage of a dataset, job or asset: as a graph, as lists, or as what a change would reach. */
export default function LineagePanel({ urn }: { urn: string }) {
  const [view] = useView();
  return (
    <div className={view.wide && view.mode === "graph" ? "lineage wide" : "lineage"}>
      <ModePicker />
      {view.mode === "impact" ? <ImpactView urn={urn} /> : <WalkView urn={urn} />}
    </div>
  );
}

function WalkView({ urn }: { urn: string }) {
  const [view] = useView();
  const lineage = useLineage(urn, view);
  const columns = useColumns(view);
  return (
    <Panel
      query={together(lineage.data, [lineage, columns])}
      what="lineage"
      select={(graph) => graph}
      toolbar={<WalkControls />}
      fill={view.mode === "graph"}
    >
      {(graph) => (
        <>
          <Caveats graph={graph} />
          {view.column && (view.mode === "list" || !graph.nodes.has(view.node)) && (
            <Followed>{followed(graph, view, columns.data?.trace)}</Followed>
          )}
          {view.mode === "list" ? (
            <LineageList
              graph={graph}
              trace={graph.nodes.has(view.node) ? columns.data?.trace : undefined}
            />
          ) : (
            <GraphView graph={graph} opened={columns.data?.opened} trace={columns.data?.trace} />
          )}
        </>
      )}
    </Panel>
  );
}

function followed(graph: Graph, view: View, trace: Trace | undefined): string {
  const node = graph.nodes.get(view.node);
  if (!node) return `You follow the column ${view.column} of a dataset that is not in this view.`;
  const column = `the column ${view.column} of ${fullName(node)}`;
  if (!trace) return `You follow ${column}. Its path has not been loaded, so all is listed.`;
  return `Only the path of ${column} is listed.${trace.walk.truncated ? " It is cut short." : ""}`;
}
