import { Users } from "lucide-react";

import { usePages } from "../api/usePages";
import { OwnerLink } from "../entity/OwnerLink";
import { graphql } from "../generated";
import { FilterBox, useFilter } from "../ui/FilterBox";
import { More } from "../ui/More";
import { Empty } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { Table } from "../ui/Table";
import { useUrlState } from "../ui/useUrlState";
import { totalOf } from "./Assets";
import { Status, TeamPage } from "./TeamPage";

const OWNERS = graphql(`
  query Teams($text: String, $after: String) {
    owners(nameContains: $text, first: 50, after: $after) {
      nodes {
        kind
        name
        status
        contacts {
          value
        }
        assets(first: 0) {
          totalCount
          totalIsExact
        }
      }
      pageInfo {
        hasNextPage
        endCursor
      }
    }
  }
`);

/** The owners, or the page of the chosen one. */
export function Teams() {
  const [owner] = useUrlState("owner");
  if (!owner) return <Owners />;
  const kind = owner.startsWith("USER:") ? "USER" : "GROUP";
  return <TeamPage key={owner} owner={{ kind, name: owner.replace(/^(USER|GROUP):/, "") }} />;
}

function Owners() {
  const text = useFilter();
  const pages = usePages(OWNERS, { text }, (data) => data.owners, { keepPrevious: true });
  return (
    <Panel
      query={pages}
      what="owners"
      select={(data) => data.owners}
      toolbar={<FilterBox label="Filter owners" />}
    >
      {() =>
        pages.nodes.length ? (
          <>
            <Table
              aria-label="Owners"
              headings={["Owner", "Contacts", { text: "Assets", look: "number" }]}
            >
              {pages.nodes.map((owner) => (
                <tr key={owner.kind + owner.name}>
                  <th scope="row">
                    <div className="wrap">
                      <OwnerLink owner={owner} />
                      <Status status={owner.status} />
                    </div>
                  </th>
                  <td>{owner.contacts?.map(({ value }) => value).join(", ")}</td>
                  <td className="number">{totalOf(owner.assets)}</td>
                </tr>
              ))}
            </Table>
            <More pages={pages} />
          </>
        ) : (
          <Empty
            icon={Users}
            title={text ? "No owner matches" : "Nothing that you see has an owner yet"}
          >
            {!text && "Add one on the page of a catalog, a schema or a table."}
          </Empty>
        )
      }
    </Panel>
  );
}
