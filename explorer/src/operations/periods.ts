const HOUR = 3_600_000;

export const PERIODS = {
  day: { label: "Last 24 hours", days: 1 },
  week: { label: "Last 7 days", days: 7 },
  month: { label: "Last 30 days", days: 30 },
  quarter: { label: "Last 90 days", days: 90 },
  all: { label: "All that is kept", days: null },
};

/** On the hour, so that a query's variables stay the same from one load to the next. */
export function startOf(period: keyof typeof PERIODS): string | null {
  const { days } = PERIODS[period];
  if (days === null) return null;
  return new Date((Math.floor(Date.now() / HOUR) - days * 24) * HOUR).toISOString();
}
