import type { ReactNode } from "react";

import { useUrlState } from "../ui/useUrlState";

interface CheckProps {
  checked: boolean;
  onChange: (checked: boolean) => void;
  children: ReactNode;
}

export function Check({ checked, onChange, children }: CheckProps) {
  return (
    <label className="row check">
      <input
        type="checkbox"
        checked={checked}
        onChange={({ target }) => onChange(target.checked)}
      />
      {children}
    </label>
  );
}

const PERIODS = [7, 30, 90, 180, 365];

/** The number of days in the URL, and the menu that sets it. */
export function usePeriod(): [number, ReactNode] {
  const [text, set] = useUrlState("days", "30");
  const days = PERIODS.find((each) => each === Number(text)) ?? 30;
  const menu = (
    <label className="field">
      In the last
      <select value={days} onChange={({ target }) => set(target.value)}>
        {PERIODS.map((each) => (
          <option key={each} value={each}>
            {each} days
          </option>
        ))}
      </select>
    </label>
  );
  return [days, menu];
}

/** One figure, with a line that explains it. */
export function Figure({
  title,
  value,
  children,
}: {
  title: string;
  value: string;
  children: ReactNode;
}) {
  return (
    <section className="card figure" aria-label={title}>
      <h2 className="muted">{title}</h2>
      <strong>{value}</strong>
      {children}
    </section>
  );
}

/** Never rounded to all or to none, which would hide the last few. */
export function percent(part: number, whole: number): string {
  const share = Math.round((100 * part) / whole);
  return `${part > 0 && part < whole ? Math.min(Math.max(share, 1), 99) : share}%`;
}
