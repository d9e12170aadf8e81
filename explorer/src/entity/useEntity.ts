import { useGraph } from "../api/useGraph";
import { graphql } from "../generated";
import type { EntityQuery } from "../generated/graphql";

const ENTITY = graphql(`
  query Entity($urn: String!) {
    entity(ref: { urn: $urn }) {
      __typename
      id
      urn
      kind
      name
      qualifiedName
      platform
      capabilities
      ...Hosted
      ...Standing
      deprecation {
        actor
        at
        removalAt
        replacement {
          urn
          qualifiedName
        }
      }
      ... on Schema {
        isSystem
        catalog {
          urn
          name
        }
      }
      ... on Table {
        relationType
        tableFormat
        readableAs {
          urn
          qualifiedName
        }
        schema {
          urn
          name
          isSystem
          catalog {
            urn
            name
          }
        }
      }
      ... on Column {
        path
        dataset {
          urn
        }
      }
    }
  }
`);

export type Entity = NonNullable<EntityQuery["entity"]>;

/** What the header, the tree and the controls all need. They share the one request. */
export function useEntity(urn: string | null) {
  return useGraph(ENTITY, { urn: urn ?? "" }, { enabled: urn !== null, isShared: true });
}

/** The catalog and schema that hold it. */
export function holdersOf(entity: Entity): { urn: string; name: string }[] {
  if (entity.__typename === "Table") return [entity.schema.catalog, entity.schema];
  return entity.__typename === "Schema" ? [entity.catalog] : [];
}

/** Its place in the catalog tree, if it has one. */
export function pathOf(entity: Entity | null | undefined): string[] | undefined {
  if (!entity || !["Catalog", "Schema", "Table"].includes(entity.__typename)) return undefined;
  return [...holdersOf(entity), entity].map(({ name }) => name);
}
