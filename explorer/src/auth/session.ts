/** The token. Each browser tab keeps its own, so that two tabs can be two users. */

import type { OidcSettings, OidcSignIn } from "./oidc";
import { borrowSignIn } from "./tabs";

const TOKEN = "lakegraph.token";
/** The page to go back to, when the issuer has signed the user out. */
const PLACE = "lakegraph.place";

export interface Session {
  /** Null where the gateway has no issuer, or no client at it. */
  oidc: OidcSignIn | null;
  examples: string[];
  /** Why the issuer did not sign the user in. */
  problem?: string;
}

let oidc: OidcSignIn | null = null;

export async function startSession(): Promise<Session> {
  adoptLinkedToken();
  addEventListener("hashchange", () => adoptLinkedToken() && location.reload());
  // A page that Back brings out of the browser's memory would show the data of an ended session.
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
  const reply = await fetch("explorer.json");
  const settings = (await reply.json()) as { oidc: OidcSettings | null; examples: string[] };
  oidc = settings.oidc && new (await import("./oidc")).OidcSignIn(settings.oidc);
  const problem = await oidc?.finish();
  const place = sessionStorage.getItem(PLACE);
  sessionStorage.removeItem(PLACE);
  if (place) history.replaceState(null, "", place);
  else if (!problem && !(await currentToken())) await signInAsLastTab();
  return { oidc, examples: settings.examples, problem };
}

async function signInAsLastTab(): Promise<void> {
  const loan = await borrowSignIn();
  if (loan?.token) keepToken(loan.token);
  // If the issuer is down, the sign-in page shows, and its button says why.
  else if (loan) await signIn().catch(() => undefined);
}

/** A sign-in link has its token in the fragment, which reaches no server and no log. */
function adoptLinkedToken(): boolean {
  const linked = tokenInLink(location.href);
  if (!linked) return false;
  keepToken(linked);
  history.replaceState(null, "", location.pathname + location.search);
  return true;
}

function tokenInLink(text: string): string | null {
  return new URLSearchParams(text.split("#")[1]).get("token");
}

/** Takes a token, an `Authorization` header's value, or a whole sign-in link. */
export function keepToken(text: string): void {
  const token = tokenInLink(text) ?? text;
  // A header cannot hold other characters, and the gateway says what is wrong with the rest.
  sessionStorage.setItem(TOKEN, token.replace(/^\s*Bearer\s/i, "").replace(/[^!-~]/g, ""));
}

/** The token that was pasted or linked, as opposed to one from the issuer. */
export function keptToken(): string | null {
  return sessionStorage.getItem(TOKEN);
}

export async function currentToken(): Promise<string | undefined> {
  return keptToken() ?? (await oidc?.accessToken());
}

export async function authorization(): Promise<Record<string, string>> {
  const token = await currentToken();
  return token ? { Authorization: `Bearer ${token}` } : {};
}

export async function signIn(): Promise<void> {
  sessionStorage.removeItem(TOKEN);
  await oidc?.begin();
}

/** Forgets the token and all else that this tab holds, and stays at its address. */
export function forgetSession(): void {
  sessionStorage.clear();
  location.reload();
}

/** As `forgetSession`, and ends the issuer's session too. */
export async function endSession(): Promise<void> {
  const leaving = await oidc?.signOutAddress();
  if (!leaving) return forgetSession();
  sessionStorage.clear();
  sessionStorage.setItem(PLACE, location.pathname + location.search);
  location.assign(leaving);
}
