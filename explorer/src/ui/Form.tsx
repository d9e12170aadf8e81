import { type ReactNode, useState } from "react";

import type { ApiError } from "../api/client";
import { Button } from "./Button";
import { useReturnedFocus } from "./focus";
import { ActionError } from "./Notice";

interface Props {
  /** The words on its button. */
  submit: string;
  onSubmit: () => unknown;
  onCancel?: () => void;
  action?: { running: boolean; error: ApiError | undefined };
  /** A `StaleEdit`, while someone else's change stands in the way. It cannot be sent meanwhile. */
  stale?: ReactNode;
  children?: ReactNode;
}

/** When it closes, the focus goes back to what opened it. */
export function Form({ submit, onSubmit, onCancel, action, stale, children }: Props) {
  const [earlierError] = useState(action?.error);
  useReturnedFocus();
  // The user's own save changes the saved value too, a moment before the form closes.
  const isStale = Boolean(stale) && !action?.running;
  // A conflict that `stale` has explained is not shown again as an error.
  const [explained, setExplained] = useState<ApiError>();
  if (isStale && action?.error !== explained) setExplained(action?.error);
  const error = [earlierError, explained].includes(action?.error) ? undefined : action?.error;
  return (
    <form
      className="form"
      onSubmit={(event) => {
        event.preventDefault();
        if (!action?.running && !isStale) onSubmit();
      }}
    >
      {children}
      {isStale && stale}
      <ActionError error={error} />
      <div className="row">
        <Button
          type="submit"
          variant="primary"
          disabled={action?.running}
          disabledReason={isStale ? "Keep or discard your changes first." : undefined}
        >
          {submit}
        </Button>
        {onCancel && <Button onClick={onCancel}>Cancel</Button>}
      </div>
    </form>
  );
}

export function Labelled({ label, children }: { label: string; children: ReactNode }) {
  return (
    <label className="labelled">
      <span>{label}</span>
      {children}
    </label>
  );
}
