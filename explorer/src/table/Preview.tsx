import { Download } from "lucide-react";
import { useSearchParams } from "react-router";

import { narrow } from "../api/narrow";
import { useGraph } from "../api/useGraph";
import { graphql } from "../generated";
import type { PreviewMode, PreviewRowsFragment } from "../generated/graphql";
import { RequestAccess } from "../review/RequestAccess";
import { Button } from "../ui/Button";
import { downloadCsv } from "../ui/csv";
import { ExternalLink } from "../ui/ExternalLink";
import { counted } from "../ui/format";
import { Empty, Notice } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { useUrlState } from "../ui/useUrlState";
import { PreviewScope, scopeOf } from "./PreviewScope";

graphql(`
  fragment PreviewRows on Preview {
    columns {
      path
      dataType
    }
    rows
    truncated
    omittedColumnCount
    samplePercent
    sql
    truncatedCells {
      row
      column
    }
    maskedColumns {
      path
    }
    deniedColumns {
      path
    }
  }
`);

const PREVIEW = graphql(`
  query Preview(
    $urn: String!
    $limit: Int!
    $mode: PreviewMode!
    $columns: [String!]
    $partitions: [PartitionFilter!]
  ) {
    entity(ref: { urn: $urn }) {
      __typename
      ... on Table {
        preview(limit: $limit, mode: $mode, columns: $columns, partitions: $partitions) {
          ...PreviewRows
        }
      }
    }
  }
`);

// Apart from the rows, so that the link is there while they are slow.
const EDITOR = graphql(`
  query SqlEditor(
    $urn: String!
    $limit: Int!
    $mode: PreviewMode!
    $columns: [String!]
    $partitions: [PartitionFilter!]
  ) {
    entity(ref: { urn: $urn }) {
      __typename
      ... on Table {
        sqlEditorUrl(limit: $limit, mode: $mode, columns: $columns, partitions: $partitions)
      }
    }
  }
`);

const LIMITS = ["10", "100", "1000"];
const NUMERIC =
  /^(tinyint|smallint|bigint|int|integer|long|short|byte|real|float|double|decimal|numeric)\b/i;

export function Preview({ urn, name }: { urn: string; name: string }) {
  const [askedLimit, setLimit] = useUrlState("limit", "10");
  const limit = /^[1-9]\d{0,8}$/.test(askedLimit) ? askedLimit : "10";
  const [sample, setSample] = useUrlState("sample");
  const mode: PreviewMode = sample ? "APPROXIMATE_SAMPLE" : "FIRST_ROWS";
  const variables = { urn, limit: Number(limit), mode, ...scopeOf(useSearchParams()[0]) };
  const query = useGraph(PREVIEW, variables, { readsTable: true });
  const preview = narrow(query.data?.entity, "Table")?.preview;
  const editorUrl = narrow(useGraph(EDITOR, variables).data?.entity, "Table")?.sqlEditorUrl;
  const isRefused =
    query.errors.some(({ code }) => code === "FORBIDDEN") || !!preview?.deniedColumns.length;
  const editor = editorUrl && (
    <ExternalLink href={editorUrl}>Open query in SQL editor</ExternalLink>
  );
  return (
    <Panel
      query={query}
      what="sample data"
      select={() => preview}
      whenSlow={editor}
      fill
      toolbar={
        <>
          <select
            aria-label="Which rows"
            value={sample && "1"}
            onChange={(event) => setSample(event.target.value)}
          >
            <option value="">First rows</option>
            <option value="1">Approximate random sample</option>
          </select>
          <select
            aria-label="How many rows"
            value={limit}
            onChange={(event) => setLimit(event.target.value)}
          >
            {[...new Set([...LIMITS, limit])].map((each) => (
              <option key={each} value={each}>
                Up to {counted(Number(each), "row")}
              </option>
            ))}
          </select>
          <PreviewScope urn={urn} />
          <Button
            icon={Download}
            disabledReason={preview?.rows.length ? undefined : "There are no rows to export."}
            onClick={() =>
              preview &&
              downloadCsv(name, [preview.columns.map(({ path }) => path), ...cellsOf(preview)])
            }
          >
            Export CSV
          </Button>
          {isRefused && <RequestAccess table={{ urn, name }} />}
          {editor}
        </>
      }
    >
      {(shown) => <Grid preview={shown} isFiltered={!!variables.partitions} />}
    </Panel>
  );
}

/** A value that was cut ends in an ellipsis, on the page and in an export. */
function cellsOf({ rows, truncatedCells }: PreviewRowsFragment): (string | null)[][] {
  const cut = new Set(truncatedCells.map(({ row, column }) => `${row} ${column}`));
  return rows.map((values, row) =>
    values.map((value, column) => (cut.has(`${row} ${column}`) ? `${value}…` : value)),
  );
}

function Grid({ preview, isFiltered }: { preview: PreviewRowsFragment; isFiltered: boolean }) {
  const { columns, rows, maskedColumns, omittedColumnCount, truncatedCells, samplePercent } =
    preview;
  const limits = [
    preview.truncated && "Rows were left out to stay within the size limit.",
    omittedColumnCount > 0 &&
      `${counted(omittedColumnCount, "more column is", "more columns are")} not shown. Choose columns to see them.`,
    truncatedCells.length > 0 &&
      `${counted(truncatedCells.length, "long value is", "long values are")} cut short at “…”.`,
    maskedColumns.length > 0 && `Policy masks ${maskedColumns.map(({ path }) => path).join(", ")}.`,
    preview.deniedColumns.length > 0 &&
      `You may not read ${preview.deniedColumns.map(({ path }) => path).join(", ")}.`,
  ].filter(Boolean);
  const aligned = columns.map(({ dataType }) => (NUMERIC.test(dataType ?? "") ? "number" : ""));
  return (
    <>
      {limits.length > 0 && <Notice>{limits.join(" ")}</Notice>}
      {rows.length ? (
        <div className="data-grid" role="group" aria-label="Rows" tabIndex={0}>
          <table className="grid">
            <thead>
              <tr>
                {columns.map(({ path, dataType }, index) => (
                  <th key={path} className={aligned[index]}>
                    <strong>{path}</strong>
                    <div className="truncate small" title={dataType ?? undefined}>
                      {dataType}
                    </div>
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {cellsOf(preview).map((values, row) => (
                <tr key={row}>
                  {values.map((value, column) => (
                    <td key={column} className={aligned[column]} title={value ?? undefined}>
                      {value ?? <i className="muted">NULL</i>}
                    </td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      ) : (
        !preview.truncated && (
          <Empty title={isFiltered ? "No rows match" : "The table has no rows that you may read"} />
        )
      )}
      <details className="muted">
        <summary>
          {counted(rows.length, "row")}
          {samplePercent === null
            ? ", as the engine came upon them. They are not a random sample."
            : `, drawn from about ${samplePercent}% of the table. The sample may be biased.`}{" "}
          Show the SQL
        </summary>
        <pre>{preview.sql}</pre>
      </details>
    </>
  );
}
