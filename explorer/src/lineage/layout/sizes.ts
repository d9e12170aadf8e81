/** How much room things take. Reckoned from their text, not measured, so that fonts move nothing. */

import type { Card } from "../model/columns";
import type { Node } from "../model/graph";
import { flowOf, groupWords, platformAndHost, shortName, whereabouts } from "../model/names";

// These agree with canvas.css.
export const HEADER = 64;
export const ROW = 24;
export const ROWS_PADDING = 4;
export const JOB_RADIUS = 16;
export const JOB_CAPTION = { above: 52, below: 34 };

export const LISTED_MEMBERS = 3;

export interface Size {
  width: number;
  /** From the height at which its edges meet it. */
  above: number;
  below: number;
}

export function sizeOf(node: Node, card: Card | undefined): Size {
  if (node.members) return groupSize(node.members);
  if (node.kind === "DATA_JOB") {
    const text = Math.max(
      textWidth(shortName(node), 11.5),
      textWidth(flowOf(node)?.name ?? "", 10.5) + 14,
    );
    // A caption may reach a little into the gaps beside its layer.
    return { width: within(text - 20, 104, 170), ...JOB_CAPTION };
  }
  const header = Math.max(
    textWidth(platformAndHost(node), 10.5) + 58,
    textWidth(shortName(node), 13) + 22,
    textWidth(whereabouts(node), 10.5) + 22,
  );
  const notes = (card?.notes ?? []).map((note) => textWidth(note, 10.5) + 18);
  const rows = (card?.rows ?? []).map(
    ({ path, dataType }) =>
      textWidth(path, 12) + textWidth(dataType?.slice(0, 10) ?? "", 10.5) + 30,
  );
  const lines = card ? card.rows.length + card.notes.length : 0;
  return {
    width: within(Math.max(header, ...rows, ...notes), 116, 240),
    above: HEADER / 2,
    below: HEADER / 2 + (lines && lines * ROW + 2 * ROWS_PADDING),
  };
}

function groupSize(members: readonly Node[]): Size {
  const listed = members.slice(0, LISTED_MEMBERS).map(shortName);
  const widths = [...Object.values(groupWords(members)), ...listed].map((it) => textWidth(it, 12));
  return {
    width: within(Math.max(...widths) + 40, 116, 240),
    above: HEADER / 2,
    below: HEADER / 2 + (listed.length + 1) * ROW + 2 * ROWS_PADDING,
  };
}

export function labelWidth(label: string): number {
  return within(textWidth(label, 10) + 8, 44, 170);
}

function textWidth(text: string, fontSize: number): number {
  let ems = 0;
  for (const letter of text) {
    if (letter >= "\u2e80") ems += 1;
    else if (/[mwMW]/.test(letter)) ems += 0.92;
    else if (/[A-Z]/.test(letter)) ems += 0.7;
    else ems += /[ .,·fijlrt]/.test(letter) ? 0.36 : 0.61;
  }
  return ems * fontSize;
}

export function within(value: number, least: number, most: number): number {
  return Math.round(Math.min(Math.max(value, least), most));
}
