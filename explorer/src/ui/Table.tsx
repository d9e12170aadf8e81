import type { ComponentProps, CSSProperties } from "react";

/** `hidden` is for a column of buttons, which only a screen reader needs a heading for. */
export type Heading = string | { text: string; look: "number" | "hidden" };

interface Props extends ComponentProps<"table"> {
  /** Up to eight. One that is `false` is left out. */
  headings: (Heading | false)[];
}

/** A table whose `children` are its rows. On a phone, each row becomes a block of labelled lines. */
export function Table({ headings, className = "", children, ...rest }: Props) {
  const columns = headings
    .filter((each) => each !== false)
    .map((each) => (typeof each === "string" ? { text: each, look: undefined } : each));
  const labels = columns.map(({ text, look }, at) => [
    `--heading-${at + 1}`,
    look === "hidden" ? "none" : `"${CSS.escape(text)}"`,
  ]);
  return (
    <table
      className={`grid stacking ${className}`}
      style={Object.fromEntries(labels) as CSSProperties}
      {...rest}
    >
      <thead>
        <tr>
          {columns.map(({ text, look }) => (
            <th key={text} className={look === "number" ? look : undefined}>
              {look === "hidden" ? <span className="visually-hidden">{text}</span> : text}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  );
}
