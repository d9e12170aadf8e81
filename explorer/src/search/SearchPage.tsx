import { ListChecks, ListFilter, SearchX } from "lucide-react";
import { useState } from "react";
import { useSearchParams } from "react-router";

import { useGraph } from "../api/useGraph";
import { usePages } from "../api/usePages";
import { graphql } from "../generated";
import type { FacetField, SearchQuery } from "../generated/graphql";
import { Button } from "../ui/Button";
import { counted } from "../ui/format";
import { More } from "../ui/More";
import { Empty, Notice } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { BulkEdit, useSelection } from "./BulkEdit";
import { chosen, FACETS, filterOf, isYesOrNo, labelOf, NESTED } from "./facets";
import { Hits } from "./Hits";
import { ReportSearch } from "./ReportSearch";

graphql(`
  fragment FacetCounts on Facet {
    field
    hasMore
    isExact
    values {
      value
      count
    }
  }
`);

/** This facet can wait for an engine, and the hits should not wait with it. */
const QUALITY = graphql(`
  query QualityFacet($text: String!, $filter: SearchFilter!) {
    search(text: $text, filter: $filter, first: 0) {
      facets(fields: [QUALITY]) {
        ...FacetCounts
      }
    }
  }
`);

const SEARCH = graphql(`
  query Search($text: String!, $filter: SearchFilter!, $values: Int!, $after: String) {
    search(text: $text, filter: $filter, first: 25, after: $after) {
      totalCount
      totalIsExact
      truncated
      nodes {
        ...Hit
      }
      facets(first: $values) {
        ...FacetCounts
      }
      pageInfo {
        hasNextPage
        endCursor
      }
    }
  }
`);

type Results = NonNullable<SearchQuery["search"]>;
/** How many values of each facet are listed at first, and how many on request. */
const [FEW_VALUES, MANY_VALUES] = [12, 200];
const FIELDS = Object.keys(FACETS) as FacetField[];

export function SearchPage() {
  const [params, setParams] = useSearchParams();
  const text = params.get("q") ?? "";
  const [values, setValues] = useState(FEW_VALUES);
  const [hasFilters, setHasFilters] = useState(false);
  const pages = usePages(
    SEARCH,
    { text, filter: filterOf(params), values },
    (data) => data.search,
    {
      keepPrevious: true,
    },
  );
  const results = pages.data?.search;
  const quality = useGraph(QUALITY, { text, filter: filterOf(params) }, { keepPrevious: true });
  const facets = [...(results?.facets ?? []), ...(quality.data?.search?.facets ?? [])];
  const selection = useSelection();
  const total = results?.totalCount;
  const isFiltered = FIELDS.some((field) => chosen(params, field).length);
  const listing = isFiltered ? "Filtered results" : "Everything you can see";
  const heading = text ? `Results for “${text}”` : listing;
  return (
    <div className="page">
      <title>{`${text || "Search"} · Lakegraph`}</title>
      <header className="page-header">
        <h1>{heading}</h1>
      </header>
      <div className="page-body search-page">
        <div className="filters-switch">
          <Button
            icon={ListFilter}
            aria-expanded={hasFilters}
            onClick={() => setHasFilters(!hasFilters)}
          >
            Filters
          </Button>
        </div>
        <div className="stack results">
          {selection.names && (
            <BulkEdit selection={selection} text={text} filter={filterOf(params)} />
          )}
          <Panel
            query={pages}
            what="results"
            select={(data) => data.search}
            toolbar={
              <>
                <span className="muted" role="status">
                  {typeof total === "number" &&
                    `${results?.totalIsExact ? "" : "At least "}${counted(total, "result")}`}
                </span>
                {isFiltered && (
                  <Button onClick={() => setParams({ q: text })}>Clear filters</Button>
                )}
                {!selection.names && pages.nodes.length > 0 && (
                  <Button icon={ListChecks} onClick={() => selection.set({})}>
                    Edit several
                  </Button>
                )}
              </>
            }
          >
            {({ truncated }) => (
              <>
                {truncated && (
                  <Notice tone="warning">
                    Too much matched to check it all, so some columns and jobs are left out. Add a
                    word or a filter.
                  </Notice>
                )}
                {pages.nodes.length ? (
                  <Hits label="Results" hits={pages.nodes} selection={selection} />
                ) : (
                  <Empty icon={SearchX} title="Nothing matches">
                    Search covers only what you may see. Try fewer words or filters.
                    {text.trim() && !pages.warnings?.length && (
                      <ReportSearch key={text} text={text} />
                    )}
                  </Empty>
                )}
                <More pages={pages} />
              </>
            )}
          </Panel>
        </div>
        <aside className={hasFilters ? "stack open" : "stack"} aria-label="Filters">
          {FIELDS.map((field) => (
            <Facet key={field} field={field} counts={facets.find((each) => each.field === field)} />
          ))}
          {params.has(NESTED) && (params.has("term") || params.has("domain")) && (
            <p className="muted small">A term or domain also finds what is under it.</p>
          )}
          {values === FEW_VALUES && facets.some(({ hasMore }) => hasMore) && (
            <Button onClick={() => setValues(MANY_VALUES)}>More values</Button>
          )}
          {results && quality.errors[0] && (
            <Notice tone="warning">Quality cannot be counted. {quality.errors[0].message}</Notice>
          )}
        </aside>
      </div>
    </div>
  );
}

function Facet({
  field,
  counts,
}: {
  field: FacetField;
  counts?: NonNullable<Results["facets"]>[number];
}) {
  const [params, setParams] = useSearchParams();
  const picked = chosen(params, field);
  const offered = counts?.values.filter(({ value }) => !isYesOrNo(field) || value === "true") ?? [];
  // What is picked stays on the list when nothing has it, so that it can be taken off.
  const values = [...new Set([...offered.map(({ value }) => value), ...picked])];
  if (!values.length) return null;
  function toggle(value: string) {
    const next = new URLSearchParams(params);
    if (picked.includes(value)) next.delete(field.toLowerCase(), value);
    else next.append(field.toLowerCase(), value);
    setParams(next);
  }
  return (
    <fieldset className="facet">
      <legend>{FACETS[field]}</legend>
      {values.map((value) => (
        <label key={value} className="row">
          <input type="checkbox" checked={picked.includes(value)} onChange={() => toggle(value)} />
          <span className="truncate grow">{labelOf(field, value)}</span>
          <span className="muted small">
            {counts?.values.find((each) => each.value === value)?.count.toLocaleString("en")}
            {counts?.isExact === false && "+"}
          </span>
        </label>
      ))}
      {counts?.hasMore && <span className="muted small">The most common are listed.</span>}
    </fieldset>
  );
}
