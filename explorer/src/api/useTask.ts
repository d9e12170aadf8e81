import { useRef, useState } from "react";

import { type ApiError, Failure, type Operation, request } from "./client";
import { errorsOf } from "./useGraph";

export interface Task {
  /** Resolves to whether it succeeded. It does nothing while other work of this task is under way. */
  run: (work: () => Promise<unknown>) => Promise<boolean>;
  running: boolean;
  error: ApiError | undefined;
  forgetError: () => void;
}

/** As `useAction`, for work that is not one mutation. It fails by throwing, and reloads nothing. */
export function useTask(): Task {
  const isUnderWay = useRef(false);
  const [running, setRunning] = useState(false);
  const [error, setError] = useState<ApiError>();
  async function run(work: () => Promise<unknown>) {
    if (isUnderWay.current) return false;
    isUnderWay.current = true;
    setRunning(true);
    setError(undefined);
    const failed = await work().then(
      () => undefined,
      (thrown: Error) => errorsOf(thrown)[0],
    );
    isUnderWay.current = false;
    setRunning(false);
    setError(failed);
    return !failed;
  }
  return { run, running, error, forgetError: () => setError(undefined) };
}

/** One request, which throws if it has an error. */
export async function answer<Data, Variables>(
  operation: Operation<Data, Variables>,
  variables: NoInfer<Variables>,
): Promise<Data> {
  const { data, errors } = await request(operation, variables);
  if (errors.length || data === undefined) throw new Failure(errors);
  return data;
}

export function failure(code: string, message: string): Failure {
  return new Failure([{ code, message, path: [] }]);
}
