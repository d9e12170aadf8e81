import "./table.css";

import { usePages } from "../api/usePages";
import { graphql } from "../generated";
import type { LoggedChangeFragment } from "../generated/graphql";
import { Incomplete, None } from "../ui/Absent";
import { EntityLink } from "../ui/EntityLink";
import { utc } from "../ui/format";
import { More } from "../ui/More";
import { Empty } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { Table } from "../ui/Table";
import { linesOf } from "./changeWords";

graphql(`
  fragment LoggedChange on Change {
    id
    at
    actor
    action
    urn
    before
    after
    entity {
      urn
      ... on Column {
        path
      }
    }
  }
`);

const CHANGES = graphql(`
  query EntityChanges($urn: String!, $after: String) {
    changes(ref: { urn: $urn }, newestFirst: true, first: 50, after: $after) {
      nodes {
        ...LoggedChange
      }
      pageInfo {
        hasNextPage
        endCursor
      }
    }
  }
`);

/** The change log of an entity and its columns: who changed what, and when. */
export function Changes({ urn }: { urn: string }) {
  const pages = usePages(CHANGES, { urn }, (data) => data.changes, { isLive: true });
  const isPartial = !!pages.warnings?.length;
  const toolbar = (
    <span className="muted">
      Edits and events, the newest first. What sources report is not logged.
    </span>
  );
  return (
    <Panel query={pages} what="changes" select={(data) => data.changes} toolbar={toolbar}>
      {() => (
        <>
          {isPartial && (
            <p>
              <Incomplete>Some changes cannot be shown for now.</Incomplete>
            </p>
          )}
          {pages.nodes.length > 0 && (
            <Table aria-label="Changes" className="change-log" headings={["Change", "By", "When"]}>
              {pages.nodes.map((change) => (
                <tr key={change.id}>
                  <td>
                    <Subject {...change} />
                    {linesOf(change).map((line, at) => (
                      <div key={at}>{line}</div>
                    ))}
                  </td>
                  <td>{change.actor ?? <None>Automatic</None>}</td>
                  <td className="nowrap">
                    <time dateTime={change.at}>{utc(change.at)}</time>
                  </td>
                </tr>
              ))}
            </Table>
          )}
          <More pages={pages} />
          {!pages.nodes.length && !pages.loadMore && !isPartial && (
            <Empty title="No changes to show" />
          )}
        </>
      )}
    </Panel>
  );
}

/** The column that an entry is about, if it is about one. */
function Subject({ urn, entity }: LoggedChangeFragment) {
  if (entity && "path" in entity) {
    return (
      <div className="small">
        <EntityLink urn={entity.urn}>Column {entity.path}</EntityLink>
      </div>
    );
  }
  const isGoneColumn = !entity && urn.startsWith("urn:li:schemaField:");
  return isGoneColumn && <div className="small muted">A column that is gone</div>;
}
