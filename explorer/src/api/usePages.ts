import { useInfiniteQuery } from "@tanstack/react-query";

import type { Operation } from "./client";
import {
  type Loading,
  type LoadingOptions,
  sender,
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
  const query = useInfiniteQuery({
    queryKey,
    initialPageParam: null as string | null,
    queryFn: ({ pageParam, signal }) =>
      sender(options)(operation, { ...variables, after: pageParam }, signal),
    getNextPageParam: ({ data }) => {
      const pageInfo = data && connectionOf(data)?.pageInfo;
      return pageInfo?.hasNextPage ? pageInfo.endCursor : null;
    },
    staleTime: ({ state }) => staleTime(options, state.data?.pages.at(-1)),
    refetchInterval: ({ state }) =>
      nodesOf(state.data?.pages).some((node) => options.isUnfinished?.(node)) && 1000,
    ...sharedOptions(options),
  });
  const pages = query.data?.pages;
  const reply = pages && {
    data: pages[0]?.data,
    errors: pages.flatMap((page) => page.errors),
    warnings: pages.flatMap((page) => page.warnings ?? []),
  };
  return {
    ...useLoading(queryKey, query, reply),
    nodes: nodesOf(pages),
    loadMore: query.hasNextPage ? () => void query.fetchNextPage() : undefined,
  };
}
