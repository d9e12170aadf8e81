import { ChevronRight } from "lucide-react";
import { Fragment } from "react";

import { graphql } from "../generated";
import type { FiguresFragment } from "../generated/graphql";
import { None, Withheld } from "../ui/Absent";
import { Button } from "../ui/Button";
import { counted } from "../ui/format";
import { Bars, percentText, ShareBar } from "../ui/SmallCharts";
import { Table } from "../ui/Table";
import { useUrlState } from "../ui/useUrlState";
import { ColumnTrends, figure } from "./ColumnTrends";

graphql(`
  fragment Figures on ColumnProfile {
    column {
      path
    }
    countsOnly
    nullCount
    distinctCount
    nonFiniteCount
    min
    max
    mean
    quantiles {
      percent
      value
    }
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

const CLASSIFIED =
  "It is classified, or previews are off, so only its nulls and distinct values are counted.";

interface Props {
  urn: string;
  /** The id of the table's latest profile. */
  latest: string | undefined;
  rows: number;
  columns: FiguresFragment[];
}

/** One profile's figures. The column in the URL is open, with the rest of them and its trends. */
export function ProfileColumns({ urn, latest, rows, columns }: Props) {
  const [opened, open] = useUrlState("figures");
  const headings = ["Column", "Nulls", "Distinct", "Minimum", "Maximum", "Mean", "Distribution"];
  return (
    <Table className="profile" aria-label="Figures" headings={headings}>
      {columns.map((each) => {
        const { path } = each.column;
        return (
          <Fragment key={path}>
            <tr>
              <th scope="row">
                <div className="row">
                  <Button
                    variant="quiet"
                    icon={ChevronRight}
                    label={`More about ${path}`}
                    aria-expanded={path === opened}
                    onClick={() => open(path === opened ? "" : path)}
                  />
                  {path}
                </div>
              </th>
              <td title={counted(each.nullCount, "row")}>
                {rows > 0 && (
                  <ShareBar
                    part={each.nullCount}
                    whole={rows}
                    text={percentText(each.nullCount / rows)}
                  />
                )}
              </td>
              <td>{figure(each.distinctCount)}</td>
              <td>{each.min !== null && <Value text={each.min} />}</td>
              <td>{each.max !== null && <Value text={each.max} />}</td>
              <td>{figure(each.mean)}</td>
              <td>
                <Distribution {...each} />
              </td>
            </tr>
            {path === opened && (
              <tr className="opened-figures">
                <td colSpan={headings.length}>
                  <div className="more-figures">
                    <MoreFigures rows={rows} figures={each} />
                    <ColumnTrends key={latest} urn={urn} path={path} />
                  </div>
                </td>
              </tr>
            )}
          </Fragment>
        );
      })}
    </Table>
  );
}

const Value = ({ text }: { text: string }) => (text ? text : <None>Empty text</None>);

function Distribution({ countsOnly, histogram, topValues }: FiguresFragment) {
  if (countsOnly) return <Withheld title={CLASSIFIED} />;
  if (histogram?.length) return <Histogram buckets={histogram} />;
  const [commonest] = topValues ?? [];
  if (!topValues || !commonest) return null;
  const bars = topValues.map(({ value, rowCount }) => ({
    value: rowCount,
    text: `${value}: ${counted(rowCount, "row")}`,
  }));
  return (
    <>
      <Bars name="Commonest values" bars={bars} />
      <div className="muted small commonest">
        Commonest: <Value text={commonest.value} />
      </div>
    </>
  );
}

function Histogram({ buckets }: { buckets: NonNullable<FiguresFragment["histogram"]> }) {
  const bars = buckets.map(({ lower, upper, rowCount }) => ({
    value: rowCount,
    text: `${figure(lower)} to ${figure(upper)}: ${counted(rowCount, "row")}`,
  }));
  return <Bars name="Histogram" bars={bars} />;
}

function MoreFigures({ rows, figures }: { rows: number; figures: FiguresFragment }) {
  const { countsOnly, nullCount, nonFiniteCount, quantiles, topValues } = figures;
  return (
    <>
      <section className="stack tight">
        <h3>Counts and quantiles</h3>
        {countsOnly && (
          <p>
            <Withheld>{CLASSIFIED}</Withheld>
          </p>
        )}
        <dl className="facts">
          <dt>Null</dt>
          <dd>{counted(nullCount, "row")}</dd>
          {!!nonFiniteCount && (
            <>
              <dt>NaN or infinite</dt>
              <dd>{counted(nonFiniteCount, "row")}</dd>
            </>
          )}
          {quantiles?.map(({ percent, value }) => (
            <Fragment key={percent}>
              <dt>{percent === 50 ? "Median" : `${percent}% up to`}</dt>
              <dd>{value}</dd>
            </Fragment>
          ))}
        </dl>
      </section>
      {!!topValues?.length && (
        <section className="stack tight">
          <h3>Commonest values</h3>
          <dl className="top-values">
            {topValues.map(({ value, rowCount }, at) => (
              <Fragment key={at}>
                <dt>
                  <Value text={value} />
                </dt>
                <dd>
                  <ShareBar part={rowCount} whole={rows} text={counted(rowCount, "row")} />
                </dd>
              </Fragment>
            ))}
          </dl>
        </section>
      )}
    </>
  );
}
