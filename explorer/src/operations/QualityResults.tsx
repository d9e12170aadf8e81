import { ListChecks } from "lucide-react";

import { useGraph } from "../api/useGraph";
import { usePages } from "../api/usePages";
import { graphql } from "../generated";
import type { QualityResultFilter, ResultRowFragment } from "../generated/graphql";
import { FailingRows, Status } from "../quality/Status";
import { Incomplete, None } from "../ui/Absent";
import { FilterBox, useFilter } from "../ui/FilterBox";
import { counted } from "../ui/format";
import { More } from "../ui/More";
import { Empty } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { Table } from "../ui/Table";
import { Ago } from "../ui/Time";
import { useUrlChoice } from "../ui/UrlChoice";
import { useUrlState } from "../ui/useUrlState";
import { ClearFilters, Filter } from "./Filters";
import { Named } from "./Named";
import { Totals } from "./Totals";

graphql(`
  fragment ResultRow on TableQualityResult {
    table {
      ...LinkedName
      capabilities
    }
    result {
      ruleName
      severity
      status
      failedRowCount
      message
      source
      endedAt
    }
  }
`);

const RESULTS = graphql(`
  query QualityResults($filter: QualityResultFilter!, $tables: SearchFilter!, $after: String) {
    qualityResults(filter: $filter, tables: $tables, first: 50, after: $after) {
      totalIsExact
      totalCount
      totals {
        tableCount
        failedTableCount
      }
      nodes {
        ...ResultRow
      }
      pageInfo {
        hasNextPage
        endCursor
      }
    }
  }
`);

const TOTALS = graphql(`
  query QualityTotals($filter: QualityResultFilter!, $tables: SearchFilter!) {
    qualityResults(filter: $filter, tables: $tables, first: 0) {
      totalIsExact
      all: totalCount
      totals {
        failed: failedCount
        warning: warningCount
        errored: erroredCount
        withheld: withheldCount
        passed: passedCount
      }
    }
  }
`);

const OUTCOMES = {
  all: { label: "All", filter: {} },
  failed: {
    label: "Failed",
    tone: "danger",
    filter: { statuses: ["FAILED"], severities: ["ERROR"] },
  },
  warning: {
    label: "Warnings",
    tone: "warning",
    filter: { statuses: ["FAILED"], severities: ["WARNING"] },
  },
  errored: { label: "Errored", tone: "warning", filter: { statuses: ["ERRORED"] } },
  withheld: { label: "Withheld", filter: { statuses: ["WITHHELD"] } },
  passed: { label: "Passed", tone: "success", filter: { statuses: ["PASSED"] } },
} satisfies Record<string, { label: string; tone?: string; filter: QualityResultFilter }>;

const LIVE = { isLive: true, keepPrevious: true };
const listed = (value: string) => (value ? [value] : []);

/** The latest result of each rule and check, on all the tables that the user sees. */
export function QualityResults() {
  const outcome = useUrlChoice("result", OUTCOMES, "all");
  const [within] = useUrlState("within");
  const [owner] = useUrlState("owner");
  const [domain] = useUrlState("domain");
  const [tag] = useUrlState("tag");
  const byName = { ruleNameContains: useFilter() };
  const tables = {
    within: within ? { urn: within } : null,
    owners: listed(owner),
    domains: listed(domain),
    tags: listed(tag),
    includeNested: true,
  };
  const filter = { ...byName, ...OUTCOMES[outcome[0]].filter };
  const pages = usePages(RESULTS, { filter, tables }, (data) => data.qualityResults, LIVE);
  const totals = useGraph(TOTALS, { filter: byName, tables }, LIVE);
  const counts = totals.data?.qualityResults;
  const isFiltered =
    outcome[0] !== "all" || within || owner || domain || tag || byName.ruleNameContains;
  const toolbar = (
    <>
      <FilterBox label="Filter by rule name" />
      <Filter param="within" label="Within" among={["CATALOG", "SCHEMA", "DATASET"]} onlyTables />
      <Filter param="owner" label="Owner" among="owners" />
      <Filter param="domain" label="Domain" among="domains" />
      <Filter param="tag" label="Tag" among="tags" />
      <ClearFilters params={["result", "filter", "within", "owner", "domain", "tag"]} />
    </>
  );
  return (
    <div className="stack">
      <Totals
        label="Results by status"
        choices={OUTCOMES}
        state={outcome}
        query={totals}
        counts={counts && { all: counts.all, ...counts.totals }}
        isExact={counts?.totalIsExact}
      />
      <Panel
        query={pages}
        what="quality results"
        select={(data) => data.qualityResults}
        toolbar={toolbar}
        refreshesPage
      >
        {({ totalCount, totalIsExact, totals: { tableCount, failedTableCount } }) => (
          <>
            {!totalIsExact && (
              <p>
                <Incomplete>Some tables could not be listed.</Incomplete>
              </p>
            )}
            {pages.nodes.length > 0 && (
              <>
                <p className="muted">
                  {counted(totalCount ?? 0, "latest result")} on {counted(tableCount, "table")}
                  {failedTableCount > 0 && `, with failures on ${failedTableCount}`}. A rule that
                  has never run is not listed.
                </p>
                <Results rows={pages.nodes} />
                <More pages={pages} />
              </>
            )}
            {!pages.nodes.length && totalIsExact && (
              <Empty icon={ListChecks} title={isFiltered ? "No result matches" : "No results yet"}>
                {!isFiltered &&
                  "Add rules on a table's Quality tab and run them. Checks that dbt and OpenLineage report are listed too."}
              </Empty>
            )}
          </>
        )}
      </Panel>
    </div>
  );
}

function Results({ rows }: { rows: ResultRowFragment[] }) {
  return (
    <Table
      aria-label="Results"
      className="quality-results"
      headings={["Rule", "Table", "Result", { text: "Failing rows", look: "number" }, "Ran"]}
    >
      {rows.map(({ table, result }, at) => (
        <tr key={at}>
          <th scope="row">
            {result.ruleName}
            {result.source && <span className="muted small host"> from {result.source}</span>}
          </th>
          <td>
            <Named entity={table} tab="quality" />
          </td>
          <td>
            <Status {...result} /> <span className="muted small">{result.message}</span>
          </td>
          <td className="number">
            <FailingRows {...result} mayCount={table.capabilities?.includes("EDIT_QUALITY")} />
          </td>
          <td>{result.endedAt ? <Ago at={result.endedAt} /> : <None>Cannot run</None>}</td>
        </tr>
      ))}
    </Table>
  );
}
