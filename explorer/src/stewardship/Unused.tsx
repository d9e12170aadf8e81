import { CircleCheck, EyeOff } from "lucide-react";

import { usePages } from "../api/usePages";
import { OwnerChips } from "../entity/OwnerLink";
import { Standing } from "../entity/Standing";
import { graphql } from "../generated";
import { EntityLink } from "../ui/EntityLink";
import { counted } from "../ui/format";
import { More } from "../ui/More";
import { Empty, Notice, Warnings } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { Table } from "../ui/Table";
import { usePeriod } from "./controls";

const UNUSED = graphql(`
  query Unused($days: Int!, $after: String) {
    unusedDatasets(days: $days, first: 50, after: $after) {
      unobservedCatalogs
      sourceWarnings {
        source
        message
      }
      nodes {
        isWhole
        columns {
          urn
          name
        }
        observed {
          days
        }
        dataset {
          urn
          qualifiedName
          ...Standing
          effectiveOwners {
            owner {
              kind
              name
            }
          }
        }
      }
      pageInfo {
        hasNextPage
        endCursor
      }
    }
  }
`);

export function Unused() {
  const [days, period] = usePeriod();
  const pages = usePages(UNUSED, { days }, (data) => data.unusedDatasets);
  const toolbar = (
    <>
      {period}
      <span className="muted">No recorded query read these, and they feed nothing.</span>
    </>
  );
  return (
    <Panel
      query={pages}
      what="unused data"
      select={(data) => data.unusedDatasets}
      toolbar={toolbar}
    >
      {({ unobservedCatalogs, sourceWarnings }) => (
        <>
          {unobservedCatalogs.length > 0 && (
            <Notice tone="warning">
              Not checked, since queries were not recorded throughout these {days} days:{" "}
              {unobservedCatalogs.join(", ")}. Try a shorter period, or add Trino's listener or a
              query log.
            </Notice>
          )}
          <Warnings
            messages={sourceWarnings.map(({ source, message }) => `${source}: ${message}`)}
          />
          {pages.nodes.length ? (
            <Table aria-label="Unused data" headings={["Table", "Unused", "Owners", "Observed on"]}>
              {pages.nodes.map(({ dataset, isWhole, columns, observed }) => (
                <tr key={dataset.urn}>
                  <th scope="row">
                    <div className="wrap">
                      <EntityLink urn={dataset.urn}>{dataset.qualifiedName}</EntityLink>
                      <Standing entity={dataset} />
                    </div>
                  </th>
                  <td>
                    <div className="wrap">
                      {isWhole ? (
                        <span className="badge warning">The whole table</span>
                      ) : (
                        columns.map(({ urn, name }) => (
                          <span key={urn} className="chip">
                            <EntityLink urn={urn}>{name}</EntityLink>
                          </span>
                        ))
                      )}
                    </div>
                  </td>
                  <td>
                    <OwnerChips owners={dataset.effectiveOwners?.map(({ owner }) => owner) ?? []} />
                  </td>
                  <td className="muted">{counted(observed.days, "day")}</td>
                </tr>
              ))}
            </Table>
          ) : unobservedCatalogs.length ? (
            <Empty icon={EyeOff} title="Nothing to list">
              What was not checked may still be unused.
            </Empty>
          ) : (
            <Empty icon={CircleCheck} title="Nothing is known to be unused" />
          )}
          <More pages={pages} />
        </>
      )}
    </Panel>
  );
}
