import type { Loading } from "../api/useGraph";
import { Unavailable } from "../ui/Absent";

interface Props<Key extends string> {
  label: string;
  choices: Record<Key, { label: string; tone?: string }>;
  state: [Key, (key: Key) => void];
  /** The query behind the counts. Those that it has just failed to renew are not shown. */
  query: Loading<unknown>;
  counts: Record<Key, number | null | undefined> | null | undefined;
  /** False if the counts are lower bounds. */
  isExact: boolean | undefined;
}

/** A count for each status, as the buttons that narrow a list to it. */
export function Totals<Key extends string>(props: Props<Key>) {
  const { label, choices, state, query, counts, isExact } = props;
  const [chosen, choose] = state;
  const hasFailed = query.errors.some(({ path }) => !path.includes("nodes"));
  function figure(count: number | null | undefined) {
    if (hasFailed || (typeof count !== "number" && !query.loading)) return <Unavailable />;
    if (typeof count !== "number") return "…";
    return `${isExact ? "" : "≥ "}${count.toLocaleString("en")}`;
  }
  return (
    <div className="status-totals" role="group" aria-label={label}>
      {(Object.keys(choices) as Key[]).map((key) => (
        <button key={key} type="button" aria-pressed={key === chosen} onClick={() => choose(key)}>
          <span className="muted">{choices[key].label}</span>{" "}
          <strong className={counts?.[key] ? choices[key].tone : undefined}>
            {figure(counts?.[key])}
          </strong>
        </button>
      ))}
    </div>
  );
}
