import { Link } from "react-router";

import { useGraph } from "../api/useGraph";
import { usePages } from "../api/usePages";
import { graphql } from "../generated";
import type { AdoptionQuery } from "../generated/graphql";
import { counted } from "../ui/format";
import { More } from "../ui/More";
import { Panel } from "../ui/Panel";
import { Table } from "../ui/Table";
import { Ago } from "../ui/Time";
import { Figure, percent, usePeriod } from "./controls";

const ADOPTION = graphql(`
  query Adoption($days: Int!) {
    adoption(days: $days) {
      activeUserCount
      searchCount
      emptySearchCount
      days {
        start
        userCount
      }
    }
    accessRequestTimes(days: $days) {
      decidedCount
      medianSeconds
      longestSeconds
      openCount
      oldestOpenAt
    }
  }
`);
const REPORTED = graphql(`
  query ReportedSearches($days: Int!, $after: String) {
    reportedSearches(days: $days, first: 25, after: $after) {
      nodes {
        text
        userCount
        lastDay
      }
      pageInfo {
        hasNextPage
        endCursor
      }
    }
  }
`);

const dayOf = (instant: string) => instant.slice(0, 10);

function duration(seconds: number): string {
  if (seconds < 60) return "under a minute";
  if (seconds < 2 * 3600) return counted(Math.round(seconds / 60), "minute");
  if (seconds < 2 * 86400) return counted(Math.round(seconds / 3600), "hour");
  return counted(Math.round(seconds / 86400), "day");
}

export function Adoption() {
  const [days, period] = usePeriod();
  const query = useGraph(ADOPTION, { days });
  return (
    <Panel
      query={query}
      what="adoption"
      select={(data) => data.adoption}
      toolbar={period}
      refreshesPage
    >
      {({ activeUserCount, searchCount, emptySearchCount, days: counts }) => (
        <div className="stack">
          <div className="figures">
            <Figure title="Active users" value={activeUserCount.toLocaleString("en")}>
              <p className="muted">
                {counts.length < days
                  ? `Records cover only ${counted(counts.length, "day")}.`
                  : "Each person counts once."}{" "}
                API keys are left out.
              </p>
            </Figure>
            <Figure
              title="Searches that found nothing"
              value={searchCount ? percent(emptySearchCount, searchCount) : "No searches"}
            >
              <p className="muted">
                {emptySearchCount.toLocaleString("en")} of{" "}
                {counted(searchCount, "search", "searches")} with no filter.
              </p>
            </Figure>
            {query.data?.accessRequestTimes && <RequestTimes {...query.data.accessRequestTimes} />}
          </div>
          <UsersByDay days={counts} />
          <ReportedSearches days={days} />
        </div>
      )}
    </Panel>
  );
}

function RequestTimes(times: NonNullable<AdoptionQuery["accessRequestTimes"]>) {
  const { decidedCount, medianSeconds, longestSeconds, openCount, oldestOpenAt } = times;
  return (
    <Figure
      title="Time to decide a request"
      value={medianSeconds === null ? "none decided" : duration(medianSeconds)}
    >
      <p className="muted">
        {longestSeconds !== null &&
          `The median of ${counted(decidedCount, "request")} for what you see. The longest took ${duration(longestSeconds)}. `}
        {oldestOpenAt ? (
          <>
            Still waiting: {openCount.toLocaleString("en")}, the oldest made{" "}
            <Ago at={oldestOpenAt} />.
          </>
        ) : (
          "None is waiting."
        )}
      </p>
    </Figure>
  );
}

function UsersByDay({ days }: { days: { start: string; userCount: number }[] }) {
  const most = Math.max(...days.map(({ userCount }) => userCount));
  const [first, last] = [days[0], days.at(-1)];
  if (!first || !last || first === last) return null;
  const summary = `At most ${counted(most, "user")} on one day, and ${last.userCount} today`;
  return (
    <section className="stack tight">
      <div className="wrap">
        <h2 className="grow">Users each day</h2>
        <span className="muted small">{summary}</span>
      </div>
      <div className="day-bars" role="img" aria-label={summary}>
        {days.map(({ start, userCount }) => (
          <div key={start} title={`${dayOf(start)}: ${counted(userCount, "user")}`}>
            <div style={{ height: percent(userCount, most || 1) }} />
          </div>
        ))}
      </div>
      <div className="row muted small">
        <span className="grow">{dayOf(first.start)}</span>
        <span>{dayOf(last.start)} UTC</span>
      </div>
    </section>
  );
}

function ReportedSearches({ days }: { days: number }) {
  const pages = usePages(REPORTED, { days }, (data) => data.reportedSearches);
  return (
    <section className="stack tight">
      <h2>What people could not find</h2>
      <p className="muted">
        A search's words may be private, so these are only those that people chose to send with
        “Tell the stewards”.
      </p>
      <Panel query={pages} what="searches" select={(data) => data.reportedSearches} bare>
        {() =>
          pages.nodes.length ? (
            <Table
              aria-label="What people could not find"
              headings={["Words", { text: "People", look: "number" }, "Last sent"]}
            >
              {pages.nodes.map(({ text, userCount, lastDay }) => (
                <tr key={text}>
                  <th scope="row">
                    <Link to={`/search?${new URLSearchParams({ q: text })}`}>{text}</Link>
                  </th>
                  <td className="number">{userCount.toLocaleString("en")}</td>
                  <td className="muted">{dayOf(lastDay)}</td>
                </tr>
              ))}
            </Table>
          ) : (
            <p>Nobody sent any in this period.</p>
          )
        }
      </Panel>
      <More pages={pages} />
    </section>
  );
}
