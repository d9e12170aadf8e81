import { Plus, X } from "lucide-react";
import type { ReactNode } from "react";

import type { ApiError } from "../api/client";
import { Button } from "../ui/Button";
import { Form } from "../ui/Form";
import { ActionError } from "../ui/Notice";
import { useDraft } from "../ui/useDraft";
import { NameInput, type Noun } from "./NameInput";

interface Props {
  /** The entity that has the list. */
  urn: string;
  title: string;
  noun: Noun;
  refusal: string | undefined;
  adding: { running: boolean; error: ApiError | undefined };
  /** Resolves to something if it was added. */
  onAdd: (name: string) => Promise<unknown>;
  /** More of the form for adding. */
  fields?: ReactNode;
  /** That of anything but adding. */
  error?: ApiError;
  children: ReactNode;
}

/** A list of names that is edited in place. */
export function ChipSection({
  urn,
  title,
  noun,
  refusal,
  adding,
  onAdd,
  fields,
  error,
  children,
}: Props) {
  const [draft, setDraft] = useDraft<string>(`${noun} ${urn}`);
  return (
    <section aria-label={title}>
      <div className="section-heading">
        <h2>{title}</h2>
        <Button
          variant="quiet"
          icon={Plus}
          label={`Add ${noun}`}
          disabledReason={refusal}
          onClick={() => setDraft(draft ?? "")}
        />
      </div>
      <div className="stack tight">
        {children}
        <ActionError error={error} />
        {draft !== undefined && (
          <Form
            submit="Add"
            action={adding}
            onSubmit={async () => (await onAdd(draft.trim())) && setDraft(undefined)}
            onCancel={() => setDraft(undefined)}
          >
            <div className="wrap">
              {fields}
              <NameInput
                autoFocus
                required
                className="name-input"
                noun={noun}
                aria-label={`Name of the ${noun}`}
                value={draft}
                onChange={setDraft}
              />
            </div>
          </Form>
        )}
      </div>
    </section>
  );
}

interface ChipsProps<Item> {
  items: Item[] | null;
  /** Left out, they cannot be removed. */
  onRemove?: (item: Item) => unknown;
  children: (item: Item) => ReactNode;
}

export function Chips<Item extends { name: string }>({
  items,
  onRemove,
  children,
}: ChipsProps<Item>) {
  if (!items?.length)
    return <span className="muted">{items ? "None" : "Could not be loaded"}</span>;
  return (
    <ul className="wrap chips">
      {items.map((item, index) => (
        <li key={`${item.name} ${index}`} className="chip">
          {children(item)}
          {onRemove && (
            <button type="button" aria-label={`Remove ${item.name}`} onClick={() => onRemove(item)}>
              <X size={12} aria-hidden />
            </button>
          )}
        </li>
      ))}
    </ul>
  );
}
