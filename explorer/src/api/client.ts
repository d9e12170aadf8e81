/** One GraphQL request. A reply may hold data and errors together, and both are handed on. */

import { authorization } from "../auth/session";
import { graphql } from "../generated";
import type { TypedDocumentString } from "../generated/graphql";

export type Operation<Data, Variables> = TypedDocumentString<Data, Variables>;

export interface ApiError {
  /** One of the schema's `ErrorCode`, or `UNREACHABLE` when no reply came. */
  code: string;
  message: string;
  path: (string | number)[];
  requestId?: string;
  inputPath?: (string | number)[];
}

export interface Reply<Data> {
  data: Data | undefined;
  errors: ApiError[];
  /** What the reply's lists leave out because something failed, in words to show. */
  warnings?: string[];
}

interface WireReply<Data> {
  data?: Data | null;
  errors?: { message: string; path?: ApiError["path"]; extensions?: Partial<ApiError> }[];
  extensions?: { warnings?: { message: string }[] };
}

/** Tells of each refusal of the token, with the gateway's reason if a token was sent. */
export const signOuts = new Set<(reason: string | undefined) => void>();

/** Rejects only when it is aborted. */
export async function request<Data, Variables>(
  operation: Operation<Data, Variables>,
  variables: NoInfer<Variables>,
  signal?: AbortSignal,
  headers: Record<string, string> = {},
): Promise<Reply<Data>> {
  try {
    const signedIn = await authorization();
    const response = await fetch("graphql", {
      method: "POST",
      headers: {
        Accept: "application/graphql-response+json, application/json",
        "Content-Type": "application/json",
        ...signedIn,
        ...headers,
      },
      body: JSON.stringify({ query: operation.toString(), variables }),
      signal,
    });
    const { data, errors = [], extensions } = (await response.json()) as WireReply<Data>;
    if (!data && !errors.length) return unreachable();
    if (response.status === 401) {
      signOuts.forEach((tell) => tell(signedIn.Authorization && errors[0]?.message));
    }
    return {
      data: data ?? undefined,
      warnings: extensions?.warnings?.map(({ message }) => message),
      errors: errors.map(({ message, path = [], extensions }) => ({
        code: "INTERNAL",
        ...extensions,
        message,
        path,
      })),
    };
  } catch (error) {
    if (signal?.aborted) throw error;
    return unreachable();
  }
}

const CANCEL = graphql(`
  mutation Cancel($requestId: String!) {
    cancelRequest(input: { requestId: $requestId }) {
      requestId
    }
  }
`);

/** Also tells the gateway of an abort, since a load balancer may not pass on a hang-up. */
export async function cancellableRequest<Data, Variables>(
  operation: Operation<Data, Variables>,
  variables: NoInfer<Variables>,
  signal: AbortSignal,
): Promise<Reply<Data>> {
  const requestId = `explorer-${crypto.getRandomValues(new Uint32Array(2)).join("-")}`;
  try {
    return await request(operation, variables, signal, { "X-Request-Id": requestId });
  } catch (aborted) {
    void request(CANCEL, { requestId });
    throw aborted;
  }
}

/** A request that got no answer to show. Throwing it leaves the earlier answer in the cache. */
export class Failure extends Error {
  constructor(readonly errors: ApiError[]) {
    super(errors[0]?.message);
  }
}

/** For what was there a moment ago, and now comes back null with no error. */
export const GONE: ApiError = {
  code: "NOT_FOUND",
  message: "It is gone, or you may no longer see it.",
  path: [],
};

function unreachable(): Reply<never> {
  const message = "No answer came from the gateway. Check your connection.";
  return { data: undefined, errors: [{ code: "UNREACHABLE", message, path: [] }] };
}

/** The error that left this field null, if one did. */
export function errorAt(errors: ApiError[], field: string): ApiError | undefined {
  return errors.find((error) => error.path.includes(field));
}
