import { X } from "lucide-react";
import { useEffect, useState } from "react";

import { type ApiError, type Operation, request } from "../api/client";
import { reloadPage } from "../api/useGraph";
import { Button } from "./Button";

/** Resolves to why it failed, if it did. */
type Undo = () => Promise<ApiError | undefined>;

interface Announcement {
  text: string;
  undo?: Undo;
}

const listeners = new Set<(announcement: Announcement) => void>();

/** Says what was just done, at the foot of the window, until the next word or the next page. */
export function announce(text: string, undo?: Undo): void {
  listeners.forEach((listener) => listener({ text, undo }));
}

/** The mutation that takes an action back. */
export function undoBy<Data, Variables>(
  operation: Operation<Data, Variables>,
  variables: NoInfer<Variables>,
): Undo {
  return async () => (await request(operation, variables)).errors[0];
}

export function Toast({ page }: { page: string }) {
  const [shown, show] = useState<Announcement>();
  useEffect(() => {
    listeners.add(show);
    return () => {
      listeners.delete(show);
      show(undefined);
    };
  }, [page]);
  async function takeBack(undo: Undo) {
    show({ text: "Undoing…" });
    const error = await undo();
    await reloadPage();
    show(error ? { text: `That was not undone. ${error.message}`, undo } : { text: "Undone." });
  }
  const undo = shown?.undo;
  return (
    <div role="status" className="toast row">
      {shown && (
        <>
          <span className="grow">{shown.text}</span>
          {undo && <Button onClick={() => void takeBack(undo)}>Undo</Button>}
          <Button icon={X} label="Dismiss" onClick={() => show(undefined)} />
        </>
      )}
    </div>
  );
}
