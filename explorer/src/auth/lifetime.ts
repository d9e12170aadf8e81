/** A session from when the gateway names its user, to when the token expires or they sign out. */

import { request, signOuts } from "../api/client";
import { claimStorage } from "./ownStorage";
import { currentToken, endSession, forgetSession, keptToken } from "./session";
import { joinTabs, signOutOtherTabs } from "./tabs";
import { type Viewer, VIEWER } from "./viewer";

/** For a key, which has no expiry to read, and for a token that is withdrawn early. */
const LONGEST_WAIT_MILLISECONDS = 300_000;
/** After the expiry by this machine's clock, while the gateway's clock has not reached it. */
const OVERDUE_WAIT_MILLISECONDS = 10_000;

const personOf = ({ workspace, username }: Viewer) => JSON.stringify([workspace, username]);

/**
 * Makes the tab's storage the viewer's. `onEnd` hears once of the end of their session, even if the
 * page is asking the gateway nothing by then.
 */
export function beginSession(viewer: Viewer, onEnd: (reason?: string) => void): void {
  const ending = new AbortController();
  const { signal } = ending;
  let timer: number | undefined;

  function end(reason?: string) {
    if (signal.aborted) return;
    ending.abort();
    clearTimeout(timer);
    onEnd(reason);
  }
  async function wait() {
    const left = await millisecondsLeft();
    const delay = left > 0 ? Math.min(left, LONGEST_WAIT_MILLISECONDS) : OVERDUE_WAIT_MILLISECONDS;
    clearTimeout(timer);
    if (!signal.aborted) timer = window.setTimeout(() => void check(), delay);
  }
  // The request renews a token that can be renewed, and a refusal reaches `signOuts`.
  async function check() {
    const { data } = await request(VIEWER, {});
    if (!data && (await millisecondsLeft()) <= 0) end("The token has expired.");
    await wait();
  }

  claimStorage(personOf(viewer));
  joinTabs(personOf(viewer), { token: keptToken() }, forgetSession, signal);
  signOuts.add(end);
  // Timers stand still while a laptop sleeps.
  document.addEventListener("visibilitychange", () => document.hidden || void check(), { signal });
  void wait();
}

export function signOut(viewer: Viewer): Promise<void> {
  signOutOtherTabs(personOf(viewer));
  return endSession();
}

async function millisecondsLeft(): Promise<number> {
  const claims = (await currentToken())?.split(".")[1] ?? "";
  try {
    const { exp } = JSON.parse(atob(claims.replaceAll("-", "+").replaceAll("_", "/"))) as {
      exp?: number;
    };
    return (exp ?? Infinity) * 1000 - Date.now();
  } catch {
    return Infinity;
  }
}
