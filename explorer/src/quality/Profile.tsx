import "./quality.css";

import { Play } from "lucide-react";

import { narrow } from "../api/narrow";
import { useAction } from "../api/useAction";
import { usePages } from "../api/usePages";
import { useRefusals } from "../entity/useRefusals";
import { graphql } from "../generated";
import type { FiguresFragment, ProfileQuery } from "../generated/graphql";
import { Button } from "../ui/Button";
import { counted } from "../ui/format";
import { ActionError, Empty, Notice } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { Table } from "../ui/Table";
import { Ago } from "../ui/Time";

graphql(`
  fragment Figures on ColumnProfile {
    column {
      path
    }
    countsOnly
    nullCount
    distinctCount
    min
    max
    mean
    histogram {
      lower
      upper
      rowCount
    }
    topValues {
      value
      rowCount
    }
  }
`);

const PROFILE = graphql(`
  query Profile($urn: String!, $after: String) {
    entity(ref: { urn: $urn }) {
      __typename
      ... on Table {
        profile {
          endedAt
          ranAs
          rowCount
          samplePercent
          truncated
          firstRows
          columns {
            ...Figures
          }
        }
        profiles(first: 1, after: $after) {
          nodes {
            status
            message
          }
          pageInfo {
            hasNextPage
            endCursor
          }
        }
      }
    }
  }
`);

const RUN = graphql(`
  mutation RunProfile($urn: String!) {
    runProfile(input: { ref: { urn: $urn } }) {
      __typename
    }
  }
`);

const SHOWN_TOP_VALUES = 3;
const tableOf = (data: ProfileQuery) => narrow(data.entity, "Table");
const figure = (value: number | null) =>
  value?.toLocaleString("en", { maximumSignificantDigits: 10 });

export function Profile({ urn }: { urn: string }) {
  const pages = usePages(PROFILE, { urn }, (data) => tableOf(data)?.profiles, {
    isUnfinished: ({ status }) => status === "RUNNING",
  });
  const run = useAction(RUN);
  const [newest] = pages.nodes;
  const isRunning = newest?.status === "RUNNING";
  const toolbar = (
    <>
      <Button
        variant="primary"
        icon={Play}
        disabled={run.running || isRunning}
        disabledReason={useRefusals(urn)("EDIT_QUALITY")}
        onClick={() => void run.run({ urn })}
      >
        Profile now
      </Button>
      <span className="muted" role="status">
        {isRunning && "Profiling…"}
      </span>
    </>
  );
  return (
    <Panel query={pages} what="profile" select={tableOf} toolbar={toolbar}>
      {({ profile, profiles }) => (
        <>
          <ActionError error={run.error} />
          {newest?.message && (
            <Notice tone="warning">The last profile failed. {newest.message}</Notice>
          )}
          {profiles && !profile && <Empty title="This table has no profile that you may see" />}
          {profile && (
            <p className="muted">
              {profile.truncated && profile.firstRows
                ? "The first "
                : profile.truncated || profile.samplePercent
                  ? "A random sample of "
                  : "The whole table: "}
              {counted(profile.rowCount ?? 0, "row")}, read as {profile.ranAs}{" "}
              {profile.endedAt && <Ago at={profile.endedAt} />}.
            </p>
          )}
          {profile?.columns && <Columns columns={profile.columns} />}
        </>
      )}
    </Panel>
  );
}

function Columns({ columns }: { columns: FiguresFragment[] }) {
  const headings = ["Nulls", "Distinct", "Minimum", "Maximum", "Mean", "Distribution"];
  return (
    <Table className="profile" headings={["Column", ...headings]}>
      {columns.map((each) => (
        <tr key={each.column.path}>
          <th scope="row">{each.column.path}</th>
          <td>{figure(each.nullCount)}</td>
          <td>{figure(each.distinctCount)}</td>
          <td>{each.min}</td>
          <td>{each.max}</td>
          <td>{figure(each.mean)}</td>
          <td>
            <Distribution {...each} />
          </td>
        </tr>
      ))}
    </Table>
  );
}

function Distribution({ countsOnly, histogram, topValues }: FiguresFragment) {
  if (countsOnly) return <span className="badge">Counts only</span>;
  if (!histogram) {
    const top = topValues?.slice(0, SHOWN_TOP_VALUES) ?? [];
    return top.map(({ value, rowCount }) => `${value} (${figure(rowCount)})`).join(", ");
  }
  const most = Math.max(...histogram.map(({ rowCount }) => rowCount));
  return (
    <svg
      className="histogram"
      role="img"
      aria-label="Histogram"
      viewBox={`0 0 ${histogram.length} ${most}`}
      preserveAspectRatio="none"
    >
      {histogram.map(({ lower, upper, rowCount }, at) => (
        <rect key={at} x={at} y={most - rowCount} width={0.9} height={rowCount}>
          <title>{`${figure(lower)} to ${figure(upper)}: ${counted(rowCount, "row")}`}</title>
        </rect>
      ))}
    </svg>
  );
}
