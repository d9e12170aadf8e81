import { useEffect, useState } from "react";

import { ago, utc } from "./format";

const TICK_MILLISECONDS = 5000;

/** The time, as often as an age needs it. */
function useNow(): number {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), TICK_MILLISECONDS);
    return () => clearInterval(timer);
  }, []);
  return Date.now();
}

export function Ago({ at }: { at: string }) {
  return (
    <time dateTime={at} title={utc(at)} className="nowrap">
      {ago(at, useNow())}
    </time>
  );
}

/** How old a query's answer is. */
export function Age({ query: { loadedAt } }: { query: { loadedAt: number | undefined } }) {
  if (!loadedAt) return null;
  return (
    <span className="muted small nowrap">
      Loaded <Ago at={new Date(loadedAt).toISOString()} />
    </span>
  );
}
