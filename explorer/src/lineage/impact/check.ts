/** The gateway's check of a planned change, as the rows and doubts that the page and its CSV share. */

import { graphql } from "../../generated";
import type { ChangeCheckFragment, ImpactCheckQuery } from "../../generated/graphql";
import { downloadCsv } from "../../ui/csv";
import { KINDS } from "../../ui/KindIcon";
import type { Named } from "../model/graph";
import { fullName } from "../model/names";

export type Check = ChangeCheckFragment;
export type Owner = Check["owners"][number];

graphql(`
  fragment Breakage on Breakage {
    node {
      ...LineageNode
      hops
    }
    path {
      key
    }
    columns
    owners {
      kind
      name
    }
  }
`);

graphql(`
  fragment ChangeCheck on ChangeCheck {
    safe
    typeChange
    truncated
    doubts
    dataset {
      name
      qualifiedName
    }
    column {
      urn
    }
    breaks {
      ...Breakage
    }
    mayBreak {
      ...Breakage
    }
    affected {
      ...Breakage
    }
    brokenContracts {
      contractId
      name
      version
    }
    untraced {
      source
      place
      cause
    }
    owners {
      ...OwnerContacts
    }
    warnings {
      source
      message
    }
    sources {
      name
      isWatching
    }
  }
`);

export const CHECK = graphql(`
  query ImpactCheck($change: ProposedChange!) {
    checkChanges(changes: [$change]) {
      checks {
        ...ChangeCheck
      }
    }
  }
`);

export function checkOf({ checkChanges }: ImpactCheckQuery): Check | null {
  return checkChanges?.checks[0] ?? null;
}

const VERDICTS = { breaks: "Breaks", mayBreak: "May break", affected: "Gets the wider type" };

export interface Reached {
  verdict: keyof typeof VERDICTS;
  node: Check["breaks"][number]["node"];
  columns: string[];
  /** Null for a restricted node, whose owners are not known. */
  owners: Owner[] | null;
  /** The nodes between the changed dataset and this one. */
  between: Named[];
}

export function verdictOf({ verdict }: Reached): string {
  return VERDICTS[verdict];
}

/** The worst come first, and within each verdict the nearest. */
export function reachedBy(check: Check): Reached[] {
  const verdicts = ["breaks", "mayBreak", "affected"] as const;
  const nodes = new Map(verdicts.flatMap((it) => check[it]).map(({ node }) => [node.key, node]));
  const known = new Map(check.owners.map((owner) => [ownerKey(owner), owner]));
  return verdicts.flatMap((verdict) =>
    check[verdict].map(({ node, columns, owners, path }) => ({
      verdict,
      node,
      columns,
      owners: node.entity && owners.flatMap((owner) => known.get(ownerKey(owner)) ?? []),
      between: path.slice(1, -1).flatMap(({ key }) => nodes.get(key) ?? []),
    })),
  );
}

export function ownerKey({ kind, name }: Pick<Owner, "kind" | "name">): string {
  return `${kind} ${name}`;
}

export function contractNames({ brokenContracts }: Check): string[] {
  return brokenContracts.map(({ contractId, name, version }) => `${name ?? contractId} ${version}`);
}

export function placeOf({ place }: Check["untraced"][number]): string {
  return place ?? "A restricted place";
}

/** Every reason why the lists may be incomplete. */
export function doubtsOf({ truncated, warnings, doubts }: Check): string[] {
  return [
    ...(truncated ? ["The walk was cut short: more is affected than is listed."] : []),
    ...warnings.map(({ source, message }) => `May be incomplete (${source}). ${message}`),
    ...doubts,
  ];
}

const HEADER = ["Verdict", "Name", "Kind", "Platform", "Steps", "Columns", "Owners", "Contacts"];

export function exportCheck(check: Check, change: string, column: string | null): void {
  const doubts = doubtsOf(check);
  const name = [change, check.dataset.name, column, doubts.length > 0 && "in-doubt"];
  downloadCsv(name.filter(Boolean).join("-"), [
    [...HEADER, "Path", "URN"],
    ...contractNames(check).map((contract) => [VERDICTS.breaks, contract, "Data contract"]),
    ...reachedBy(check).map((reached) => rowOf(reached, check.dataset.qualifiedName)),
    ...check.untraced.map((use) => [
      VERDICTS.mayBreak,
      `${placeOf(use)}: ${use.cause}`,
      "Statement",
      use.source,
    ]),
    ...doubts.map((doubt) => ["In doubt", doubt]),
  ]);
}

function rowOf(reached: Reached, start: string) {
  const { node, columns, owners, between } = reached;
  return [
    verdictOf(reached),
    fullName(node),
    KINDS[node.kind].label,
    node.entity?.platform,
    node.hops,
    columns.join("; "),
    owners ? owners.map(({ name }) => name).join("; ") : "Unknown",
    owners?.flatMap(({ contacts }) => (contacts ?? []).map(({ value }) => value)).join("; "),
    [start, ...[...between, node].map(fullName)].join(" > "),
    node.entity?.urn,
  ];
}
