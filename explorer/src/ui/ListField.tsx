import "./list-field.css";

import { Plus, X } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";

import { Button } from "./Button";

interface Props<Item> {
  label: string;
  /** One of them, in lower case: "synonym". */
  noun: string;
  items: Item[];
  blank: Item;
  onChange: (items: Item[]) => void;
  /** One item's controls. `name` labels the main one. */
  children: (item: Item, change: (item: Item) => void, name: string) => ReactNode;
}

/** A form's field that holds a list, with a row for each item. */
export function ListField<Item>({ label, noun, items, blank, onChange, children }: Props<Item>) {
  const field = useRef<HTMLFieldSetElement>(null);
  const isAdding = useRef(false);
  useEffect(() => {
    if (!isAdding.current) return;
    isAdding.current = false;
    const rows = field.current?.querySelectorAll(":scope > .row");
    focusFirstControl(rows?.[rows.length - 1]);
  }, [items.length]);
  function add() {
    isAdding.current = true;
    onChange([...items, blank]);
  }
  return (
    <fieldset ref={field} className="list-field">
      <legend>{label}</legend>
      {items.map((item, at) => (
        <div key={at} className="row">
          <div className="grow wrap">
            {children(
              item,
              (next) => onChange(items.map((each, index) => (index === at ? next : each))),
              `${noun} ${at + 1}`,
            )}
          </div>
          <Button
            variant="quiet"
            icon={X}
            label={`Remove ${noun} ${at + 1}`}
            onClick={() => onChange(items.filter((_, index) => index !== at))}
          />
        </div>
      ))}
      <div>
        <Button variant="link" icon={Plus} onClick={add}>
          Add {noun}
        </Button>
      </div>
    </fieldset>
  );
}

export function TextListField(props: Omit<Props<string>, "blank" | "children">) {
  return (
    <ListField {...props} blank="">
      {(text, change, name) => (
        <input aria-label={name} value={text} onChange={(event) => change(event.target.value)} />
      )}
    </ListField>
  );
}

export function focusFirstControl(within: Element | null | undefined): void {
  within?.querySelector<HTMLElement>("input, select, textarea")?.focus();
}

/** The texts that are not blank, trimmed. */
export function filled(texts: string[]): string[] {
  return texts.map((text) => text.trim()).filter(Boolean);
}
