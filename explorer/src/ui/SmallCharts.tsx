/** Charts that fit in a table's cell. Each is an image whose name says all that it shows. */

import "./small-charts.css";

export interface Bar {
  /** Null where it is unknown, which leaves a gap and not a bar of zero. */
  value: number | null;
  /** The bar in words, with its value. */
  text: string;
  isBad?: boolean;
}

const LEAST_SLOTS = 8;
const LEAST_PERCENT = 4;

/** Upright bars from zero, in the order given. */
export function Bars({ name, bars, tall }: { name: string; bars: Bar[]; tall?: boolean }) {
  const most = Math.max(...bars.map(({ value }) => value ?? 0)) || 1;
  return (
    <svg
      className={tall ? "small-bars tall" : "small-bars"}
      role="img"
      aria-label={`${name}. ${bars.map(({ text }) => text).join("; ")}`}
      viewBox={`0 0 ${Math.max(bars.length, LEAST_SLOTS)} 100`}
      preserveAspectRatio="none"
    >
      {bars.map(({ value, text, isBad }, at) => {
        const height = value ? Math.max((value / most) * 100, LEAST_PERCENT) : 0;
        return (
          <g key={at} className={isBad ? "bad" : undefined}>
            <title>{text}</title>
            {value !== null && <rect className="slot" x={at} width={0.85} height={100} />}
            <rect x={at} y={100 - height} width={0.85} height={height} />
          </g>
        );
      })}
    </svg>
  );
}

/** A part of a whole, as a bar beside its figure. The figure is the text alternative. */
export function ShareBar({ part, whole, text }: { part: number; whole: number; text: string }) {
  const percent = part && whole ? Math.max((part / whole) * 100, LEAST_PERCENT) : 0;
  return (
    <span className="share-bar">
      <svg aria-hidden>
        <rect width={`${percent}%`} height="100%" />
      </svg>
      {text}
    </span>
  );
}

interface RangeProps {
  name: string;
  value: number;
  low: number;
  /** Null if there is no upper bound. */
  high: number | null;
}

/** A value on a scale from zero, against the range in which it was expected. */
export function RangeBar({ name, value, low, high }: RangeProps) {
  const end = Math.max(value, high ?? low * 2, 1) * 1.1;
  const at = (figure: number) => `${(figure / end) * 100}%`;
  const isBad = value < low || value > (high ?? Infinity);
  return (
    <svg className="range-bar" role="img" aria-label={name}>
      <rect className="slot" y={5} width="100%" height={8} rx={2} />
      <rect className="usual" x={at(low)} y={5} width={at((high ?? end) - low)} height={8} />
      <rect className={isBad ? "bad" : undefined} x={at(value)} width={3} height={18} rx={1} />
    </svg>
  );
}

/** Never rounds to 0% or 100% what is neither. */
export function percentText(fraction: number): string {
  if (fraction > 0 && fraction < 0.001) return "<0.1%";
  if (fraction < 1 && fraction > 0.999) return ">99.9%";
  return fraction.toLocaleString("en", { style: "percent", maximumFractionDigits: 1 });
}
