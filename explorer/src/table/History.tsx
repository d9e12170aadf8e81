import { narrow } from "../api/narrow";
import { usePages } from "../api/usePages";
import { graphql } from "../generated";
import type { HistoryQuery } from "../generated/graphql";
import { utc } from "../ui/format";
import { More } from "../ui/More";
import { Empty } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { Table } from "../ui/Table";

const HISTORY = graphql(`
  query History($urn: String!, $after: String) {
    entity(ref: { urn: $urn }) {
      __typename
      ... on Table {
        history(after: $after) {
          nodes {
            version
            committedAt
            operation
            userName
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

const historyOf = (data: HistoryQuery) => narrow(data.entity, "Table")?.history;

export function History({ urn }: { urn: string }) {
  const pages = usePages(HISTORY, { urn }, historyOf, { readsTable: true });
  const toolbar = <span className="muted">The newest first. Times are in UTC (+00:00).</span>;
  return (
    <Panel query={pages} what="table history" select={historyOf} toolbar={toolbar}>
      {() =>
        pages.nodes.length ? (
          <>
            <Table headings={["Version", "Committed", "Operation", "User"]}>
              {pages.nodes.map(({ version, committedAt, operation, userName }) => (
                <tr key={version}>
                  <th scope="row">{version}</th>
                  <td>
                    {committedAt ? (
                      <time dateTime={committedAt}>{utc(committedAt)}</time>
                    ) : (
                      <span className="muted">Not recorded</span>
                    )}
                  </td>
                  <td>{operation && <span className="badge">{operation}</span>}</td>
                  <td>{userName ?? <span className="muted">Not recorded</span>}</td>
                </tr>
              ))}
            </Table>
            <More pages={pages} />
          </>
        ) : (
          <Empty title="The table's log has no commits" />
        )
      }
    </Panel>
  );
}
