import "./table.css";

import { errorAt } from "../api/client";
import { useGraph } from "../api/useGraph";
import { useEntity } from "../entity/useEntity";
import { graphql } from "../generated";
import type { UsageDetailFragment } from "../generated/graphql";
import { Named } from "../operations/Named";
import { PERIODS, startOf } from "../operations/periods";
import { Incomplete, Unknown } from "../ui/Absent";
import { counted, utc } from "../ui/format";
import { Panel } from "../ui/Panel";
import { ShareBar } from "../ui/SmallCharts";
import { Ago } from "../ui/Time";
import { UrlChoice, useUrlChoice } from "../ui/UrlChoice";
import { ColumnUsage } from "./ColumnUsage";
import { Top, useLength } from "./Top";

graphql(`
  fragment UsageDetail on Usage {
    queryCount
    userCount
    lastQueriedAt
    observed {
      start
      end
      days
    }
    frequentQueries(first: $queries) {
      sql
      queryCount
      userCount
      lastQueriedAt
    }
    joinedWith(first: $joins) {
      dataset {
        ...LinkedName
      }
      queryCount
    }
    readers(first: $readers) @include(if: $listsReaders) {
      name
      queryCount
      lastQueriedAt
    }
  }
`);

const USAGE = graphql(`
  query DatasetUsage(
    $urn: String!
    $since: DateTime
    $queries: Int!
    $joins: Int!
    $readers: Int!
    $listsReaders: Boolean!
  ) {
    entity(ref: { urn: $urn }) {
      ... on Dataset {
        usage(since: $since) {
          ...UsageDetail
        }
      }
    }
  }
`);

const DAY = 86_400_000;

/** Who queries a dataset, how, and with what. */
export function Usage({ urn }: { urn: string }) {
  const period = useUrlChoice("period", PERIODS, "month");
  const [queries, joins, readers] = [
    useLength("queries"),
    useLength("joins"),
    useLength("readers"),
  ];
  const listsReaders = !!useEntity(urn).data?.entity?.capabilities?.includes("LIST_READERS");
  const since = startOf(period[0]);
  const query = useGraph(
    USAGE,
    {
      urn,
      since,
      listsReaders,
      queries: queries.shown + 1,
      joins: joins.shown + 1,
      readers: readers.shown + 1,
    },
    { keepPrevious: true },
  );
  return (
    <Panel
      query={query}
      what="usage"
      select={({ entity }) =>
        entity && "usage" in entity && (entity.usage || !errorAt(query.errors, "usage"))
          ? entity
          : null
      }
      toolbar={<UrlChoice label="Period" choices={PERIODS} state={period} />}
      refreshesPage
    >
      {({ usage }) => {
        if (!usage) {
          return (
            <p>
              <Unknown>
                No queries of its engine were recorded in this period, so it may or may not be in
                use. Usage comes from Trino's listener, or from a query log.
              </Unknown>
            </p>
          );
        }
        const share = (count: number) => (
          <ShareBar part={count} whole={usage.queryCount} text={count.toLocaleString("en")} />
        );
        return (
          <div className="stack">
            <Summary since={since} {...usage} />
            {usage.queryCount > 0 && (
              <>
                <Top
                  title="Frequent queries"
                  items={usage.frequentQueries}
                  length={queries}
                  headings={["Query", "Times", "Users", "Last"]}
                  note="Literals are replaced by ?. Queries that write, or that name what you may not see, are left out."
                >
                  {({ sql, queryCount, userCount, lastQueriedAt }) => (
                    <tr key={sql}>
                      <td className="frequent-query">
                        <code>{sql}</code>
                      </td>
                      <td>{share(queryCount)}</td>
                      <td>{userCount.toLocaleString("en")}</td>
                      <td>{lastQueriedAt && <Ago at={lastQueriedAt} />}</td>
                    </tr>
                  )}
                </Top>
                <div className="side-by-side">
                  <Top
                    title="Readers"
                    items={usage.readers}
                    length={readers}
                    headings={["User", "Queries", "Last"]}
                    withheld={
                      !listsReaders &&
                      "Only the owners of a table, its schema or its catalog are shown who reads it."
                    }
                  >
                    {({ name, queryCount, lastQueriedAt }) => (
                      <tr key={name}>
                        <th scope="row">{name}</th>
                        <td>{share(queryCount)}</td>
                        <td>
                          <Ago at={lastQueriedAt} />
                        </td>
                      </tr>
                    )}
                  </Top>
                  <Top
                    title="Joined with"
                    items={usage.joinedWith}
                    length={joins}
                    headings={["Dataset", "Queries"]}
                  >
                    {({ dataset, queryCount }) => (
                      <tr key={dataset.urn}>
                        <th scope="row">
                          <Named entity={dataset} />
                        </th>
                        <td>{share(queryCount)}</td>
                      </tr>
                    )}
                  </Top>
                </div>
                <ColumnUsage urn={urn} since={since} queries={usage.queryCount} />
              </>
            )}
          </div>
        );
      }}
    </Panel>
  );
}

function Summary(props: UsageDetailFragment & { since: string | null }) {
  const { since, queryCount, userCount, lastQueriedAt, observed } = props;
  // Its first and last days are only parts of days, and may well have had no query.
  const wholeDays = Math.floor((Date.now() - Date.parse(since ?? observed.start)) / DAY) - 1;
  const recorded = `Queries were recorded on ${counted(observed.days, "day")}, from ${utc(observed.start)} to ${utc(observed.end)}.`;
  return (
    <div>
      <p>
        <strong>
          {queryCount
            ? `${counted(queryCount, "query", "queries")} by ${counted(userCount, "user")}`
            : "No recorded query read it"}
        </strong>
        {lastQueriedAt && (
          <>
            , the last <Ago at={lastQueriedAt} />
          </>
        )}
      </p>
      <p className="muted">
        {observed.days < wholeDays ? (
          <Incomplete>{recorded} Nothing is known of the other days.</Incomplete>
        ) : (
          recorded
        )}
      </p>
    </div>
  );
}
