import { useGraph } from "../api/useGraph";
import { graphql } from "../generated";
import type { AboutQuery } from "../generated/graphql";

graphql(`
  fragment Holder on Entity {
    name
    owners {
      kind
      name
      contacts {
        kind
        value
      }
    }
  }
`);

const ABOUT = graphql(`
  query About($urn: String!) {
    entity(ref: { urn: $urn }) {
      __typename
      urn
      description
      ...Holder
      suggestedOwners {
        reason
        owner {
          kind
          name
        }
      }
      tags {
        name
      }
      tagSyncs {
        tag
        state
        isRemoval
        problem
      }
      glossaryTerms {
        id
        name
        description
      }
      domain {
        id
        name
      }
      properties {
        definition {
          ...PropertyShape
        }
        values
      }
      confirmation {
        actor
        at
      }
      certification {
        actor
        at
        note
      }
      deprecation {
        actor
        at
        note
      }
      ... on Column {
        dataset {
          __typename
          ...Holder
          ... on Table {
            schema {
              ...Holder
              catalog {
                ...Holder
              }
            }
          }
        }
      }
      ... on Schema {
        catalog {
          ...Holder
        }
      }
      ... on Table {
        schema {
          ...Holder
          catalog {
            ...Holder
          }
        }
      }
    }
  }
`);

export type Described = NonNullable<AboutQuery["entity"]>;

/** What people have said about an entity. A list that is null failed to load. */
export function useAbout(urn: string) {
  return useGraph(ABOUT, { urn });
}
