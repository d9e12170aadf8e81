import type { ReactNode } from "react";

import { Standing } from "../entity/Standing";
import { graphql } from "../generated";
import type { ListedFragment } from "../generated/graphql";
import { EntityLink } from "../ui/EntityLink";
import { KindIcon } from "../ui/KindIcon";
import { Excerpt } from "../ui/Markdown";
import { Table } from "../ui/Table";

graphql(`
  fragment Listed on Entity {
    urn
    kind
    name
    description
    ...Standing
  }
`);

interface Props<Entity> {
  of: string;
  entities: Entity[];
  /** The last column's heading. */
  detail: string;
  detailOf: (entity: Entity) => ReactNode;
}

/** Catalogs, schemas or tables, a row each. */
export function Listing<Entity extends ListedFragment>({
  of,
  entities,
  detail,
  detailOf,
}: Props<Entity>) {
  return (
    <Table className="listing" headings={[of, "Description", detail]}>
      {entities.map((entity) => (
        <tr key={entity.urn}>
          <th scope="row">
            <span className="row">
              <KindIcon kind={entity.kind} />
              <EntityLink urn={entity.urn} className="truncate">
                {entity.name}
              </EntityLink>
              <Standing entity={entity} />
            </span>
          </th>
          <td className="muted truncate">
            <Excerpt>{entity.description}</Excerpt>
          </td>
          <td className="muted truncate">{detailOf(entity)}</td>
        </tr>
      ))}
    </Table>
  );
}
