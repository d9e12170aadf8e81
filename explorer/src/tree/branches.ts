/** What is below a node of the tree, a page at a time. */

import { type ApiError, request } from "../api/client";
import type { Connection } from "../api/usePages";
import { graphql } from "../generated";
import type { TreeNodeFragment } from "../generated/graphql";

/** The names from the catalog down. The root's is empty. */
export type Path = readonly string[];

export interface BranchPage {
  connection: (Connection<TreeNodeFragment> & { totalCount: number | null }) | null | undefined;
  errors: ApiError[];
  warnings?: string[];
}

graphql(`
  fragment TreeNode on Entity {
    urn
    kind
    name
    qualifiedName
  }
`);

const CATALOGS = graphql(`
  query TreeCatalogs($after: String) {
    catalogs(first: 1000, after: $after) {
      totalCount
      nodes {
        ...TreeNode
      }
      pageInfo {
        hasNextPage
        endCursor
      }
    }
  }
`);

const SCHEMAS = graphql(`
  query TreeSchemas($catalog: String!, $includeSystem: Boolean!, $after: String) {
    catalog(name: $catalog) {
      schemas(includeSystem: $includeSystem, first: 1000, after: $after) {
        totalCount
        nodes {
          ...TreeNode
        }
        pageInfo {
          hasNextPage
          endCursor
        }
      }
    }
  }
`);

const TABLES = graphql(`
  query TreeTables($catalog: String!, $schema: String!, $after: String) {
    catalog(name: $catalog) {
      schema(name: $schema) {
        tables(first: 1000, after: $after) {
          totalCount
          nodes {
            ...TreeNode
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

const COLUMNS = graphql(`
  query TreeColumns($catalog: String!, $schema: String!, $name: String!, $after: String) {
    table(catalog: $catalog, schema: $schema, name: $name) {
      columns(first: 1000, after: $after) {
        totalCount
        nodes {
          ...TreeNode
        }
        pageInfo {
          hasNextPage
          endCursor
        }
      }
    }
  }
`);

export async function loadBranch(
  [catalog, schema, name]: Path,
  includeSystem: boolean,
  after: string | null,
  signal: AbortSignal,
): Promise<BranchPage> {
  if (catalog === undefined) {
    const { data, errors, warnings } = await request(CATALOGS, { after }, signal);
    return { connection: data?.catalogs, errors, warnings };
  }
  if (schema === undefined) {
    const { data, errors } = await request(SCHEMAS, { catalog, includeSystem, after }, signal);
    return { connection: data?.catalog?.schemas, errors };
  }
  if (name === undefined) {
    const { data, errors } = await request(TABLES, { catalog, schema, after }, signal);
    return { connection: data?.catalog?.schema?.tables, errors };
  }
  const { data, errors } = await request(COLUMNS, { catalog, schema, name, after }, signal);
  return { connection: data?.table?.columns, errors };
}
