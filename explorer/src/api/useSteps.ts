import { reloadPage } from "./useGraph";
import { useTask } from "./useTask";

/**
 * A task that takes several mutations. The page is loaded again after a failure too, since the
 * steps before it have been taken. `reload` loads what else they change.
 */
export function useSteps(reload?: () => unknown) {
  const task = useTask();
  function reloadAll() {
    reload?.();
    return reloadPage();
  }
  return {
    ...task,
    run: (steps: () => Promise<unknown>) => task.run(() => steps().finally(reloadAll)),
  };
}
