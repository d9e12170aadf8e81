import { reloadPage } from "../api/useGraph";
import { useDraft } from "./useDraft";

export interface Edit<Value> {
  isOpen: boolean;
  /** The draft. Until the user changes it, it follows the saved value. */
  value: Value;
  /** The saved value, as last loaded. */
  saved: Value;
  /** The saved value that the draft was made from. */
  base: Value;
  /** The saved value is no longer `base`, so saving the draft would undo someone's change. */
  isStale: boolean;
  open: () => void;
  change: (value: Value) => void;
  /** Goes on with this draft, as made from the value that is saved now. */
  rebase: (value: Value) => void;
  close: () => void;
}

export const isSame = (one: unknown, other: unknown) =>
  JSON.stringify(one) === JSON.stringify(other);

/** A draft of a saved value that others may change meanwhile. `name` is as for `useDraft`. */
export function useEdit<Value>(name: string, saved: Value): Edit<Value> {
  const [draft, setDraft] = useDraft<{ edited?: { base: Value; value: Value } }>(name);
  const { base, value } = draft?.edited ?? { base: saved, value: saved };
  return {
    isOpen: draft !== undefined,
    value,
    saved,
    base,
    isStale: !isSame(base, saved) && !isSame(value, saved),
    open() {
      if (!draft) setDraft({});
      void reloadPage();
    },
    change: (next) =>
      setDraft({ edited: { base: isSame(value, saved) ? saved : base, value: next } }),
    rebase: (next) => setDraft({ edited: { base: saved, value: next } }),
    close: () => setDraft(undefined),
  };
}
