/**
 * A layered layout, after Sugiyama: layers, their order, then heights. The same graph always gives
 * the same picture. It is our own because dagre and ELK take seconds at 1,000 nodes. dagre cannot
 * join edges at the header of a card that lists its columns, and ELK's picture is far larger.
 */

import type { ColumnLink, ColumnRef, Columns } from "../model/columns";
import type { Graph } from "../model/graph";
import { edgeLabel } from "../model/names";
import { lineThrough, loop } from "./lines";
import { order } from "./ordering";
import { around, type PlacedEdge, type PlacedLink, type PlacedNode, type Scene } from "./scene";
import { HEADER, JOB_RADIUS, ROW, ROWS_PADDING, sizeOf, within } from "./sizes";
import { type Route, type Slot, slotsOf } from "./slots";
import { stack } from "./stacking";

const LABEL_FROM_JOB = 38;

export function layOut(graph: Graph, columns: Columns): Scene {
  const slots = slotsOf(graph, columns);
  const layers = order(slots.all);
  stack(layers);
  spread(layers);
  const { x, y } = slots.ofNodes.get(graph.rootKey) ?? { x: 0, y: 0 };
  for (const slot of slots.all) [slot.x, slot.y] = [slot.x - x, slot.y - y];

  const nodes = new Map<string, PlacedNode>();
  for (const [key, node] of graph.nodes) {
    const [slot, card] = [slots.ofNodes.get(key), columns.cards.get(key)];
    if (!slot) continue;
    const { above, below } = sizeOf(node, card);
    const box = {
      left: side(slot, -1),
      right: side(slot, 1),
      top: slot.y - above,
      bottom: slot.y + below,
    };
    nodes.set(key, { node, card, x: slot.x, y: slot.y, box });
  }
  const edges = slots.routes.map(placedEdge);
  return {
    nodes,
    edges,
    links: columns.links.flatMap((link) => placedLink(link, nodes) ?? []),
    box: around([...nodes.values(), ...edges].map(({ box }) => box)),
  };
}

/** Gives each layer one width, and more room after it where its edges are steep. */
function spread(layers: readonly Slot[][]): void {
  let left = 0;
  for (const layer of layers.filter((each) => each.length > 0)) {
    const width = 2 * Math.ceil(Math.max(...layer.map((slot) => slot.width)) / 2);
    let rise = 0;
    for (const slot of layer) {
      [slot.x, slot.width] = [left + width / 2, width];
      for (const next of slot.right) rise = Math.max(rise, Math.abs(next.y - slot.y));
    }
    left += width + within(rise / 3, 16, 220);
  }
}

function side(slot: Slot, sign: -1 | 1): number {
  return slot.x + (sign * slot.width) / 2;
}

function isJob(slot: Slot): boolean {
  return slot.layer % 2 === 1;
}

function placedEdge({ edge, from, lanes, to }: Route): PlacedEdge {
  const text = edgeLabel(edge);
  const leave = { x: side(from, 1), y: from.y };
  const arrive = { x: side(to, -1), y: to.y };
  const start = isJob(from) ? { x: from.x + JOB_RADIUS, y: from.y } : leave;
  const tip = isJob(to) ? { x: to.x - JOB_RADIUS, y: to.y } : arrive;
  if (from.layer >= to.layer) {
    const over = Math.min(from.y - from.above, to.y - to.above) + 2;
    const back = loop(start, tip, over, { right: leave.x, left: arrive.x });
    return { edge, ...back, label: { text, x: (from.x + to.x) / 2, y: over } };
  }
  const line = lineThrough(
    start,
    leave,
    ...lanes.flatMap((lane) => [
      { x: side(lane, -1), y: lane.y },
      { x: side(lane, 1), y: lane.y },
    ]),
    arrive,
    tip,
  );
  // A job's edges meet beside its disc, and share a label there.
  const besideJob = isJob(to)
    ? { x: to.x - LABEL_FROM_JOB, y: to.y }
    : { x: from.x + LABEL_FROM_JOB, y: from.y };
  const { x, y } = (isJob(from) === isJob(to) && lanes.at(-1)) || besideJob;
  return { edge, ...line, label: { text, x, y } };
}

function placedLink(link: ColumnLink, nodes: Scene["nodes"]): PlacedLink | undefined {
  const end = ({ key, path }: ColumnRef, edge: "left" | "right") => {
    const placed = nodes.get(key);
    const row = placed?.card?.rows.findIndex((each) => each.path === path);
    if (!placed || row === undefined) return undefined;
    return { x: placed.box[edge], y: placed.y + HEADER / 2 + ROWS_PADDING + (row + 0.5) * ROW };
  };
  const [from, to] = [end(link.from, "right"), end(link.to, "left")];
  if (!from || !to) return undefined;
  if (from.x < to.x) return { link, ...lineThrough(from, to) };
  const over = Math.min(...[link.from, link.to].map(({ key }) => nodes.get(key)?.box.top ?? 0));
  return { link, ...loop(from, to, over - 5) };
}
