import { useRef, useState } from "react";

import { type ApiError, Failure, type Operation, request } from "./client";
import { errorsOf, reloadPage } from "./useGraph";

/** Sends one mutation of several. It throws if that fails, so the later ones are not sent. */
export async function step<Data, Variables>(
  operation: Operation<Data, Variables>,
  variables: NoInfer<Variables>,
): Promise<void> {
  const { errors } = await request(operation, variables);
  if (errors.length) throw new Failure(errors);
}

export interface Steps {
  /** Resolves to whether every step succeeded. Otherwise `error` says why one did not. */
  run: (steps: () => Promise<void>) => Promise<boolean>;
  running: boolean;
  error: ApiError | undefined;
}

/**
 * As `useAction`, for a change that takes several mutations. The page is loaded again after a
 * failure too, since the steps before it have been taken. `reload` loads what else they change.
 */
export function useSteps(reload?: () => unknown): Steps {
  const isUnderWay = useRef(false);
  const [running, setRunning] = useState(false);
  const [error, setError] = useState<ApiError>();
  async function run(steps: () => Promise<void>) {
    if (isUnderWay.current) return false;
    isUnderWay.current = true;
    setRunning(true);
    setError(undefined);
    const failure = await steps().then(
      () => undefined,
      (thrown: Error) => errorsOf(thrown)[0],
    );
    reload?.();
    await reloadPage();
    isUnderWay.current = false;
    setRunning(false);
    setError(failure);
    return !failure;
  }
  return { run, running, error };
}
