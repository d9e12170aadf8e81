/** What nodes and edges are called on the page. */

import { hostOf } from "../../entity/Host";
import { counted } from "../../ui/format";
import { KINDS } from "../../ui/KindIcon";
import { platformOf } from "../../ui/platforms";
import { type Edge, hasMore, type Named, type Node, SIDES } from "./graph";

const EDGES: Record<Edge["kind"], string> = {
  INPUT: "Input",
  OUTPUT: "Output",
  DERIVES: "Derives",
  REPLICATES: "Replicates",
  FEEDS: "Feeds",
};

export function flowOf({ entity }: Named) {
  return entity?.__typename === "DataJob" ? entity.flow : null;
}

export function fullName(node: Named): string {
  if (!node.entity) return `Restricted ${kindOf(node)}`;
  // A chart's or a job's qualified name is often its tool's id for it.
  return node.kind === "DATASET" ? node.entity.qualifiedName : node.entity.name;
}

/** Airflow names a task `flow.task`, and the flow is shown beside it. */
export function shortName(node: Named): string {
  if (!node.entity) return "Restricted";
  const { name } = node.entity;
  const prefix = `${flowOf(node)?.name}.`;
  return flowOf(node) && name.startsWith(prefix) ? name.slice(prefix.length) : name;
}

/** The line under a card's name: where a dataset is kept, or else what it is. */
export function whereabouts(node: Named): string {
  const { name = "", qualifiedName = "" } = node.entity ?? {};
  const isHeld = node.kind === "DATASET" && qualifiedName.endsWith(name);
  const holder = isHeld ? qualifiedName.slice(0, -name.length).replace(/[./]$/, "") : "";
  return holder || KINDS[node.kind].label;
}

export function platformLabel({ entity }: Named): string {
  return entity ? platformOf(entity.platform).label : "No access";
}

/** The line above a card's name. Two servers may each have a table of one name. */
export function platformAndHost(node: Named): string {
  return [platformLabel(node), hostOf(node.entity)].filter(Boolean).join(" · ");
}

/** All that a node's look tells, in full, for a tooltip. */
export function described(node: Named): string {
  if (!node.entity) return fullName(node);
  const flow = flowOf(node);
  const host = hostOf(node.entity);
  const what = `${platformLabel(node)} ${kindOf(node)}${host ? `, on ${host}` : ""}`;
  return `${fullName(node)}, ${what}${flow ? `, part of ${flow.name}` : ""}`;
}

/** The lines of a group's card. Each says what all its members have in common. */
export function groupWords(members: readonly Node[]) {
  const common = (word: (node: Node) => string, several: string) => {
    const [first = "", ...others] = new Set(members.map(word));
    return others.length > 0 ? several : first;
  };
  const further = members.filter((node) => SIDES.some((side) => hasMore(node, side))).length;
  return {
    title: counted(members.length, common(kindOf, "node")),
    platform: common(platformAndHost, "Several platforms"),
    place: common(whereabouts, "Several places"),
    rest: further ? `Show all. ${further} lead further` : "Show all",
  };
}

export function edgeLabel({ kind, viaJobs }: Edge): string {
  const [job, ...others] = viaJobs;
  if (!job) return EDGES[kind];
  if (others.length > 0) return `via ${counted(viaJobs.length, "job")}`;
  return `via ${job.entity ? shortName(job) : "a restricted job"}`;
}

function kindOf({ kind }: Named): string {
  return kind === "ML_ASSET" ? KINDS[kind].label : KINDS[kind].label.toLowerCase();
}
