/** Which column a change is checked on. */

import { useGraph } from "../../api/useGraph";
import { graphql } from "../../generated";
import { EntityLink } from "../../ui/EntityLink";
import { NOTHING_ISOLATED } from "../canvas/useNodeActions";
import { Followed } from "../Followed";
import { useView } from "../useView";

const COLUMNS = graphql(`
  query ImpactColumns($urn: String!) {
    entity(ref: { urn: $urn }) {
      ... on Dataset {
        columns(first: 1000) {
          nodes {
            path
            fields {
              path
              fields {
                path
              }
            }
          }
        }
      }
    }
  }
`);

const FOLLOWED = graphql(`
  query FollowedDataset($id: ID!) {
    node(id: $id) {
      ... on Entity {
        urn
        qualifiedName
      }
    }
  }
`);

interface Field {
  path: string;
  fields?: Field[];
}

function pathsOf({ path, fields = [] }: Field): string[] {
  return [path, ...fields.flatMap(pathsOf)];
}

/** The followed column is another dataset's, and so its impact is on that one's page. */
export function FollowedElsewhere() {
  const [{ node, column }] = useView();
  const found = useGraph(FOLLOWED, { id: node }).data?.node;
  const dataset = found && "urn" in found ? found : undefined;
  return (
    <Followed>
      This is the impact of the whole dataset. You follow the column {column} of{" "}
      {dataset ? (
        <>
          {dataset.qualifiedName}:{" "}
          <EntityLink urn={dataset.urn} view={{ tab: "lineage", mode: "impact", node, column }}>
            open its impact
          </EntityLink>
        </>
      ) : (
        "another one"
      )}
      .
    </Followed>
  );
}

/** `root` is the dataset's key in the graph. */
export function ColumnPicker({ urn, root, column }: { urn: string; root: string; column: string }) {
  const [, change] = useView();
  const follow = (path: string) => change(path ? { node: root, column: path } : NOTHING_ISOLATED);
  const entity = useGraph(COLUMNS, { urn }).data?.entity;
  const listed = entity && "columns" in entity ? (entity.columns?.nodes ?? []) : [];
  const paths = [...new Set([...listed.flatMap(pathsOf), column])].filter(Boolean);
  if (paths.length === 0) return null;
  return (
    <label className="field">
      A change to
      <select value={column} onChange={({ target }) => follow(target.value)}>
        <option value="">The whole dataset</option>
        {paths.map((path) => (
          <option key={path} value={path}>
            {path}
          </option>
        ))}
      </select>
    </label>
  );
}
