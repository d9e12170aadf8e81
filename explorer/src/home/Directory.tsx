import { usePages } from "../api/usePages";
import { graphql } from "../generated";
import { EntityLink } from "../ui/EntityLink";
import { FilterBox, useFilter } from "../ui/FilterBox";
import { More } from "../ui/More";
import { Empty } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { Listing } from "./Listing";

const CATALOGS = graphql(`
  query Catalogs($filter: String, $after: String) {
    catalogs(nameContains: $filter, after: $after) {
      nodes {
        ...Listed
        connector
      }
      pageInfo {
        hasNextPage
        endCursor
      }
    }
  }
`);

/** `suggested` is the one last opened, if it is still allowed, or else the default. */
export function Directory({ suggested }: { suggested: { urn: string; name: string } }) {
  const filter = useFilter();
  const pages = usePages(CATALOGS, { filter }, (data) => data.catalogs, { keepPrevious: true });
  return (
    <>
      <Panel
        query={pages}
        what="catalogs"
        select={(data) => data.catalogs}
        refreshesPage
        toolbar={
          <>
            <h2>Catalogs</h2>
            <FilterBox label="Filter catalogs" />
            <EntityLink urn={suggested.urn} className="button">
              Open {suggested.name}
            </EntityLink>
          </>
        }
      >
        {() =>
          pages.nodes.length ? (
            <Listing
              of="Catalog"
              entities={pages.nodes}
              detail="Connector"
              detailOf={(each) => each.connector}
            />
          ) : (
            <Empty title="No catalog matches" />
          )
        }
      </Panel>
      <More pages={pages} />
    </>
  );
}
