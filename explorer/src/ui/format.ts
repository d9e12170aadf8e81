/** An instant as `2026-03-01 09:30:00 UTC`, whatever the browser's zone. */
export function utc(instant: string): string {
  return `${new Date(instant).toISOString().slice(0, 19).replace("T", " ")} UTC`;
}

const JUST_NOW_SECONDS = 10;
const UNITS = [
  ["year", 365 * 86400],
  ["month", 30 * 86400],
  ["day", 86400],
  ["hour", 3600],
  ["minute", 60],
  ["second", 1],
] as const;

export function ago(instant: string, now: number): string {
  const seconds = (Date.parse(instant) - now) / 1000;
  const unit = UNITS.find(([, length]) => Math.abs(seconds) >= length);
  if (!unit || Math.abs(seconds) < JUST_NOW_SECONDS) return "just now";
  return new Intl.RelativeTimeFormat("en").format(Math.trunc(seconds / unit[1]), unit[0]);
}

export function counted(count: number | bigint, noun: string, plural = `${noun}s`): string {
  return `${count.toLocaleString("en")} ${Number(count) === 1 ? noun : plural}`;
}

/** `MATERIALIZED_VIEW` as `Materialized view`. */
export function sentence(constant: string): string {
  return constant.charAt(0).toUpperCase() + constant.slice(1).toLowerCase().replaceAll("_", " ");
}

/** The qualified name, unless it is a bare id, as a chart's often is. */
export function titleOf({ name, qualifiedName }: { name: string; qualifiedName: string }): string {
  return qualifiedName.includes(name) ? qualifiedName : name;
}
