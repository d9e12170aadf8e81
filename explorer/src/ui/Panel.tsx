import { RefreshCw } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";

import { type Loading, reloadPage } from "../api/useGraph";
import { Button } from "./Button";
import { Empty, ErrorNotice, Warnings } from "./Notice";
import { Age } from "./Time";

const SLOW_AFTER_SECONDS = 2;

interface Props<Data, Shown> {
  query: Loading<Data>;
  /** What is loading, in lower case: "table history". */
  what: string;
  /** The part of the reply to show. When it is null, the errors say why, or else it is not found. */
  select: (data: Data) => Shown | null | undefined;
  /** Controls for the bar, to the left of Refresh. */
  toolbar?: ReactNode;
  /** No bar, and so no Refresh. */
  bare?: boolean;
  /** Its Refresh is the only one on the page, and so loads the rest again too. */
  refreshesPage?: boolean;
  /** Offered beside Cancel. */
  whenSlow?: ReactNode;
  /** Takes the height that is left, for a canvas or a grid. */
  fill?: boolean;
  children: (shown: Shown) => ReactNode;
}

/** A query's every state: loading, slow, cancelled, failed, partly failed and loaded. */
export function Panel<Data, Shown>(props: Props<Data, Shown>) {
  const { query, what, select, toolbar, bare, refreshesPage, whenSlow, fill, children } = props;
  const shown = query.data === undefined ? undefined : select(query.data);
  const isShown = shown !== undefined && shown !== null;
  const errors = new Map(query.errors.map((error) => [error.message, error]));
  function refresh() {
    query.refresh();
    if (refreshesPage) void reloadPage();
  }
  return (
    <div className={fill ? "panel fill" : "panel"} aria-busy={query.loading}>
      {!bare && (
        <div className="toolbar">
          {toolbar}
          <span className="push row">
            <Age query={query} />
            <Button icon={RefreshCw} variant="quiet" onClick={refresh}>
              Refresh
            </Button>
          </span>
        </div>
      )}
      {query.loading && (
        <Progress what={what} onCancel={query.cancel} quiet={isShown}>
          {whenSlow}
        </Progress>
      )}
      {query.cancelled && (
        <Empty title="Cancelled">
          <Button onClick={query.refresh}>Load {what}</Button>
        </Empty>
      )}
      {!query.loading &&
        [...errors.values()].map((error) => (
          <ErrorNotice key={error.message} error={error} onRetry={query.refresh} />
        ))}
      {isShown && bare && errors.size > 0 && <Age query={query} />}
      {isShown && <Warnings messages={query.warnings} />}
      {isShown && children(shown)}
      {!isShown && query.data !== undefined && !query.loading && !errors.size && (
        <Empty title="Not found">It does not exist, or you may not see it.</Empty>
      )}
    </div>
  );
}

interface ProgressProps {
  what: string;
  onCancel?: () => void;
  /** Shows nothing until it is slow, so that a quick refresh does not move the page. */
  quiet?: boolean;
  children?: ReactNode;
}

export function Progress({ what, onCancel, quiet, children }: ProgressProps) {
  const seconds = useElapsedSeconds();
  const isSlow = seconds >= SLOW_AFTER_SECONDS;
  if (quiet && !isSlow) return null;
  return (
    <div className="progress">
      <span className="spinner" />
      <span role="status">{isSlow ? `Still loading ${what}` : `Loading ${what}`}</span>
      {isSlow && (
        <>
          <span role="timer">{seconds} s</span>
          {onCancel && <Button onClick={onCancel}>Cancel</Button>}
          {children}
        </>
      )}
    </div>
  );
}

function useElapsedSeconds(): number {
  const [seconds, setSeconds] = useState(0);
  useEffect(() => {
    const start = Date.now();
    const timer = setInterval(() => setSeconds(Math.round((Date.now() - start) / 1000)), 1000);
    return () => clearInterval(timer);
  }, []);
  return seconds;
}
