import { useInfiniteQuery } from "@tanstack/react-query";

import { type ApiError, Failure, GONE, type Operation } from "./client";
import {
  errorsOf,
  load,
  type Loading,
  type LoadingOptions,
  sharedOptions,
  staleTime,
  useLoading,
} from "./useGraph";

export interface Connection<Node> {
  nodes: Node[];
  pageInfo: { hasNextPage: boolean; endCursor: string | null };
}

/** `data` is the first page's. `nodes` are those of all pages so far. */
export interface Pages<Data, Node> extends Loading<Data> {
  nodes: Node[];
  loadMore: (() => void) | undefined;
  /** Why the next page did not come. `More` shows it, and `loadMore` tries again. */
  moreError: ApiError | undefined;
}

interface PagesOptions<Node> extends LoadingOptions {
  /** While a node is, the pages are loaded again every second. */
  isUnfinished?: (node: Node) => boolean;
}

/** As `useGraph`, for an operation that takes `$after`. */
export function usePages<Data, Variables extends { after?: string | null }, Node>(
  operation: Operation<Data, Variables>,
  variables: NoInfer<Variables>,
  connectionOf: (data: Data) => Connection<Node> | null | undefined,
  options: PagesOptions<NoInfer<Node>> = {},
): Pages<Data, Node> {
  const nodesOf = (pages: { data: Data | undefined }[] = []) =>
    pages.flatMap(({ data }) => (data && connectionOf(data)?.nodes) ?? []);
  const queryKey = [operation.toString(), variables, "pages"];
  const shared = sharedOptions(options);
  const query = useInfiniteQuery({
    queryKey,
    initialPageParam: null as string | null,
    queryFn: async ({ pageParam: after, signal }) => {
      const reply = await load(operation, { ...variables, after }, options, signal);
      // Kept as a page, it would pass for the end of the list.
      if (after && !connectionOf(reply.data)) throw new Failure([reply.errors[0] ?? GONE]);
      return { ...reply, loadedAt: Date.now() };
    },
    getNextPageParam: ({ data }) => {
      const pageInfo = data && connectionOf(data)?.pageInfo;
      return pageInfo?.hasNextPage ? pageInfo.endCursor : null;
    },
    staleTime: ({ state }) => staleTime(options, state.data?.pages.at(-1)),
    ...shared,
    refetchInterval: ({ state }) =>
      nodesOf(state.data?.pages).some((node) => options.isUnfinished?.(node))
        ? 1000
        : shared.refetchInterval,
  });
  const pages = query.data?.pages;
  const reply = pages && {
    data: pages[0]?.data,
    errors: pages.flatMap((page) => page.errors),
    warnings: pages.flatMap((page) => page.warnings ?? []),
  };
  const moreFailure = query.isFetchNextPageError ? query.error : null;
  const loading = useLoading(queryKey, query, reply, moreFailure ? null : query.error, options);
  return {
    ...loading,
    // The list is as old as its first page.
    loadedAt: loading.loadedAt && pages?.[0]?.loadedAt,
    nodes: nodesOf(pages),
    moreError: moreFailure && !query.isFetching ? errorsOf(moreFailure)[0] : undefined,
    loadMore: query.hasNextPage ? () => void query.fetchNextPage() : undefined,
  };
}
