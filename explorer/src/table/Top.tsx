import type { ReactNode } from "react";

import { Incomplete, None, Unavailable, Withheld } from "../ui/Absent";
import { Button } from "../ui/Button";
import { Table } from "../ui/Table";
import { useUrlChoice } from "../ui/UrlChoice";

/** How many of a list are shown, and what Show more leads to. One more than that is loaded. */
const LENGTHS = {
  few: { shown: 10, next: "many" },
  many: { shown: 100, next: "most" },
  most: { shown: 999, next: null },
} as const;

export function useLength(param: string) {
  const [key, choose] = useUrlChoice(param, LENGTHS, "few");
  const { shown, next } = LENGTHS[key];
  return { shown, more: next && (() => choose(next)) };
}

interface TopProps<Item> {
  title: string;
  items: Item[] | null | undefined;
  length: ReturnType<typeof useLength>;
  headings: string[];
  note?: string;
  withheld?: string | false;
  children: (item: Item) => ReactNode;
}

/** The commonest of something, with a way to more of them. */
export function Top<Item>({
  title,
  items,
  length,
  headings,
  note,
  withheld,
  children,
}: TopProps<Item>) {
  return (
    <section className="stack tight" aria-label={title}>
      <h2>{title}</h2>
      {!items && <p>{withheld ? <Withheld>{withheld}</Withheld> : <Unavailable />}</p>}
      {items?.length === 0 && <None>None to show.</None>}
      {!!items?.length && (
        <Table aria-label={title} headings={headings}>
          {items.slice(0, length.shown).map(children)}
        </Table>
      )}
      {items && items.length > length.shown && (
        <div>
          {length.more ? (
            <Button onClick={length.more}>Show more</Button>
          ) : (
            <Incomplete>
              These are the {length.shown} commonest. Choose a shorter period for others.
            </Incomplete>
          )}
        </div>
      )}
      {note && <p className="muted small">{note}</p>}
    </section>
  );
}
