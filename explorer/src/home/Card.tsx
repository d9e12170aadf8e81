import type { ReactNode } from "react";

import type { Loading } from "../api/useGraph";
import { Panel } from "../ui/Panel";
import { Age } from "../ui/Time";

interface Total {
  totalCount: number | null;
  totalIsExact: boolean;
}

/** As `12`, or as `12+` if some could not be counted. */
export function totalOf(total: Total | null | undefined): string | undefined {
  if (!total?.totalCount) return undefined;
  return total.totalCount.toLocaleString("en") + (total.totalIsExact ? "" : "+");
}

interface Props<Data, Shown> {
  title: string;
  count?: string;
  query: Loading<Data>;
  select: (data: Data) => Shown | null | undefined;
  /** Controls, under the heading. */
  toolbar?: ReactNode;
  children: (shown: Shown) => ReactNode;
}

/** One list of the home page. Each loads, and fails, by itself. */
export function Card<Data, Shown>(props: Props<Data, Shown>) {
  const { title, count, query, select, toolbar, children } = props;
  return (
    <section className="card home-card" aria-label={title}>
      <div className="section-heading">
        <h2>{title}</h2>
        {count && <span className="count">{count}</span>}
        <span className="push">{!query.errors.length && <Age query={query} />}</span>
      </div>
      {toolbar}
      <Panel query={query} what={title.toLowerCase()} select={select} bare>
        {children}
      </Panel>
    </section>
  );
}

/** What a card says when its list is truly empty. */
export function Nothing({ children }: { children: ReactNode }) {
  return <p className="muted nothing">{children}</p>;
}
