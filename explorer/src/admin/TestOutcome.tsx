import { CircleAlert, CircleCheck } from "lucide-react";

import { useAttention } from "../ui/focus";
import { Ago } from "../ui/Time";

export interface Outcome {
  tone: "success" | "warning" | "danger";
  title: string;
  detail: string;
  at: string;
}

/** How the test of a connection or a channel went, and when. */
export function TestOutcome({ outcome }: { outcome: Outcome }) {
  const Icon = outcome.tone === "success" ? CircleCheck : CircleAlert;
  return (
    <div
      ref={useAttention(outcome)}
      tabIndex={-1}
      role={outcome.tone === "danger" ? "alert" : "status"}
      className={`notice outcome ${outcome.tone}`}
    >
      <Icon size={15} aria-hidden />
      <div className="grow">
        <strong>{outcome.title}</strong> <Ago at={outcome.at} />. {outcome.detail}
      </div>
    </div>
  );
}
