import { narrow } from "../api/narrow";
import { useGraph } from "../api/useGraph";
import { graphql } from "../generated";
import type { ColumnTrendsQuery } from "../generated/graphql";
import { Incomplete, None } from "../ui/Absent";
import { utc } from "../ui/format";
import { Panel } from "../ui/Panel";
import { Bars, percentText } from "../ui/SmallCharts";
import { isWhole } from "./ProfileHistory";

const TRENDS = graphql(`
  query ColumnTrends($urn: String!) {
    entity(ref: { urn: $urn }) {
      __typename
      ... on Table {
        profiles(first: 20) {
          nodes {
            ...ProfileRun
            columns {
              column {
                path
              }
              nullFraction
              distinctCount
              mean
            }
          }
        }
      }
    }
  }
`);

export const figure = (value: number | null) =>
  value?.toLocaleString("en", {
    maximumFractionDigits: 2,
    maximumSignificantDigits: 4,
    roundingPriority: "morePrecision",
  });

const MEASURES = [
  { key: "nullFraction", name: "Nulls", text: percentText },
  { key: "distinctCount", name: "Distinct", text: figure },
  { key: "mean", name: "Mean", text: figure },
] as const;

const profilesOf = ({ entity }: ColumnTrendsQuery) => narrow(entity, "Table")?.profiles?.nodes;

interface Props {
  urn: string;
  path: string;
}

/** How a column's figures went over its latest profiles. */
export function ColumnTrends({ urn, path }: Props) {
  const query = useGraph(TRENDS, { urn });
  return (
    <section className="stack tight">
      <h3>Over the latest profiles</h3>
      <Panel query={query} what="the trends" select={profilesOf} bare>
        {(profiles) => {
          const points = [...profiles].reverse().flatMap((profile) => {
            const figures = profile.columns?.find(({ column }) => column.path === path);
            return figures ? { profile, figures } : [];
          });
          if (points.length < 2) return <None>A trend needs two profiles of the column.</None>;
          return (
            <>
              <dl className="facts">
                {MEASURES.map(({ key, name, text }) => {
                  const values = points.flatMap(({ figures }) => figures[key] ?? []);
                  if (!values.length) return null;
                  const bars = points.map(({ profile, figures: { [key]: value } }) => ({
                    value,
                    text: `${utc(profile.startedAt)}: ${value === null ? "unknown" : text(value)}`,
                  }));
                  return (
                    <div key={key}>
                      <dt>{name}</dt>
                      <dd>
                        <Bars name={`${name} over time`} bars={bars} />
                        {new Set(values).size === 1
                          ? `Always ${text(values[0] ?? 0)}`
                          : `From ${text(values[0] ?? 0)} to ${text(values.at(-1) ?? 0)}`}
                      </dd>
                    </div>
                  );
                })}
              </dl>
              {points.some(({ profile }) => !isWhole(profile)) && (
                <p>
                  <Incomplete>
                    Some of these measured a sample, and its counts are not scaled up.
                  </Incomplete>
                </p>
              )}
            </>
          );
        }}
      </Panel>
    </section>
  );
}
