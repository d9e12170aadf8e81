/** The columns that cards show, and the edges between them. */

import type { ColumnEdgesFragment } from "../../generated/graphql";
import type { Graph } from "./graph";

/** Past this many, a card leaves out columns that no edge meets. */
const ROWS = 24;

/** Stands for a column where one filters or joins all of the target. No column has this path. */
export const WHOLE = "";

export interface ColumnRef {
  key: string;
  path: string;
}

export interface ColumnLink {
  from: ColumnRef;
  to: ColumnRef;
  indirect: boolean;
  /** It is on the path of the column that the user follows. */
  traced: boolean;
}

export interface Row {
  path: string;
  dataType?: string | null;
  traced: boolean;
}

export interface Card {
  rows: Row[];
  /** What the rows do not tell, in a few words. */
  notes: string[];
  /** The first note counts columns that are left out. The card can list them, or only their page. */
  restIn?: "card" | "page";
}

export interface Columns {
  cards: ReadonlyMap<string, Card>;
  links: readonly ColumnLink[];
}

/** A dataset whose columns the user asked for. */
export interface Opened {
  key: string;
  /** Null where they could not be read. */
  columns: {
    nodes: { path: string; dataType?: string | null }[];
    totalCount?: number | null;
  } | null;
  around: ColumnEdgesFragment | null;
  isUnfolded: boolean;
}

export interface Trace {
  start: ColumnRef;
  walk: ColumnEdgesFragment;
}

/** One end of a link. */
interface End extends ColumnRef {
  traced: boolean;
  other: ColumnRef;
}

/** An opened card lists its columns. Any other shows just those that a drawn edge meets. */
export function columnsOf(graph: Graph, opened: readonly Opened[], trace?: Trace): Columns {
  const links = new Map<string, ColumnLink>();
  for (const link of [
    ...opened.flatMap(({ around }) => (around ? linksOf(around, false) : [])),
    ...(trace ? linksOf(trace.walk, true) : []),
  ]) {
    if (graph.nodes.has(link.from.key) && graph.nodes.has(link.to.key)) {
      links.set(JSON.stringify([link.from, link.to, link.indirect]), link);
    }
  }
  const listings = new Map(opened.map((each) => [each.key, each]));
  const ends: End[] = [...links.values()].flatMap(({ from, to, traced }) => [
    { ...from, traced, other: to },
    { ...to, traced, other: from },
  ]);
  if (trace) ends.push({ ...trace.start, traced: true, other: trace.start });
  const met = Map.groupBy(ends, (end) => end.key);
  const doubts = new Map([
    ...opened.flatMap(({ key, around }) => (around ? doubtsOf(around, key) : [])),
    ...(trace ? doubtsOf(trace.walk) : []),
  ]);
  // Outwards from the opened cards, so that each of the others can follow a neighbour's order.
  const keys = new Set([...listings.keys(), ...(trace ? [trace.start.key] : [])]);
  for (const key of keys) met.get(key)?.forEach(({ other }) => keys.add(other.key));
  const cards = new Map<string, Card>();
  for (const key of new Set([...keys, ...met.keys(), ...doubts.keys()])) {
    const [ends, listing, doubt] = [met.get(key) ?? [], listings.get(key), doubts.get(key)];
    const card = listing ? openedCard(ends, listing) : linkedCard(ends, cards);
    if (doubt) card.notes.push(doubt);
    if (graph.nodes.get(key)?.entity) cards.set(key, card);
  }
  return { cards, links: [...links.values()] };
}

function linksOf(walk: ColumnEdgesFragment, traced: boolean): ColumnLink[] {
  return walk.edges.flatMap(({ toKey, columns }) =>
    (columns ?? [])
      .filter(({ toColumn, indirect }) => toColumn || indirect)
      .map(({ fromKey, fromColumn, toColumn, indirect }) => ({
        from: { key: fromKey, path: fromColumn },
        to: { key: toKey, path: toColumn ?? WHOLE },
        indirect,
        traced,
      })),
  );
}

/** By the key of an edge's target. Without these, no edge would read as no dependency. */
function doubtsOf(walk: ColumnEdgesFragment, cutAt?: string): [string, string][] {
  const into = Map.groupBy(
    walk.edges.filter((edge) => edge.kind !== "INPUT"),
    (edge) => edge.toKey,
  );
  const doubts = [...into]
    .filter(([, edges]) => edges.some((edge) => !edge.columnsComplete))
    .map(([key, edges]): [string, string] => [
      key,
      edges.some((edge) => edge.columns) ? "Partial column lineage" : "No column lineage",
    ]);
  return walk.truncated && cutAt ? [...doubts, [cutAt, "Edges cut short"]] : doubts;
}

/** In table order, with a nested field at its column. */
function openedCard(ends: readonly End[], { columns, isUnfolded }: Opened): Card {
  const listed = columns?.nodes ?? [];
  const met = new Set(ends.map((end) => end.path));
  const unmet = listed.map(({ path }) => path).filter((path) => !met.has(path));
  const spare = isUnfolded ? unmet : unmet.slice(0, Math.max(0, ROWS - met.size));
  const types = new Map(listed.map(({ path, dataType }) => [path, dataType]));
  const rows = rowsOf([...met, ...spare], ends, (path) =>
    listed.findIndex((column) => `${path}.`.startsWith(`${column.path}.`)),
  ).map((row) => ({ ...row, dataType: types.get(row.path) }));
  if (!columns) return { rows, notes: ["Columns unavailable"] };
  const leftOut =
    unmet.length - spare.length + (columns.totalCount ?? listed.length) - listed.length;
  if (leftOut > 0) {
    const restIn = unmet.length > spare.length ? "card" : "page";
    return { rows, notes: [`${leftOut.toLocaleString("en")} more not shown`], restIn };
  }
  return { rows, notes: rows.length > 0 ? [] : ["No columns known"] };
}

/** In the order of the rows that its edges lead to, so that few of them cross. */
function linkedCard(ends: readonly End[], cards: Columns["cards"]): Card {
  const byPath = Map.groupBy(ends, (end) => end.path);
  const rowOf = ({ key, path }: ColumnRef) =>
    cards.get(key)?.rows.findIndex((row) => row.path === path) ?? [];
  const place = (path: string) =>
    (byPath.get(path) ?? []).flatMap(({ other }) => rowOf(other)).sort((a, b) => a - b)[0] ?? -1;
  return { rows: rowsOf([...byPath.keys()], ends, place), notes: [] };
}

/** Those with no place come after the others, and the whole comes last. */
function rowsOf(paths: string[], ends: readonly End[], place: (path: string) => number): Row[] {
  const traced = new Set(ends.filter((end) => end.traced).map((end) => end.path));
  return paths
    .sort()
    .map((path) => ({ path, isLast: Number(path === WHOLE), at: place(path) }))
    .sort(
      (one, other) =>
        one.isLast - other.isLast || Number(one.at < 0) - Number(other.at < 0) || one.at - other.at,
    )
    .map(({ path }) => ({ path, traced: traced.has(path) }));
}
