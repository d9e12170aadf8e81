/** The changes that put a connection's catalogs into engines, and take them out again. */

import { graphql } from "../../generated";

export const CREATE_ENGINE = graphql(`
  mutation CreateEngine($input: CreateEngineInput!) {
    createEngine(input: $input) {
      __typename
    }
  }
`);
export const DELETE_ENGINE = graphql(`
  mutation DeleteEngine($input: DeleteInput!) {
    deleteEngine(input: $input) {
      __typename
    }
  }
`);
export const CREATE_CATALOG = graphql(`
  mutation CreateCatalog($input: CreateCatalogInput!) {
    createCatalog(input: $input) {
      __typename
    }
  }
`);
export const DELETE_CATALOG = graphql(`
  mutation DeleteCatalog($input: DeleteInput!) {
    deleteCatalog(input: $input) {
      __typename
    }
  }
`);
export const BIND_CATALOG = graphql(`
  mutation BindCatalog($input: BindCatalogInput!) {
    bindCatalog(input: $input) {
      __typename
    }
  }
`);
export const UNBIND_CATALOG = graphql(`
  mutation UnbindCatalog($input: UnbindCatalogInput!) {
    unbindCatalog(input: $input) {
      __typename
    }
  }
`);
export const REPAIR_BINDING = graphql(`
  mutation RepairBinding($input: RepairBindingInput!) {
    repairBinding(input: $input) {
      __typename
    }
  }
`);
export const SET_TARGET = graphql(`
  mutation SetTarget($input: SetTargetInput!) {
    setTarget(input: $input) {
      __typename
    }
  }
`);
export const REMOVE_TARGET = graphql(`
  mutation RemoveTarget($input: RemoveTargetInput!) {
    removeTarget(input: $input) {
      __typename
    }
  }
`);
export const DELETE_CONNECTION = graphql(`
  mutation DeleteConnection($input: DeleteInput!) {
    deleteConnection(input: $input) {
      __typename
    }
  }
`);
