import { Link } from "react-router";

import { useGraph } from "../api/useGraph";
import { graphql } from "../generated";
import type { CountsFragment, CurationGap } from "../generated/graphql";
import { FACETS, labelOf } from "../search/facets";
import { counted } from "../ui/format";
import { Empty, Notice } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { Table } from "../ui/Table";
import { useUrlState } from "../ui/useUrlState";
import { Figure, percent } from "./controls";

graphql(`
  fragment Counts on SearchConnection {
    totalCount
    totalIsExact
    facets(fields: [$by, GAP], first: 1000) {
      ...FacetCounts
    }
  }
`);

const COVERAGE = graphql(`
  query Coverage($by: FacetField!) {
    all: search(text: "", filter: { kinds: [DATASET] }, first: 0) {
      ...Counts
    }
    Owned: search(text: "", filter: { kinds: [DATASET], gaps: [UNOWNED] }, first: 0) {
      ...Counts
    }
    Described: search(text: "", filter: { kinds: [DATASET], gaps: [UNDOCUMENTED] }, first: 0) {
      ...Counts
    }
    Certified: search(text: "", filter: { kinds: [DATASET], certified: false }, first: 0) {
      ...Counts
    }
  }
`);

/** Each share, with the search for the datasets that it lacks. The query counts those. */
const SHARES = [
  { title: "Owned", lacking: "with no owner", params: { gap: "UNOWNED" } },
  { title: "Described", lacking: "with no description", params: { gap: "UNDOCUMENTED" } },
  { title: "Certified", lacking: "not certified", params: { certified: "false" } },
] as const;
const OTHER_GAPS: Partial<Record<CurationGap, string>> = {
  UNCONFIRMED: "with no recent confirmation by an owner",
  UNKNOWN_OWNER: "with an owner who has never signed in",
  DEPARTED_OWNER: "with an owner who has left",
};
const GROUPINGS = ["DOMAIN", "PLATFORM", "OWNER"] as const;

type Grouping = (typeof GROUPINGS)[number];
type Counted = Record<"all" | (typeof SHARES)[number]["title"], CountsFragment>;

const datasetsPath = (params: Record<string, string>) =>
  `/search?${new URLSearchParams({ kind: "DATASET", ...params })}`;
const facetOf = ({ facets }: CountsFragment, field: string) =>
  facets?.find((each) => each.field === field);

export function Coverage() {
  const [chosen, choose] = useUrlState("by", "DOMAIN");
  const by = GROUPINGS.find((each) => each === chosen) ?? "DOMAIN";
  const query = useGraph(COVERAGE, { by }, { keepPrevious: true });
  const toolbar = (
    <label className="field">
      The datasets that you see, by
      <select value={by} onChange={({ target }) => choose(target.value)}>
        {GROUPINGS.map((each) => (
          <option key={each} value={each}>
            {FACETS[each].toLowerCase()}
          </option>
        ))}
      </select>
    </label>
  );
  // A count that failed must not pass for zero, and so for full coverage.
  return (
    <Panel
      query={query}
      what="coverage"
      select={(data) => (query.errors.length ? null : (data as Counted))}
      toolbar={toolbar}
    >
      {(counts) =>
        counts.all.totalCount ? (
          <Shares counts={counts} total={counts.all.totalCount} by={by} />
        ) : (
          <Empty title="You see no datasets yet" />
        )
      }
    </Panel>
  );
}

function Shares({ counts, total, by }: { counts: Counted; total: number; by: Grouping }) {
  const groups = facetOf(counts.all, by);
  const gaps = facetOf(counts.all, "GAP")?.values.filter(({ value }) => value in OTHER_GAPS) ?? [];
  return (
    <>
      {Object.values(counts).some((each) => !each.totalIsExact) && (
        <Notice tone="warning">
          Not every dataset could be counted, so these shares may be off.
        </Notice>
      )}
      <div className="figures">
        {SHARES.map(({ title, lacking, params }) => {
          const missing = counts[title].totalCount ?? 0;
          return (
            <Figure key={title} title={title} value={percent(total - missing, total)}>
              <Bar part={total - missing} whole={total} />
              <p className="muted">
                {(total - missing).toLocaleString("en")} of {counted(total, "dataset")}.{" "}
                {missing > 0 && (
                  <Link to={datasetsPath(params)}>
                    {missing.toLocaleString("en")} {lacking}
                  </Link>
                )}
              </p>
            </Figure>
          );
        })}
      </div>
      {gaps.length > 0 && (
        <ul className="gaps" aria-label="Other gaps">
          {gaps.map(({ value, count }) => (
            <li key={value}>
              <Link to={datasetsPath({ gap: value })}>
                {counted(count, "dataset")} {OTHER_GAPS[value as CurationGap]}
              </Link>
            </li>
          ))}
        </ul>
      )}
      {!!groups?.values.length && (
        <Table
          className="shares"
          aria-label="Coverage"
          headings={[FACETS[by], "Datasets", ...SHARES.map(({ title }) => title)]}
        >
          {groups.values.map(({ value, count }) => (
            <tr key={value}>
              <th scope="row">
                <Link to={datasetsPath({ [by.toLowerCase()]: value })}>{labelOf(by, value)}</Link>
              </th>
              <td>{count.toLocaleString("en")}</td>
              {SHARES.map(({ title }) => {
                const facet = facetOf(counts[title], by);
                const missing = facet?.values.find((each) => each.value === value)?.count;
                const part = count - (missing ?? 0);
                return (
                  <td key={title}>
                    {missing === undefined && facet?.hasMore ? (
                      "Not counted"
                    ) : (
                      <div className="row">
                        <span>{percent(part, count)}</span>
                        <Bar part={part} whole={count} />
                      </div>
                    )}
                  </td>
                );
              })}
            </tr>
          ))}
        </Table>
      )}
      {groups?.hasMore && <p className="muted">The 1,000 with the most datasets are listed.</p>}
      {groups?.values.length === 0 ? (
        <p className="muted">None of them has any {FACETS[by].toLowerCase()} yet.</p>
      ) : (
        by === "DOMAIN" && <p className="muted">Datasets with no domain are in no row.</p>
      )}
    </>
  );
}

function Bar({ part, whole }: { part: number; whole: number }) {
  return (
    <div className="share-bar" aria-hidden>
      <div style={{ width: percent(part, whole) }} />
    </div>
  );
}
