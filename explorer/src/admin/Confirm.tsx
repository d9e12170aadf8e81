import { type ComponentProps, type ReactNode, useState } from "react";

import type { ApiError } from "../api/client";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Form } from "../ui/Form";

interface Props {
  /** The button that asks. */
  button: ComponentProps<typeof Button>;
  question: string;
  /** The words on the button that does it. */
  answer: string;
  action: { running: boolean; error: ApiError | undefined };
  /** Resolves to something false when it failed. */
  onConfirm: () => Promise<unknown>;
  /** What will happen. */
  children: ReactNode;
}

/** A button for what cannot be undone, which therefore asks first. */
export function Confirm({ button, question, answer, action, onConfirm, children }: Props) {
  const [isAsking, setIsAsking] = useState(false);
  const close = () => setIsAsking(false);
  return (
    <>
      <Button {...button} onClick={() => setIsAsking(true)} />
      {isAsking && (
        <Dialog title={question} onClose={close}>
          <Form
            submit={answer}
            action={action}
            onSubmit={async () => (await onConfirm()) && close()}
            onCancel={close}
          >
            {children}
          </Form>
        </Dialog>
      )}
    </>
  );
}
