import type { OwnerInput } from "../generated/graphql";

/** The two kinds of definition that nest. Each is also the URL's parameter for the chosen one. */
export type Nesting = "term" | "domain";

export function stewardshipPath(tab: string, view: Record<string, string> = {}): string {
  return `/stewardship?${new URLSearchParams({ tab, ...view })}`;
}

/** By id, so that the address outlasts a rename. With none, it is the list. */
export function definitionPath(kind: Nesting, id?: string): string {
  return stewardshipPath(kind === "term" ? "glossary" : "domains", id ? { [kind]: id } : {});
}

export function ownerPath({ kind, name }: OwnerInput): string {
  return stewardshipPath("teams", { owner: `${kind}:${name}` });
}
