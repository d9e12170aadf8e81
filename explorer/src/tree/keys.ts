/** Where the keyboard moves in a tree, after the ARIA authoring practices. */

import type { Row } from "./useRows";

const PAGE = 20;
const TYPING_PAUSE_MILLISECONDS = 700;

/** The index that a key leads to, or nothing if it is not a key that moves. */
export function moved(rows: Row[], at: number, key: string): number | undefined {
  const level = rows[at]?.level ?? 1;
  const parent = () => rows.findLastIndex((row, index) => index < at && row.level < level);
  const moves: Record<string, () => number> = {
    ArrowDown: () => at + 1,
    ArrowUp: () => at - 1,
    PageDown: () => at + PAGE,
    PageUp: () => at - PAGE,
    Home: () => 0,
    End: () => rows.length,
    ArrowLeft: () => (level > 1 ? parent() : at),
    ArrowRight: () => ((rows[at + 1]?.level ?? 0) > level ? at + 1 : at),
  };
  const to = moves[key]?.();
  return to === undefined ? undefined : Math.max(0, Math.min(to, rows.length - 1));
}

/** Gathers the letters that are typed with no pause between them. */
export class TypeAhead {
  #text = "";
  #typedAt = -Infinity;

  add(letter: string, now: number): string {
    if (now - this.#typedAt > TYPING_PAUSE_MILLISECONDS) this.#text = "";
    this.#typedAt = now;
    return (this.#text += letter.toLowerCase());
  }
}

/** The first row from `from` on that passes the test, going round at the end. -1 if none does. */
export function nextWhere(rows: Row[], from: number, test: (row: Row) => boolean): number {
  const next = rows.findIndex((row, index) => index >= from && test(row));
  return next >= 0 ? next : rows.findIndex(test);
}
