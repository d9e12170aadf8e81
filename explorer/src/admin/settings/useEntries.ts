import { useState } from "react";

import type { Texts } from "./texts";

/** As `Texts`, for storage. A null stands for a secret that was typed. */
export type Drafted = Record<string, string | null>;

export interface Entries {
  /** With the secrets. */
  texts: Texts;
  set: (path: string, text: string, isSecret?: boolean) => void;
  /** A secret was typed here, and was lost with the page. */
  isLost: (path: string) => boolean;
}

// As in a pasted `postgresql://user:password@host`, or `host=… password=…`.
const HAS_LOGIN = /:.*@|(password|pwd|secret|token)\s*=/i;

/** In order of their keys, so that equal drafts have equal JSON. */
export function sorted(drafted: Drafted): Drafted {
  const entries = Object.entries(drafted).filter(([, text]) => text !== "");
  return Object.fromEntries(entries.sort(([one], [other]) => (one < other ? -1 : 1)));
}

/** What is typed into a form. Its secrets stay in memory, and the rest goes to the draft. */
export function useEntries(drafted: Drafted, onChange: (drafted: Drafted) => void): Entries {
  const [secrets, setSecrets] = useState<Texts>({});
  const entries = Object.entries(drafted).map(([path, text]) => [path, text ?? secrets[path]]);
  return {
    texts: Object.fromEntries(entries.filter(([, text]) => text)) as Texts,
    set(path, text, isSecret) {
      const isHeld = text !== "" && (isSecret || HAS_LOGIN.test(text));
      setSecrets({ ...secrets, [path]: isHeld ? text : "" });
      onChange(sorted({ ...drafted, [path]: isHeld ? null : text }));
    },
    isLost: (path) => drafted[path] === null && !secrets[path],
  };
}
