import {
  keepPreviousData,
  QueryClient,
  type QueryKey,
  useQuery,
  type UseQueryResult,
} from "@tanstack/react-query";
import { useState } from "react";

import {
  type ApiError,
  cancellableRequest,
  Failure,
  type Operation,
  type Reply,
  request,
} from "./client";

/** Nothing is retried: the user has Retry and Refresh. */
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
  /** When `data` came, in milliseconds since the epoch. */
  loadedAt: number | undefined;
  refresh: () => void;
  cancel: () => void;
}

export interface LoadingOptions {
  enabled?: boolean;
  /** Keep showing the answer to the previous variables while the next one loads. */
  keepPrevious?: boolean;
  /** It runs a statement in the engine, so it is reused for a minute, and an abort is reported. */
  readsTable?: boolean;
  /** Many parts of a page use it, so those that mount within a few seconds share one request. */
  isShared?: boolean;
  /** It is a status that changes by itself, so it is loaded again and again while it is in view. */
  isLive?: boolean;
}

const TABLE_READ_MILLISECONDS = 60_000;
const SHARED_MILLISECONDS = 5_000;
const LIVE_MILLISECONDS = 15_000;
const NO_ERRORS: ApiError[] = [];

/**
 * Loads at each visit and on a return to the browser tab, and shows the last answer meanwhile. It is
 * aborted when the caller unmounts. If no answer comes, the last one stays beside the errors.
 */
export function useGraph<Data, Variables>(
  operation: Operation<Data, Variables>,
  variables: NoInfer<Variables>,
  options: LoadingOptions = {},
): Loading<Data> {
  const queryKey = [operation.toString(), variables];
  const query = useQuery({
    queryKey,
    queryFn: ({ signal }) => load(operation, variables, options, signal),
    staleTime: ({ state }) => staleTime(options, state.data),
    ...sharedOptions(options),
  });
  return useLoading(queryKey, query, query.data, query.error, options);
}

export async function load<Data, Variables>(
  operation: Operation<Data, Variables>,
  variables: NoInfer<Variables>,
  { readsTable }: LoadingOptions,
  signal: AbortSignal,
): Promise<Reply<Data> & { data: Data }> {
  const reply = await (readsTable ? cancellableRequest : request)(operation, variables, signal);
  if (reply.data === undefined) throw new Failure(reply.errors);
  return { ...reply, data: reply.data };
}

export function sharedOptions({
  enabled = true,
  keepPrevious,
  readsTable,
  isLive,
}: LoadingOptions) {
  return {
    enabled,
    placeholderData: keepPrevious ? keepPreviousData : undefined,
    refetchOnWindowFocus: !readsTable,
    refetchInterval: isLive ? LIVE_MILLISECONDS : undefined,
    meta: { isCostly: readsTable },
  };
}

/** A failure is not remembered for the next visit. */
export function staleTime(options: LoadingOptions, last: Reply<unknown> | undefined): number {
  if (last?.errors.length || last?.warnings) return 0;
  if (options.readsTable) return TABLE_READ_MILLISECONDS;
  return options.isShared ? SHARED_MILLISECONDS : 0;
}

export function errorsOf(thrown: Error): ApiError[] {
  if (thrown instanceof Failure) return thrown.errors;
  return [{ code: "INTERNAL", message: thrown.message, path: [] }];
}

export function useLoading<Data>(
  queryKey: QueryKey,
  query: Pick<UseQueryResult, "isFetching" | "dataUpdatedAt"> & { refetch: () => unknown },
  reply: Reply<Data> | undefined,
  thrown: Error | null,
  { readsTable }: LoadingOptions,
): Loading<Data> {
  const identity = JSON.stringify(queryKey);
  const [cancelledFor, setCancelledFor] = useState<string>();
  if (cancelledFor && cancelledFor !== identity) setCancelledFor(undefined);
  const cancelled = cancelledFor === identity && !query.isFetching;
  // Rows that the engine has just failed to give again are not shown, and so not exported.
  const shown = cancelled || (thrown && readsTable) ? undefined : reply;
  const errors = thrown ? errorsOf(thrown) : shown?.errors;
  return {
    data: shown?.data,
    errors: (!cancelled && errors) || NO_ERRORS,
    warnings: shown?.warnings,
    loadedAt: (shown && query.dataUpdatedAt) || undefined,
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
