import { useEffect, useEffectEvent, useState } from "react";

import { nextWhere, TypeAhead } from "./keys";
import type { Row, useRows } from "./useRows";

const isUnloaded = (row: Row) => row.type === "more" || row.type === "loading";

/** Goes to the next name that starts with what is typed, and loads open branches to find it. */
export function useTypedName(
  { rows, loadMore }: ReturnType<typeof useRows>,
  moveTo: (index: number) => void,
) {
  const [typeAhead] = useState(() => new TypeAhead());
  const [sought, setSought] = useState<{ text: string; from: number }>();
  const rest = sought && rows[nextWhere(rows, sought.from, isUnloaded)];

  const seek = useEffectEvent(() => {
    if (!sought) return;
    const matches = (row: Row) =>
      row.type === "node" && row.node.name.toLowerCase().startsWith(sought.text);
    const found = nextWhere(rows, sought.from, matches);
    if (found >= 0) {
      moveTo(found);
      setSought(undefined);
    } else if (rest?.type === "more") loadMore(rest.branch, rest.cursor);
  });
  useEffect(() => seek(), [sought, rows]);

  return {
    status: sought && `${rest ? "Looking for" : "No open name starts with"} “${sought.text}”`,
    type(letter: string, now: number, at: number) {
      const text = typeAhead.add(letter, now);
      // A first letter moves on, and the next ones may stay on the row that it found.
      setSought({ text, from: text.length > 1 ? at : at + 1 });
    },
    stop: () => setSought(undefined),
  };
}
