import { useRef, useState } from "react";

import { type ApiError, type Operation, request } from "./client";
import { reloadPage } from "./useGraph";

export interface Action<Data, Variables> {
  /** Resolves to nothing when the mutation failed, and `error` then says why. */
  run: (variables: Variables) => Promise<Data | undefined>;
  running: boolean;
  error: ApiError | undefined;
}

/**
 * A mutation. A call that repeats one under way is dropped. What is on the page is loaded again
 * before it counts as done, and after a conflict too, so that the page shows what it lost to.
 */
export function useAction<Data, Variables>(
  operation: Operation<Data, Variables>,
): Action<Data, Variables> {
  const underWay = useRef(new Set<string>());
  const [running, setRunning] = useState(false);
  const [error, setError] = useState<ApiError>();
  async function run(variables: Variables) {
    const call = JSON.stringify(variables);
    if (underWay.current.has(call)) return undefined;
    underWay.current.add(call);
    setRunning(true);
    setError(undefined);
    const { data, errors } = await request(operation, variables);
    const [failure] = errors;
    if (!failure || failure.code === "CONFLICT") await reloadPage();
    underWay.current.delete(call);
    setRunning(underWay.current.size > 0);
    if (failure) setError(failure);
    return failure ? undefined : data;
  }
  return { run, running, error };
}
