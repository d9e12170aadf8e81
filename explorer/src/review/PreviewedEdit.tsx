import { type ReactNode, useState } from "react";

import { reloadPage } from "../api/useGraph";
import { failure, useTask } from "../api/useTask";
import { Button } from "../ui/Button";
import { useAttention } from "../ui/focus";
import { Form } from "../ui/Form";
import { counted } from "../ui/format";
import { ActionError } from "../ui/Notice";
import { Progress } from "../ui/Panel";
import { Age } from "../ui/Time";
import { announce } from "../ui/Toast";
import { isSame } from "../ui/useEdit";
import { Difference, type EditReport } from "./Difference";

const MOVED_ON = "Something changed after the preview, so nothing was applied. Check the new one.";

interface Props {
  /** Stands for all that `send` sends. A preview of other inputs is not shown. */
  inputs: string;
  send: (options: { dryRun: boolean; partial: boolean }) => Promise<EditReport>;
  /** Everything was applied, with no problem. */
  onDone: () => void;
  onCancel?: () => void;
  /** The form's fields. */
  children: ReactNode;
}

/** A form for many edits at once, which can be applied only as they were previewed. */
export function PreviewedEdit({ inputs, send, onDone, onCancel, children }: Props) {
  const [previewing, applying] = [useTask(), useTask()];
  const [last, setLast] = useState<{ inputs: string; report: EditReport; loadedAt: number }>();
  const shown = last?.inputs === inputs ? last : undefined;
  const ref = useAttention<HTMLElement>(shown);
  async function load(dryRun: boolean, partial: boolean) {
    const report = await send({ dryRun, partial });
    setLast({ inputs, report, loadedAt: Date.now() });
    return report;
  }
  function preview() {
    applying.forgetError();
    setLast(undefined);
    void previewing.run(() => load(true, false));
  }
  async function apply(previewed: EditReport) {
    // The last edit wins, so this one would overwrite unseen what a colleague has saved since.
    if (!isSame(await load(true, false), previewed)) throw failure("CONFLICT", MOVED_ON);
    const done = await load(false, previewed.problems.length > 0).finally(reloadPage);
    if (!done.applied) throw failure("CONFLICT", MOVED_ON);
    announce(`Made ${counted(done.changes.length, "change")}.`);
    if (!done.problems.length) onDone();
  }
  const running = previewing.running || applying.running;
  const report = shown?.report;
  return (
    <>
      <Form
        submit="Preview"
        action={{ running, error: previewing.error }}
        onSubmit={preview}
        onCancel={onCancel}
      >
        {children}
      </Form>
      {running && <Progress what="the difference" quiet />}
      {report && (
        <section ref={ref} tabIndex={-1} className="stack tight edit-preview" aria-label="Preview">
          <Difference report={report} />
          <ActionError error={applying.error} />
          {!report.applied && report.changes.length > 0 && (
            <div className="wrap">
              <Button
                variant="primary"
                disabled={running}
                onClick={() => void applying.run(() => apply(report))}
              >
                Apply {counted(report.changes.length, "change")}
                {report.problems.length > 0 && ", skip the rest"}
              </Button>
              <Age query={shown} />
            </div>
          )}
        </section>
      )}
    </>
  );
}
