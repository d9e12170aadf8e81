import { useMemo, useSyncExternalStore } from "react";

import { ownStorage } from "../auth/ownStorage";

const PREFIX = "draft.";

/** Drafts that the browser's storage had no room for. They last until the page is reloaded. */
const overflow = new Map<string, string>();
const watchers = new Set<() => void>();

function watch(watcher: () => void): () => void {
  watchers.add(watcher);
  return () => watchers.delete(watcher);
}

function write(key: string, draft: unknown): void {
  overflow.delete(key);
  ownStorage.removeItem(key);
  if (draft !== undefined) {
    try {
      ownStorage.setItem(key, JSON.stringify(draft));
    } catch {
      overflow.set(key, JSON.stringify(draft));
    }
  }
  watchers.forEach((watcher) => watcher());
}

/**
 * State for what the user types. It outlasts its component, a reload and an expired token, until it
 * is set to `undefined`. `name` says what it is a draft of, as in `description ${urn}`.
 */
export function useDraft<Draft>(name: string): [Draft | undefined, (draft?: Draft) => void] {
  const key = PREFIX + name;
  const text = useSyncExternalStore(watch, () => overflow.get(key) ?? ownStorage.getItem(key));
  const draft = useMemo(() => (text === null ? undefined : (JSON.parse(text) as Draft)), [text]);
  return [draft, (next) => write(key, next)];
}

/** Those that hold something, which a form that was only opened does not. */
export function countDrafts(): number {
  const stored = ownStorage.keys().filter((key) => key.startsWith(PREFIX));
  const typed = stored.filter((key) => !["{}", '""'].includes(ownStorage.getItem(key) ?? ""));
  return typed.length + overflow.size;
}
