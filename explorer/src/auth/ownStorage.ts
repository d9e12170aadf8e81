/** What this browser tab keeps for whoever is signed in. The next person finds none of it. */

const ROOT = "lakegraph.own.";

let prefix = `${ROOT}nobody.`;

function keysUnder(start: string): string[] {
  return Object.keys(sessionStorage).filter((key) => key.startsWith(start));
}

/** Makes the storage this person's, and deletes what it held for anyone else. */
export function claimStorage(person: string): void {
  prefix = `${ROOT}${person}.`;
  for (const key of keysUnder(ROOT)) if (!key.startsWith(prefix)) sessionStorage.removeItem(key);
}

/** As `sessionStorage`. It outlasts the token, so that the same person can sign in and go on. */
export const ownStorage = {
  getItem: (key: string) => sessionStorage.getItem(prefix + key),
  setItem: (key: string, value: string) => sessionStorage.setItem(prefix + key, value),
  removeItem: (key: string) => sessionStorage.removeItem(prefix + key),
  keys: () => keysUnder(prefix).map((key) => key.slice(prefix.length)),
};
