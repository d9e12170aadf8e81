import { usePages } from "../api/usePages";
import { graphql } from "../generated";
import type { ColumnUsageQuery } from "../generated/graphql";
import { Incomplete, None, Unavailable, Unknown } from "../ui/Absent";
import { counted } from "../ui/format";
import { More } from "../ui/More";
import { Panel } from "../ui/Panel";
import { ShareBar } from "../ui/SmallCharts";
import { Table } from "../ui/Table";
import { Ago } from "../ui/Time";

const COLUMNS = graphql(`
  query ColumnUsage($urn: String!, $since: DateTime, $after: String) {
    entity(ref: { urn: $urn }) {
      ... on Dataset {
        columns(first: 100, after: $after) {
          nodes {
            name
            usage(since: $since) {
              queryCount
              userCount
              uncertainCount
              lastQueriedAt
            }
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

const columnsOf = ({ entity }: ColumnUsageQuery) =>
  entity && "columns" in entity ? entity.columns : null;

interface Props {
  urn: string;
  since: string | null;
  /** How many queries read the dataset. */
  queries: number;
}

export function ColumnUsage({ urn, since, queries }: Props) {
  const pages = usePages(COLUMNS, { urn, since }, columnsOf);
  const uncertain = Math.max(0, ...pages.nodes.map(({ usage }) => usage?.uncertainCount ?? 0));
  const unknown = pages.errors.length ? (
    <Unavailable />
  ) : (
    <Unknown title="It is not known which columns the queries read." />
  );
  return (
    <section className="stack tight" aria-label="Columns">
      <h2>Columns</h2>
      <Panel query={pages} what="the columns' usage" select={columnsOf} bare>
        {() => (
          <>
            {uncertain > 0 && (
              <p>
                <Incomplete>
                  For {counted(uncertain, "query", "queries")}, the columns that were read are not
                  known. Each count may be higher.
                </Incomplete>
              </p>
            )}
            {pages.nodes.length ? (
              <Table aria-label="Columns" headings={["Column", "Queries", "Users", "Last"]}>
                {pages.nodes.map(({ name, usage }) => (
                  <tr key={name}>
                    <th scope="row">{name}</th>
                    <td>
                      {!usage ? (
                        unknown
                      ) : usage.queryCount ? (
                        <ShareBar
                          part={usage.queryCount}
                          whole={queries}
                          text={`${usage.uncertainCount ? "≥ " : ""}${usage.queryCount.toLocaleString("en")}`}
                        />
                      ) : usage.uncertainCount ? (
                        unknown
                      ) : (
                        <None>Not read</None>
                      )}
                    </td>
                    <td>{!!usage?.userCount && usage.userCount.toLocaleString("en")}</td>
                    <td>{usage?.lastQueriedAt && <Ago at={usage.lastQueriedAt} />}</td>
                  </tr>
                ))}
              </Table>
            ) : (
              <None>No columns to show.</None>
            )}
            <More pages={pages} />
          </>
        )}
      </Panel>
    </section>
  );
}
