import { ListFilter, SearchX } from "lucide-react";
import { useState } from "react";
import { useSearchParams } from "react-router";

import { useGraph } from "../api/useGraph";
import { usePages } from "../api/usePages";
import { Host } from "../entity/Host";
import { Standing } from "../entity/Standing";
import { graphql } from "../generated";
import type { FacetField, SearchQuery } from "../generated/graphql";
import { Button } from "../ui/Button";
import { EntityLink } from "../ui/EntityLink";
import { counted, titleOf } from "../ui/format";
import { KindIcon, KINDS } from "../ui/KindIcon";
import { Excerpt } from "../ui/Markdown";
import { More } from "../ui/More";
import { Empty, Notice } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { platformOf } from "../ui/platforms";
import { chosen, FACETS, filterOf, isYesOrNo, labelOf } from "./facets";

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
        reasons
        entity {
          urn
          kind
          name
          qualifiedName
          platform
          ...Hosted
          description
          tags {
            name
          }
          ...Standing
        }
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
  const total = results?.totalCount;
  const heading = text ? `Results for “${text}”` : "Everything you can see";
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
              {FIELDS.some((field) => chosen(params, field).length) && (
                <Button onClick={() => setParams({ q: text })}>Clear filters</Button>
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
                <ol className="hits" aria-label="Results">
                  {pages.nodes.map((hit) => (
                    <Hit key={hit.entity.urn} {...hit} />
                  ))}
                </ol>
              ) : (
                <Empty icon={SearchX} title="Nothing matches">
                  Search covers only what you may see. Try fewer words or filters.
                </Empty>
              )}
              <More pages={pages} />
            </>
          )}
        </Panel>
        <aside className={hasFilters ? "stack open" : "stack"} aria-label="Filters">
          {FIELDS.map((field) => (
            <Facet key={field} field={field} counts={facets.find((each) => each.field === field)} />
          ))}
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

function Hit({ entity, reasons }: Results["nodes"][number]) {
  return (
    <li>
      <KindIcon kind={entity.kind} size={16} />
      <div className="grow">
        <div className="wrap">
          <EntityLink urn={entity.urn}>{titleOf(entity)}</EntityLink>
          <Host of={entity} />
          <Standing entity={entity} />
          {entity.tags?.map(({ name }) => (
            <span key={name} className="badge">
              {name}
            </span>
          ))}
          <span className="muted small push">
            {KINDS[entity.kind].label} · {platformOf(entity.platform).label}
          </span>
        </div>
        {entity.description && (
          <p className="truncate">
            <Excerpt>{entity.description}</Excerpt>
          </p>
        )}
        <p className="muted small">{reasons.join(" ")}</p>
      </div>
    </li>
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
