/** Says where an answer is not the whole truth. */

import { counted } from "../ui/format";
import { Notice } from "../ui/Notice";
import type { Graph } from "./model/graph";
import { useView } from "./useView";

const HIGHER_LIMIT = 5000;

export function Caveats({ graph }: { graph: Graph }) {
  const [view, change] = useView();
  return (
    <>
      {graph.truncated && (
        <Notice tone="warning">
          <div className="row">
            <span className="grow">
              <strong>Cut short.</strong> This shows {counted(graph.nodes.size, "node")}, and there
              are more within this depth. A node that leads to more has a plus sign in the graph.
            </span>
            {view.limit < HIGHER_LIMIT && (
              <button
                type="button"
                className="lineage-action"
                onClick={() => change({ limit: HIGHER_LIMIT })}
              >
                Load up to {HIGHER_LIMIT.toLocaleString("en")}
              </button>
            )}
          </div>
        </Notice>
      )}
      <StaleSources warnings={graph.warnings} />
      {view.date && (
        <Notice>The edges as they were at the end of {view.date} (UTC), with today’s names.</Notice>
      )}
    </>
  );
}

export function StaleSources({ warnings }: { warnings: Graph["warnings"] }) {
  if (warnings.length === 0) return null;
  return (
    <Notice tone="warning">
      <details>
        <summary>
          <strong>May be incomplete.</strong> See: {warnings.map(({ source }) => source).join(", ")}
          .
        </summary>
        {warnings.map(({ source, message }) => (
          <p key={source}>
            {source}: {message}
          </p>
        ))}
      </details>
    </Notice>
  );
}
