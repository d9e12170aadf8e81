/** The route that applies and exports files. */

import { authorization } from "../auth/session";
import { type ApiError, Failure, signOuts } from "./client";
import { failure } from "./useTask";

interface Refusal {
  errors?: { message: string; extensions?: Partial<ApiError> }[];
}

/** Sends the files if there are any. Resolves to the whole reply, and throws for any less. */
export async function callMetadata(
  options: Record<string, string | boolean>,
  files?: File[],
): Promise<Blob> {
  const given = Object.entries(options).filter(([, value]) => value);
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  const body = files && new FormData();
  files?.forEach((file) => body?.append("file", file));
  let refusal: Refusal;
  try {
    const response = await fetch(`api/v1/metadata?${query}`, {
      method: files ? "POST" : "GET",
      headers: await authorization(),
      cache: "no-store",
      body,
    });
    if (response.ok) return await response.blob();
    refusal = (await response.json()) as Refusal;
    if (response.status === 401) signOuts.forEach((tell) => tell(refusal.errors?.[0]?.message));
  } catch {
    refusal = {};
  }
  const error = refusal.errors?.[0];
  if (!error) throw failure("UNREACHABLE", "No answer came from the gateway, or it was cut short.");
  throw new Failure([{ code: "INTERNAL", ...error.extensions, message: error.message, path: [] }]);
}
