import { PlugZap } from "lucide-react";
import { useState } from "react";

import { useAction } from "../../api/useAction";
import { graphql } from "../../generated";
import type { TestConnectionInput } from "../../generated/graphql";
import { Button } from "../../ui/Button";
import { ActionError } from "../../ui/Notice";
import { type Outcome, TestOutcome } from "../TestOutcome";

const TEST = graphql(`
  mutation TestConnection($input: TestConnectionInput!) {
    testConnection(input: $input) {
      succeeded
      detail
    }
  }
`);

/** A Test button, and its result, which shows only while `input` and `version` are those tested. */
export function useTest(input: TestConnectionInput, version?: number) {
  const action = useAction(TEST);
  const [last, setLast] = useState<{ subject: string; outcome?: Outcome }>();
  const subject = JSON.stringify([input, version]);
  async function run() {
    setLast({ subject });
    const done = (await action.run({ input }))?.testConnection;
    if (!done) return;
    const verdict = done.succeeded
      ? ({ tone: "success", title: "Connected" } as const)
      : ({ tone: "danger", title: "Could not connect" } as const);
    setLast({
      subject,
      outcome: { ...verdict, detail: done.detail, at: new Date().toISOString() },
    });
  }
  const current = last?.subject === subject ? last : undefined;
  const error = current && action.error;
  return {
    error,
    clear: () => setLast(undefined),
    button: (
      <Button icon={PlugZap} disabled={action.running} onClick={() => void run()}>
        {action.running ? "Testing…" : "Test"}
      </Button>
    ),
    result: current?.outcome ? (
      <TestOutcome outcome={current.outcome} />
    ) : (
      <ActionError error={error} />
    ),
  };
}
