/** A table's rules as the editor holds them, and how two people's changes to them are combined. */

import type { ConfigFragment, RuleFragment, Severity } from "../generated/graphql";
import { isSame } from "../ui/useEdit";
import { describe, type Kind, kindOf, type Texts, textsOf, toleranceText } from "./checks";

export interface RuleDraft {
  /** The name that it was saved under, which follows it through a rename, or else a new number. */
  key: string | number;
  name: string;
  severity: Severity;
  kind: Kind;
  texts: Texts;
  tolerance: string;
  saved?: RuleFragment;
}

export interface ConfigDraft {
  enabled: boolean;
  schedule: string;
  rules: RuleDraft[];
}

export function draftOf(config: ConfigFragment | null | undefined): ConfigDraft {
  return {
    enabled: config?.enabled ?? false,
    schedule: config?.schedule ?? "",
    rules: (config?.rules ?? []).map((saved) => ({
      key: saved.name,
      name: saved.name,
      severity: saved.severity,
      kind: kindOf(saved),
      texts: textsOf(saved),
      tolerance: toleranceText(saved),
      saved,
    })),
  };
}

export type LoggedConfig = Omit<ConfigFragment, "rules"> & { rules: Record<string, unknown>[] };

/** A config as the change log has it, in the API's form. */
export function loggedConfig(logged: LoggedConfig): ConfigFragment {
  const rules = logged.rules.map(({ check, to, ...fields }) => ({
    __typename: `${String(check).replace(/^./, (first) => first.toUpperCase())}Rule`,
    tolerance: null,
    // A dataset's URN has its name between its platform and its environment.
    to: to && { urn: to, qualifiedName: String(to).split(",").slice(1, -1).join(",") },
    ...Object.fromEntries(
      Object.entries(fields).map(([key, value]) => [
        key.replace(/_(.)/g, (_, next: string) => next.toUpperCase()),
        value,
      ]),
    ),
  }));
  return { ...logged, rules: rules as RuleFragment[] };
}

export function newRule({ rules }: ConfigDraft): RuleDraft {
  const key =
    Math.max(0, ...rules.map((rule) => (typeof rule.key === "number" ? rule.key : 0))) + 1;
  return { key, name: "", severity: "ERROR", kind: "notNull", texts: {}, tolerance: "" };
}

const ruleIn = ({ rules }: ConfigDraft, key: RuleDraft["key"]) =>
  rules.find((rule) => rule.key === key);
const timingOf = ({ enabled, schedule }: ConfigDraft) => ({ enabled, schedule });
const keysOf = (...drafts: ConfigDraft[]) => [
  ...new Set(drafts.flatMap(({ rules }) => rules.map(({ key }) => key))),
];

/** What was saved over `base`, in words. `otherwise` is for when no rule differs. */
export function differences(
  base: ConfigDraft,
  theirs: ConfigDraft,
  otherwise = ["Put the rules in another order."],
): string[] {
  const lines = keysOf(base, theirs).flatMap((key) => {
    const [before, after] = [ruleIn(base, key)?.saved, ruleIn(theirs, key)?.saved];
    if (isSame(before, after)) return [];
    if (!after) return `Removed “${key}”.`;
    const warns = after.severity === "WARNING" ? " It only warns." : "";
    return `${before ? "Changed" : "Added"} “${key}”: ${describe(after)}.${warns}`;
  });
  if (!isSame(timingOf(base), timingOf(theirs))) {
    const state = theirs.enabled ? "on" : "paused";
    lines.push(
      theirs.schedule ? `The schedule is ${theirs.schedule}, ${state}.` : "Removed the schedule.",
    );
  }
  return lines.length ? lines : otherwise;
}

/** Theirs, but for each rule that I added, changed or removed, and the schedule if I changed it. */
export function combined(base: ConfigDraft, mine: ConfigDraft, theirs: ConfigDraft): ConfigDraft {
  const pick = <Part>(of: (draft: ConfigDraft) => Part) =>
    of(isSame(of(mine), of(base)) ? theirs : mine);
  return {
    ...pick(timingOf),
    rules: keysOf(theirs, mine).flatMap((key) => pick((draft) => ruleIn(draft, key)) ?? []),
  };
}
