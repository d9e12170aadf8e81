import "./tree.css";

import { defaultRangeExtractor, type Range, useVirtualizer } from "@tanstack/react-virtual";
import { RefreshCw } from "lucide-react";
import { type KeyboardEvent, useCallback, useEffect, useId, useRef, useState } from "react";
import { useNavigate, useSearchParams } from "react-router";

import { pathOf, useEntity } from "../entity/useEntity";
import { Button } from "../ui/Button";
import { entityPath } from "../ui/EntityLink";
import { useCopy } from "../ui/useCopy";
import { moved } from "./keys";
import { TreeRow } from "./TreeRow";
import { keyOf, type Row, useRows } from "./useRows";
import { useTypedName } from "./useTypedName";

const ROW_PIXELS = 26;
/** How far down a branch the tree goes by itself, to find the entity whose page is open. */
const SOUGHT_ROWS = 20_000;

export function CatalogTree() {
  const id = useId();
  const navigate = useNavigate();
  const [includeSystem, setIncludeSystem] = useState(false);
  const tree = useRows(includeSystem);
  const { rows, loadMore } = tree;
  const [copied, copy] = useCopy();

  // The row that ends a branch goes when its page comes, and the keyboard stays where it was.
  const [active, setActive] = useState({ key: "", index: 0 });
  const found = rows.findIndex((row) => row.key === active.key && row.type === "node");
  const at = found >= 0 ? found : Math.min(active.index, rows.length - 1);

  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_PIXELS,
    overscan: 10,
    // A screen reader follows the active row, so that stays drawn when it is out of view.
    rangeExtractor: useCallback(
      (range: Range) => [...new Set([...defaultRangeExtractor(range), at])].sort((a, b) => a - b),
      [at],
    ),
  });
  const shown = list.getVirtualItems();
  useEffect(() => {
    for (const row of shown.map(({ index }) => rows[index])) {
      if (row?.type === "more") loadMore(row.branch, row.cursor);
    }
  }, [shown, rows, loadMore]);

  function moveTo(index: number) {
    setActive({ key: rows[index]?.key ?? "", index });
    list.scrollToIndex(index);
  }
  const typed = useTypedName(tree, moveTo);
  const currentKey = useFollowedPage(tree, moveTo);

  function choose(row: Row) {
    if (row.type === "failure") row.retry();
    if (row.type === "node") void navigate(entityPath(row.node.urn));
  }
  function onKeyDown(event: KeyboardEvent) {
    const row = rows[at];
    const item = row?.type === "node" ? row : undefined;
    const to = moved(rows, at, event.key);
    if (!row || event.altKey) return;
    typed.stop();
    if (event.ctrlKey || event.metaKey) {
      if (event.key !== "c" || !item) return;
      copy(item.node.qualifiedName);
    } else if (event.key === "Enter") choose(row);
    else if (event.key === "ArrowRight" && item?.isOpen === false) tree.toggle(row.key);
    else if (event.key === "ArrowLeft" && item?.isOpen) tree.toggle(row.key);
    else if (to !== undefined) moveTo(to);
    else if (/^[^/]$/.test(event.key)) typed.type(event.key, event.timeStamp, at);
    else return;
    event.preventDefault();
  }

  return (
    <div className="catalog-tree">
      <div className="row heading">
        <h2 className="grow">Catalogs</h2>
        <Button variant="quiet" icon={RefreshCw} label="Refresh the tree" onClick={tree.refresh} />
      </div>
      <div
        ref={scroller}
        role="tree"
        aria-label="Catalogs, schemas and tables"
        aria-keyshortcuts="Control+C"
        aria-activedescendant={`${id}-${at}`}
        tabIndex={0}
        onKeyDown={onKeyDown}
        onBlur={typed.stop}
        onPointerDown={typed.stop}
      >
        <div style={{ height: list.getTotalSize() }}>
          {shown.map(({ index, start }) => {
            const row = rows[index] as Row;
            const pressed = (act: () => void) => () => {
              moveTo(index);
              act();
            };
            return (
              <TreeRow
                key={row.key}
                id={`${id}-${index}`}
                row={row}
                top={start}
                isActive={index === at}
                isCurrent={row.key === currentKey}
                onChoose={pressed(() => choose(row))}
                onToggle={pressed(
                  () => "node" in row && row.isOpen !== undefined && tree.toggle(row.key),
                )}
                onCopy={pressed(() => "node" in row && copy(row.node.qualifiedName))}
              />
            );
          })}
        </div>
      </div>
      <div role="status" className="toast">
        {copied || typed.status}
      </div>
      <label className="field">
        <input
          type="checkbox"
          role="switch"
          checked={includeSystem}
          onChange={(event) => setIncludeSystem(event.target.checked)}
        />
        Show system schemas
      </label>
    </div>
  );
}

/** Opens the tree down to the entity whose page is open, and goes there once. Answers its key. */
function useFollowedPage(tree: ReturnType<typeof useRows>, moveTo: (index: number) => void) {
  const { rows, reveal, loadMore } = tree;
  const path = pathOf(useEntity(useSearchParams()[0].get("urn")).data?.entity);
  const key = path && keyOf(path);
  const roots = rows.filter((row) => row.level === 1);
  const onlyCatalog = roots.length === 1 && roots[0]?.type === "node" ? roots[0].node.name : null;

  useEffect(() => {
    if (onlyCatalog) reveal([onlyCatalog]);
  }, [onlyCatalog, reveal]);

  const followed = useRef<{ key?: string; isDone?: boolean }>({});
  useEffect(() => {
    if (followed.current.key !== key) {
      followed.current = { key };
      if (path) reveal(path.slice(0, 2));
    }
    if (!path || followed.current.isDone) return;
    const index = rows.findIndex((row) => row.key === key);
    const parent = keyOf(path.slice(0, -1));
    const more = rows.find((row) => row.type === "more" && row.branch === parent);
    if (index >= 0) {
      followed.current.isDone = true;
      moveTo(index);
    } else if (more?.type === "more" && rows.length < SOUGHT_ROWS) {
      loadMore(more.branch, more.cursor);
    }
  });
  return key;
}
