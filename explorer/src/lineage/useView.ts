/** All that the user chose about the graph. It lives in the URL, and nowhere else. */

import { useCallback, useMemo } from "react";
import { useLocation, useNavigate } from "react-router";

export const MODES = ["graph", "list", "impact"] as const;
export const DIRECTIONS = ["both", "upstream", "downstream"] as const;
export const CHANGES = ["drop", "rename", "retype", "logic"] as const;
const DEFAULT_DEPTH = 2;
const DEFAULT_LIMIT = 1000;

export interface View {
  mode: (typeof MODES)[number];
  direction: (typeof DIRECTIONS)[number];
  /** Null is unbounded. */
  depth: number | null;
  limit: number;
  datasetsOnly: boolean;
  /** No fan-out is folded into groups. */
  ungrouped: boolean;
  /** A day, as `2026-03-01`, or nothing for now. */
  date: string;
  /** The keys of the nodes that were expanded, by side, and of those that list their columns. */
  upstream: string[];
  downstream: string[];
  opened: string[];
  /** Those of `opened` that list every column, and the groups that show every member. */
  unfolded: string[];
  /** The node whose path is isolated, and perhaps a column of it, which every mode follows. */
  node: string;
  column: string;
  pathOnly: boolean;
  /** The change that Impact checks. */
  change: (typeof CHANGES)[number];
  newType: string;

  wide: boolean;
  /** Where the user moved the canvas to. */
  at: string;
}

export type ChangeView = (changes: Partial<View>, options?: { replace: boolean }) => void;

const DEFAULTS = read(new URLSearchParams());

/** What makes no sense in a URL reads as the default. */
function read(params: URLSearchParams): View {
  const text = (name: keyof View) => params.get(name) ?? "";
  const count = (name: keyof View) =>
    /^[1-9]\d{0,5}$/.test(text(name)) ? Number(text(name)) : undefined;
  return {
    mode: MODES.find((mode) => mode === text("mode")) ?? "graph",
    direction: DIRECTIONS.find((direction) => direction === text("direction")) ?? "both",
    depth: text("depth") === "all" ? null : (count("depth") ?? DEFAULT_DEPTH),
    limit: count("limit") ?? DEFAULT_LIMIT,
    datasetsOnly: text("datasetsOnly") === "true",
    ungrouped: text("ungrouped") === "true",
    date: isDay(text("date")) ? text("date") : "",
    upstream: params.getAll("upstream"),
    downstream: params.getAll("downstream"),
    opened: params.getAll("opened"),
    unfolded: params.getAll("unfolded"),
    node: text("node"),
    column: text("column"),
    pathOnly: text("pathOnly") === "true",
    change: CHANGES.find((change) => change === text("change")) ?? "drop",
    newType: text("newType"),

    wide: text("wide") === "true",
    at: text("at"),
  };
}

export function isDay(text: string): boolean {
  return /^[12]\d{3}-\d\d-\d\d$/.test(text) && new Date(text).toJSON()?.startsWith(text) === true;
}

export function toggled(keys: readonly string[], key: string): string[] {
  return keys.includes(key) ? keys.filter((each) => each !== key) : [...keys, key];
}

export function useView(): [View, ChangeView] {
  const { search } = useLocation();
  const navigate = useNavigate();
  const view = useMemo(() => read(new URLSearchParams(search)), [search]);
  const change = useCallback<ChangeView>(
    (changes, options) => {
      // Read from the address, so that two changes in one event both hold.
      const params = new URLSearchParams(location.search);
      for (const [name, value] of Object.entries(changes)) {
        params.delete(name);
        if (value === DEFAULTS[name as keyof View]) continue;
        for (const each of [value].flat()) params.append(name, String(each ?? "all"));
      }
      void navigate({ search: params.toString() }, options);
    },
    [navigate],
  );
  return [view, change];
}

/** The view as the address has it now, for a handler that must not change with every view. */
export function currentView(): View {
  return read(new URLSearchParams(location.search));
}

/** The arguments that every walk of one view has. A date means the end of that day in UTC. */
export function scopeOf(view: View) {
  return {
    collapseJobs: view.datasetsOnly,
    asOf: view.date ? `${view.date}T23:59:59.999999Z` : null,
    maxNodes: view.limit,
  };
}
