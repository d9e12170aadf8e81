/** The open branches of the tree, flattened into the rows that can be scrolled to. */

import { useQueries, type UseQueryResult } from "@tanstack/react-query";
import { useCallback, useMemo, useState } from "react";

import { queryClient } from "../api/useGraph";
import type { TreeNodeFragment } from "../generated/graphql";
import { type BranchPage, loadBranch, type Path } from "./branches";

export type Row = { key: string; level: number } & (
  | { type: "node"; node: TreeNodeFragment; isOpen?: boolean; position: number; siblings: number }
  | { type: "note" | "loading"; text: string }
  | { type: "more"; text: string; branch: string; cursor: string }
  | { type: "failure"; text: string; retry: () => void }
);

const LEVELS = ["catalogs", "schemas", "tables", "columns"];

export const keyOf = (path: Path) => JSON.stringify(path);
const pathOf = (key: string) => JSON.parse(key) as Path;
const lineOf = (path: Path) => path.map((_, index) => keyOf(path.slice(0, index + 1)));

/** Each open branch, with the cursors of the pages that are wanted of it. */
type Open = ReadonlyMap<string, (string | null)[]>;

export function useRows(includeSystem: boolean) {
  const [open, setOpen] = useState<Open>(new Map([[keyOf([]), [null]]]));
  const wanted = useMemo(
    () => [...open].flatMap(([branch, cursors]) => cursors.map((after) => ({ branch, after }))),
    [open],
  );
  const rows = useQueries({
    queries: wanted.map(({ branch, after }) => ({
      queryKey: ["tree", branch, pathOf(branch).length === 1 && includeSystem, after],
      queryFn: ({ signal }: { signal: AbortSignal }) =>
        loadBranch(pathOf(branch), includeSystem, after, signal),
      meta: { isCostly: true },
    })),
    combine: useCallback(
      (results: UseQueryResult<BranchPage>[]) =>
        rowsOf([], (branch) => results.filter((_, index) => wanted[index]?.branch === branch)),
      [wanted],
    ),
  });

  const reveal = useCallback(
    (path: Path) =>
      setOpen((old) => {
        const closed = lineOf(path).filter((key) => !old.has(key));
        return closed.length ? new Map([...old, ...closed.map((key) => opened(key))]) : old;
      }),
    [],
  );
  const loadMore = useCallback(
    (branch: string, cursor: string) =>
      setOpen((old) => {
        const cursors = old.get(branch);
        if (!cursors || cursors.includes(cursor)) return old;
        return new Map(old).set(branch, [...cursors, cursor]);
      }),
    [],
  );
  function toggle(key: string) {
    if (!open.has(key)) return reveal(pathOf(key));
    setOpen(new Map([...open].filter(([each]) => !lineOf(pathOf(each)).includes(key))));
  }
  function refresh() {
    // A first page may end elsewhere now, and the old cursors would leave a gap after it.
    setOpen(new Map([...open.keys()].map(opened)));
    void reloadTree();
  }
  return { rows, reveal, loadMore, toggle, refresh };
}

export function reloadTree(): Promise<void> {
  return queryClient.invalidateQueries({ queryKey: ["tree"] });
}

function opened(key: string): [string, (string | null)[]] {
  return [key, [null]];
}

function rowsOf(path: Path, pagesOf: (branch: string) => UseQueryResult<BranchPage>[]): Row[] {
  const branch = keyOf(path);
  const level = path.length + 1;
  const pages = pagesOf(branch);
  const last = pages.at(-1);
  if (!last) return [];

  const nodes = pages.flatMap((page) => page.data?.connection?.nodes ?? []);
  const siblings = pages[0]?.data?.connection?.totalCount ?? -1;
  const rows = nodes.flatMap((node, index): Row[] => {
    const own = [...path, node.name];
    const below = rowsOf(own, pagesOf);
    const isOpen = node.kind === "COLUMN" ? undefined : below.length > 0;
    const row = { key: keyOf(own), level, node, isOpen, position: index + 1, siblings };
    return [{ type: "node", ...row }, ...below];
  });

  const end = { key: `${branch} end`, level };
  const connection = last.data?.connection;
  if (!connection && (last.isFetching || !last.data)) {
    rows.push({ ...end, type: "loading", text: "Loading…" });
  } else if (!connection) {
    const text = last.data?.errors[0]?.message ?? "It is gone, or hidden from you.";
    rows.push({ ...end, type: "failure", text, retry: () => void last.refetch() });
  } else if (connection.pageInfo.hasNextPage && connection.pageInfo.endCursor) {
    const cursor = connection.pageInfo.endCursor;
    rows.push({ ...end, type: "more", text: "Loading…", branch, cursor });
  } else if (last.data?.warnings) {
    const text = last.data.warnings.join(" ");
    rows.push({ ...end, type: "failure", text, retry: () => void last.refetch() });
  } else if (!nodes.length) {
    rows.push({ ...end, type: "note", text: `No ${LEVELS[path.length]}` });
  }
  return rows;
}
