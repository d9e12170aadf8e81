/** Passes a sign-in to a new browser tab, and a sign-out to the same person's other tabs. */

const LAST_USED = "lakegraph.lastUsedTab";
const ANSWER_MILLISECONDS = 1500;

/** With no token, the tab was signed in by the issuer, which will do the same for a new one. */
export interface Loan {
  token: string | null;
}

type Message = { asking: string } | { lender: string; loan: Loan } | { signedOut: string };

const channel = new BroadcastChannel("lakegraph.tabs");
const send = (message: Message) => channel.postMessage(message);

function listen(hear: (message: Message) => void, signal: AbortSignal): void {
  channel.addEventListener("message", ({ data }) => hear(data as Message), { signal });
}

/** Asks the tab that was used last, since two tabs may be two users. */
export function borrowSignIn(): Promise<Loan | undefined> {
  const asking = localStorage.getItem(LAST_USED);
  return new Promise((resolve) => {
    if (!asking) return resolve(undefined);
    const signal = AbortSignal.timeout(ANSWER_MILLISECONDS);
    signal.addEventListener("abort", () => resolve(undefined));
    listen(
      (message) => "loan" in message && message.lender === asking && resolve(message.loan),
      signal,
    );
    send({ asking });
  });
}

/** Answers other tabs until `signal` is aborted. */
export function joinTabs(
  person: string,
  loan: Loan,
  onSignedOut: () => void,
  signal: AbortSignal,
): void {
  const id = crypto.getRandomValues(new Uint32Array(2)).join("-");
  const markUsed = () => localStorage.setItem(LAST_USED, id);
  const leave = () => localStorage.getItem(LAST_USED) === id && localStorage.removeItem(LAST_USED);
  markUsed();
  for (const type of ["pointerdown", "keydown"])
    addEventListener(type, markUsed, { capture: true, signal });
  addEventListener("pagehide", leave, { signal });
  signal.addEventListener("abort", leave);
  listen((message) => {
    if ("asking" in message && message.asking === id) send({ lender: id, loan });
    if ("signedOut" in message && message.signedOut === person) onSignedOut();
  }, signal);
}

export function signOutOtherTabs(person: string): void {
  localStorage.removeItem(LAST_USED);
  send({ signedOut: person });
}
