import { useEffect } from "react";

import { usePages } from "../api/usePages";
import { About } from "../entity/About";
import { EntityHeader } from "../entity/EntityHeader";
import { graphql } from "../generated";
import { More } from "../ui/More";
import { Empty } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { Listing } from "./Listing";

const PREVIOUS = "lakegraph.catalog";

const SCHEMAS = graphql(`
  query Schemas($name: String!, $after: String) {
    catalog(name: $name) {
      connector
      schemas(first: 50, after: $after) {
        nodes {
          ...Listed
          tables(first: 1) {
            totalCount
          }
        }
        pageInfo {
          hasNextPage
          endCursor
        }
      }
    }
  }
`);

export function previousCatalog(): string | null {
  return localStorage.getItem(PREVIOUS);
}

function useSchemas(name: string) {
  return usePages(SCHEMAS, { name }, (data) => data.catalog?.schemas);
}

export function CatalogPage({ urn, name }: { urn: string; name: string }) {
  const connector = useSchemas(name).data?.catalog?.connector;
  return (
    <>
      <EntityHeader urn={urn} />
      <div className="page-body">
        <About
          urn={urn}
          facts={
            connector && (
              <>
                <dt>Connector</dt>
                <dd>{connector}</dd>
              </>
            )
          }
        >
          <Schemas name={name} />
        </About>
      </div>
    </>
  );
}

export function Schemas({ name }: { name: string }) {
  const pages = useSchemas(name);
  useEffect(() => localStorage.setItem(PREVIOUS, name), [name]);
  return (
    <>
      <Panel
        query={pages}
        what="schemas"
        refreshesPage
        select={(data) => data.catalog?.schemas}
        toolbar={<h2>Schemas</h2>}
      >
        {() =>
          pages.nodes.length ? (
            <Listing
              of="Schema"
              entities={pages.nodes}
              detail="Tables"
              detailOf={(each) => each.tables?.totalCount?.toLocaleString("en") ?? "Unknown"}
            />
          ) : (
            <Empty title="No schemas that you may see" />
          )
        }
      </Panel>
      <More pages={pages} />
    </>
  );
}
