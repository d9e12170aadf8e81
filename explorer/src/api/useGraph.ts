import {
  keepPreviousData,
  QueryClient,
  type QueryKey,
  useQuery,
  type UseQueryResult,
} from "@tanstack/react-query";
import { useState } from "react";

import { type ApiError, cancellableRequest, type Operation, type Reply, request } from "./client";

/** Nothing is retried or asked again in the background: the user has Retry and Refresh. */
export const queryClient = new QueryClient({
  defaultOptions: {
    queries: {
      retry: false,
      refetchOnWindowFocus: false,
      refetchOnReconnect: false,
      networkMode: "always",
    },
  },
});

export interface Loading<Data> {
  data: Data | undefined;
  errors: ApiError[];
  warnings?: string[];
  /** A request is in flight. There may be earlier data meanwhile. */
  loading: boolean;
  cancelled: boolean;
  refresh: () => void;
  cancel: () => void;
}

export interface LoadingOptions {
  enabled?: boolean;
  /** Keep showing the answer to the previous variables while the next one loads. */
  keepPrevious?: boolean;
  /** It runs a statement in the engine, so it is kept until Refresh, and an abort is reported. */
  readsTable?: boolean;
  /** Others change it, so it is loaded at each visit. */
  fresh?: boolean;
}

const KEPT_MILLISECONDS = 60_000;
const NO_ERRORS: ApiError[] = [];

/** Loads on first use, is remembered by its variables, and is aborted when the caller unmounts. */
export function useGraph<Data, Variables>(
  operation: Operation<Data, Variables>,
  variables: NoInfer<Variables>,
  options: LoadingOptions = {},
): Loading<Data> {
  const queryKey = [operation.toString(), variables];
  const query = useQuery({
    queryKey,
    queryFn: ({ signal }) => sender(options)(operation, variables, signal),
    staleTime: ({ state }) => staleTime(options, state.data),
    ...sharedOptions(options),
  });
  return useLoading(queryKey, query, query.data);
}

export function sender({ readsTable }: LoadingOptions) {
  return readsTable ? cancellableRequest : request;
}

export function sharedOptions({ enabled = true, keepPrevious, readsTable }: LoadingOptions) {
  return {
    enabled,
    placeholderData: keepPrevious ? keepPreviousData : undefined,
    meta: { isCostly: readsTable },
  };
}

/** A failure is not remembered for the next visit. */
export function staleTime(options: LoadingOptions, last: Reply<unknown> | undefined): number {
  if (options.fresh || last?.errors.length || last?.warnings) return 0;
  return options.readsTable ? Infinity : KEPT_MILLISECONDS;
}

export function useLoading<Data>(
  queryKey: QueryKey,
  query: Pick<UseQueryResult, "isFetching"> & { refetch: () => unknown },
  reply: Reply<Data> | undefined,
): Loading<Data> {
  const identity = JSON.stringify(queryKey);
  const [cancelledFor, setCancelledFor] = useState<string>();
  if (cancelledFor && cancelledFor !== identity) setCancelledFor(undefined);
  const cancelled = cancelledFor === identity && !query.isFetching;
  return {
    data: cancelled ? undefined : reply?.data,
    errors: (!cancelled && reply?.errors) || NO_ERRORS,
    warnings: cancelled ? undefined : reply?.warnings,
    loading: query.isFetching,
    cancelled,
    refresh: () => {
      setCancelledFor(undefined);
      query.refetch();
    },
    cancel: () => {
      setCancelledFor(identity);
      void queryClient.cancelQueries({ queryKey, exact: true });
    },
  };
}

/** What is costly is loaded again at its next visit, and the rest now. */
export async function reloadPage(): Promise<void> {
  await queryClient.invalidateQueries({ refetchType: "none" });
  await queryClient.refetchQueries({ type: "active", predicate: ({ meta }) => !meta?.isCostly });
}
