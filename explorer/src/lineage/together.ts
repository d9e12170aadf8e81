import type { Loading } from "../api/useGraph";

/** Several queries as one, for a panel. `data` is what was made of their answers. */
export function together<Data>(data: Data | undefined, queries: Loading<unknown>[]): Loading<Data> {
  const cancelled = queries.some((query) => query.cancelled);
  return {
    data: cancelled ? undefined : data,
    errors: queries.flatMap((query) => query.errors),
    loading: queries.some((query) => query.loading),
    cancelled,
    loadedAt: queries[0]?.loadedAt,
    refresh: () => queries.forEach((query) => query.refresh()),
    cancel: () => queries.filter((query) => query.loading).forEach((query) => query.cancel()),
  };
}
