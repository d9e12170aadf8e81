/** Converts between a connection's settings and the text in each field of its form. */

import { type Field, leavesOf } from "./schema";

/** By each field's path. A field that is empty is left out. */
export type Texts = Record<string, string>;
export type Settings = Record<string, unknown>;

export function linesOf(text: string): string[] {
  return text.split("\n").flatMap((line) => line.trim() || []);
}

/** Lines of `key=value`. */
export function pairsOf(text: string): Record<string, string> {
  const pairs = linesOf(text).map((line) => line.split(/\s*=\s*(.*)/s));
  return Object.fromEntries(pairs.map(([key = "", value = ""]) => [key, value]));
}

export function textOf({ control }: Pick<Field, "control">, value: unknown): string {
  if (value === undefined || value === null) return "";
  if (control === "lines") return (value as string[]).join("\n");
  if (control === "pairs") {
    return Object.entries(value)
      .map((pair) => pair.join("="))
      .join("\n");
  }
  return typeof value === "string" && control !== "json" ? value : JSON.stringify(value);
}

export function textsOf(fields: Field[], settings: unknown): Texts {
  const entries = fields.flatMap((field): [string, string][] => {
    const value = (settings as Settings | null | undefined)?.[field.key];
    if (field.control === "group") return Object.entries(textsOf(field.fields, value));
    return textOf(field, value) ? [[field.path, textOf(field, value)]] : [];
  });
  return Object.fromEntries(entries);
}

/** Text that does not parse is sent as it is, and the gateway says what is wrong with it. */
function valueOf(field: Field, texts: Texts): unknown {
  if (field.control === "group") {
    const settings = settingsOf(field.fields, texts);
    return Object.keys(settings).length ? settings : undefined;
  }
  const typed = texts[field.path] ?? "";
  const text = field.isSecret ? typed : typed.trim();
  if (!text) return undefined;
  if (field.control === "lines") return linesOf(text);
  if (field.control === "pairs") return pairsOf(text);
  if (field.control === "text" || field.control === "choice") return text;
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

export function settingsOf(fields: Field[], texts: Texts): Settings {
  const entries = fields.map((field) => [field.key, valueOf(field, texts)] as const);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** The entry that is set while a saved secret is to be removed. No key of a setting has a `#`. */
export const removalOf = (field: Field) => `#remove ${field.key}`;

/** The keys that differ, as `updateConnection` takes them. A null removes its key. */
export function patchOf(fields: Field[], saved: Texts, texts: Texts): Settings {
  const isChanged = (field: Field) =>
    texts[removalOf(field)] || leavesOf(field).some(({ path }) => texts[path] !== saved[path]);
  const entryOf = (field: Field) =>
    [field.key, texts[removalOf(field)] ? null : (valueOf(field, texts) ?? null)] as const;
  return Object.fromEntries(fields.filter(isChanged).map(entryOf));
}
