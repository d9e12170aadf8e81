import type { ReactNode } from "react";
import { Link } from "react-router";

import { usePages } from "../api/usePages";
import { graphql } from "../generated";
import { filterOf, NESTED } from "../search/facets";
import { Hits } from "../search/Hits";
import { More } from "../ui/More";
import { Panel } from "../ui/Panel";

const ASSETS = graphql(`
  query Assets($filter: SearchFilter!, $after: String) {
    search(text: "", filter: $filter, orderBy: NAME, first: 25, after: $after) {
      totalCount
      totalIsExact
      nodes {
        ...Hit
        matchedColumns {
          path
        }
      }
      pageInfo {
        hasNextPage
        endCursor
      }
    }
  }
`);

/** A count that says when it is only a lower bound, or did not load. */
export function totalOf(list: { totalCount: number | null; totalIsExact: boolean } | null): string {
  if (typeof list?.totalCount !== "number") return "Not known";
  return list.totalCount.toLocaleString("en") + (list.totalIsExact ? "" : "+");
}

interface Props {
  field: "term" | "domain" | "owner";
  value: string;
  /** What to say if there are none. */
  children: ReactNode;
}

/** What has a term, a domain or an owner. It is the very search that its link opens. */
export function Assets({ field, value, children }: Props) {
  const params = new URLSearchParams({ [field]: value, [NESTED]: "true" });
  const pages = usePages(ASSETS, { filter: filterOf(params) }, (data) => data.search);
  // The list is in name order, so the reasons for a rank would mean nothing.
  const hits = pages.nodes.map(({ entity, matchedColumns }) => {
    const paths = matchedColumns.map(({ path }) => path);
    return { entity, reasons: paths.length ? [`Columns: ${paths.join(", ")}`] : [] };
  });
  const found = pages.data?.search;
  return (
    <section className="stack tight">
      <div className="wrap">
        <h3 className="grow">Assets {found && <span className="count">{totalOf(found)}</span>}</h3>
        {pages.nodes.length > 0 && (
          <Link to={`/search?${params}`}>Filter or edit them in search</Link>
        )}
      </div>
      <Panel query={pages} what="assets" select={(data) => data.search} bare>
        {() =>
          pages.nodes.length ? (
            <Hits label="Assets" hits={hits} />
          ) : (
            <p className="muted">{children}</p>
          )
        }
      </Panel>
      <More pages={pages} />
    </section>
  );
}
