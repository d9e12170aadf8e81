import { Check } from "lucide-react";
import { type ReactNode, useEffect, useId, useRef } from "react";

export const STEPS = ["Connect", "Serve it", "Say who sees it", "Find it in the tree"] as const;

interface Props {
  /** From 1. */
  number: number;
  state: "done" | "current" | "later";
  children?: ReactNode;
}

/** One step of the way from a database to the tree. When its turn comes, it takes the focus. */
export function Step({ number, state, children }: Props) {
  const id = useId();
  const item = useRef<HTMLLIElement>(null);
  const before = useRef(state);
  useEffect(() => {
    const isTyping = document.activeElement?.matches("input, textarea");
    if (before.current === "later" && state !== "later" && !isTyping) item.current?.focus();
    before.current = state;
  }, [state]);
  return (
    <li
      ref={item}
      tabIndex={-1}
      className={`step ${state}`}
      aria-labelledby={id}
      aria-current={state === "current" ? "step" : undefined}
    >
      <span className="mark">
        {state === "done" ? <Check size={14} role="img" aria-label="Done" /> : number}
      </span>
      <div className="stack tight">
        <h3 id={id}>{STEPS[number - 1]}</h3>
        {state !== "later" && children}
      </div>
    </li>
  );
}
