/** The graph as tables, for reading, copying and screen readers. */

import { type ReactNode, useMemo, useState } from "react";

import { Button } from "../ui/Button";
import { EntityLink } from "../ui/EntityLink";
import { counted, sentence, utc } from "../ui/format";
import { Table } from "../ui/Table";
import type { Trace } from "./model/columns";
import { type Edge, type Graph, hasMore, type Node, type Side, SIDES } from "./model/graph";
import { edgeLabel, flowOf } from "./model/names";
import { distances, narrowed, tracedPath } from "./model/paths";
import { NodeName } from "./NodeName";
import { PlatformBadge } from "../ui/Platform";
import { RequestAccess } from "./RequestAccess";
import { useView } from "./useView";

const ROWS_AT_ONCE = 100;

/** With `trace`, it lists only the path of that column. */
export function LineageList({ graph, trace }: { graph: Graph; trace: Trace | undefined }) {
  const [view] = useView();
  const shown = useMemo(() => (trace ? narrowed(graph, tracedPath(trace)) : graph), [graph, trace]);
  const { upstream, downstream, beside, jobs, steps } = useMemo(() => grouped(shown), [shown]);
  const distanceOf = ({ key }: Node, sides: readonly Side[]) =>
    sides
      .flatMap((side) => {
        const count = steps[side].get(key);
        return count ? `${counted(count, "step")} ${side}` : [];
      })
      .join(", ");
  const table = (title: string, nodes: Node[], side?: Side) => (
    <Section title={title} headings={["Name", "Platform", "Distance", "Notes"]} items={nodes}>
      {(node) => (
        <NodeRow
          key={node.key}
          node={node}
          side={side}
          distance={distanceOf(node, side ? [side] : SIDES)}
        />
      )}
    </Section>
  );
  const datasets = (nodes: Node[]) => nodes.filter((node) => node.kind === "DATASET");
  const assets = [...upstream, ...downstream].filter((node) => node.kind !== "DATASET");
  return (
    <div className="stack lineage-list">
      {view.direction !== "downstream" &&
        table("Upstream datasets", datasets(upstream), "upstream")}
      {!view.datasetsOnly && table("Processing jobs", jobs)}
      {view.direction !== "upstream" &&
        table("Downstream datasets", datasets(downstream), "downstream")}
      {assets.length > 0 && table("Charts, dashboards and ML assets", [...new Set(assets)])}
      {beside.length > 0 && table("On other branches", beside)}
      <Section
        title="Edges"
        headings={["From", "Edge", "To", "Known from", "Last seen"]}
        items={shown.edges}
      >
        {(edge) => <EdgeRow key={edge.key} edge={edge} graph={graph} />}
      </Section>
    </div>
  );
}

/** Nearest first. What is in a cycle with the root is on both sides of it. */
function grouped(graph: Graph) {
  const steps = {
    upstream: distances(graph, "upstream"),
    downstream: distances(graph, "downstream"),
  };
  const others = [...graph.nodes.values()].filter((node) => node.key !== graph.rootKey);
  const held = others.filter((node) => node.kind !== "DATA_JOB");
  const on = (side: Side) => {
    const stepsTo = ({ key }: Node) => steps[side].get(key) ?? 0;
    return held.filter(stepsTo).sort((one, other) => stepsTo(one) - stepsTo(other));
  };
  return {
    steps,
    upstream: on("upstream"),
    downstream: on("downstream"),
    beside: held.filter(({ key }) => !SIDES.some((side) => steps[side].has(key))),
    jobs: others.filter((node) => node.kind === "DATA_JOB"),
  };
}

interface SectionProps<Item> {
  title: string;
  headings: string[];
  items: readonly Item[];
  children: (item: Item) => ReactNode;
}

function Section<Item>({ title, headings, items, children }: SectionProps<Item>) {
  const [shown, setShown] = useState(ROWS_AT_ONCE);
  return (
    <section className="stack tight">
      <h2>
        {title} <span className="count">{items.length.toLocaleString("en")}</span>
      </h2>
      {items.length === 0 ? (
        <p className="muted">None known.</p>
      ) : (
        <Table aria-label={title} headings={headings}>
          {items.slice(0, shown).map(children)}
        </Table>
      )}
      {items.length > shown && (
        <Button onClick={() => setShown(Infinity)}>
          Show all {items.length.toLocaleString("en")}
        </Button>
      )}
    </section>
  );
}

function NodeRow({ node, side, distance }: { node: Node; side?: Side; distance: string }) {
  const flow = flowOf(node);

  return (
    <tr>
      <td>
        <NodeName node={node} />
      </td>
      <td>{node.entity && <PlatformBadge platform={node.entity.platform} />}</td>
      <td>{distance}</td>
      <td>
        <span className="wrap">
          {flow && (
            <span>
              Part of <EntityLink urn={flow.urn}>{flow.name}</EntityLink>
            </span>
          )}
          {side && hasMore(node, side) && <span className="muted">Has more {side}</span>}
          <RequestAccess node={node} />
        </span>
      </td>
    </tr>
  );
}

function EdgeRow({ edge, graph }: { edge: Edge; graph: Graph }) {
  const [from, to] = [graph.nodes.get(edge.fromKey), graph.nodes.get(edge.toKey)];
  return (
    <tr>
      <td>{from && <NodeName node={from} />}</td>
      <td>
        {edge.viaJobs.length === 0 && edgeLabel(edge)}
        {edge.viaJobs.map((job) => (
          <div key={job.key}>
            <NodeName node={job} />
          </div>
        ))}
      </td>
      <td>{to && <NodeName node={to} />}</td>
      <td>
        {sentence(edge.confidence)} <span className="muted">{edge.sources.join(", ")}</span>
      </td>
      <td className="muted">{edge.lastSeenAt && utc(edge.lastSeenAt)}</td>
    </tr>
  );
}
