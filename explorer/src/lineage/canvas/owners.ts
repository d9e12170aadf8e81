import { graphql } from "../../generated";
import type { OwnedFragment, OwnerContactsFragment } from "../../generated/graphql";

export type Owner = OwnerContactsFragment;

graphql(`
  fragment OwnerContacts on Owner {
    kind
    name
    contacts {
      kind
      value
    }
  }
`);

graphql(`
  fragment Owned on Entity {
    __typename
    owners {
      ...OwnerContacts
    }
    ... on Table {
      schema {
        owners {
          ...OwnerContacts
        }
        catalog {
          owners {
            ...OwnerContacts
          }
        }
      }
    }
    ... on DataJob {
      flow {
        owners {
          ...OwnerContacts
        }
      }
    }
  }
`);

/** Its own, or else those of the nearest thing that holds it. Null where they could not be read. */
export function ownersOf(entity: OwnedFragment): Owner[] | null {
  const holders = [entity.owners];
  if (entity.__typename === "Table")
    holders.push(entity.schema.owners, entity.schema.catalog.owners);
  if (entity.__typename === "DataJob" && entity.flow) holders.push(entity.flow.owners);
  const nearest = holders.find((owners) => owners?.length !== 0);
  return nearest === undefined ? [] : nearest;
}
