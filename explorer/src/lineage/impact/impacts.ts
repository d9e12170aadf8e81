/** What a change would reach: the query, its wording, and its export. */

import { type ApiError, GONE, request } from "../../api/client";
import { graphql } from "../../generated";
import type { ImpactPageFragment, LineageImpactQuery } from "../../generated/graphql";
import { downloadCsv } from "../../ui/csv";
import { KINDS } from "../../ui/KindIcon";
import { fullName } from "../model/names";
import { type Owner, ownersOf } from "./owners";

export type ImpactPage = ImpactPageFragment;
export type Impact = ImpactPage["nodes"][number];

export const PAGE_SIZE = 200;

graphql(`
  fragment ImpactPage on ImpactConnection {
    totalCount
    truncated
    warnings {
      source
      message
    }
    pageInfo {
      hasNextPage
      endCursor
    }
    nodes {
      node {
        ...LineageNode
        hops
        entity {
          ...Owned
        }
      }
      path {
        ...LineageNode
      }
      columns
      knownColumns
      certain
      whole
    }
  }
`);

export const IMPACT = graphql(`
  query LineageImpact($urn: String!, $column: String, $first: Int!, $after: String) {
    entity(ref: { urn: $urn }) {
      name
      ... on Traceable {
        impact(column: $column, first: $first, after: $after) {
          ...ImpactPage
        }
      }
    }
  }
`);

export function pageOf({ entity }: LineageImpactQuery): ImpactPage | null {
  return entity && "impact" in entity ? entity.impact : null;
}

/** Null where they are not known, as of a restricted node. */
export function ownersIn({ node: { entity } }: Impact): Owner[] | null {
  return entity && ownersOf(entity);
}

/** Which of its columns a change to one column reaches. */
export function reach({ columns, knownColumns, whole }: Impact): string {
  if (whole) return "All of it";
  if (columns) return columns.join(", ");
  return knownColumns.length > 0 ? `${knownColumns.join(", ")}, and perhaps others` : "Unknown";
}

/** Saves every page, or nothing if one fails: a file that is short by chance would look whole. */
export async function exportImpact(
  urn: string,
  column: string | null,
  signal: AbortSignal,
): Promise<ApiError | undefined> {
  const pages: ImpactPage[] = [];
  let name = "";
  for (let after: string | null = null; pages.length === 0 || after;) {
    const reply: Awaited<ReturnType<typeof ask>> = await ask(urn, column, after, signal);
    const page = reply.data && pageOf(reply.data);
    if (reply.errors.length > 0 || !page) {
      return reply.errors[0] ?? GONE;
    }
    pages.push(page);
    name = reply.data?.entity?.name ?? "";
    after = page.pageInfo.hasNextPage ? page.pageInfo.endCursor : null;
  }
  const caveats = new Set(pages.flatMap(caveatsOf));
  downloadCsv(
    ["impact", name, column, caveats.size > 0 && "incomplete"].filter(Boolean).join("-"),
    [
      [
        "Name",
        "Kind",
        "Platform",
        "Steps",
        "Certain",
        "Columns",
        "Owners",
        "Contacts",
        "Path",
        "URN",
      ],
      ...pages.flatMap((page) => page.nodes).map((impact) => rowOf(impact, column)),
      ...[...caveats].map((caveat) => [caveat]),
    ],
  );
  return undefined;
}

function ask(urn: string, column: string | null, after: string | null, signal: AbortSignal) {
  return request(IMPACT, { urn, column, first: PAGE_SIZE, after }, signal);
}

function caveatsOf({ truncated, warnings }: ImpactPage): string[] {
  return [
    ...(truncated ? ["Incomplete: the walk was cut short, and more is affected."] : []),
    ...warnings.map(({ source, message }) => `May be incomplete: ${source}: ${message}`),
  ];
}

function rowOf(impact: Impact, column: string | null) {
  const { node, path, certain } = impact;
  const owners = ownersIn(impact);
  return [
    fullName(node),
    KINDS[node.kind].label,
    node.entity?.platform,
    node.hops,
    certain ? "yes" : "no",
    column && reach(impact),
    owners ? owners.map(({ name }) => name).join("; ") : "Unknown",
    owners?.flatMap(({ contacts }) => (contacts ?? []).map(({ value }) => value)).join("; "),
    path.map(fullName).join(" > "),
    node.entity?.urn,
  ];
}
