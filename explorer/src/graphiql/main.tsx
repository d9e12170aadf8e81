import "graphiql/style.css";
import "./graphiql.css";

import { setNonce } from "get-nonce";
import { GraphiQL, type GraphiQLProps } from "graphiql";

import { request } from "../api/client";
import { beginSession } from "../auth/lifetime";
import { ownStorage } from "../auth/ownStorage";
import { authorization, signIn } from "../auth/session";
import { VIEWER } from "../auth/viewer";
import { mount } from "../mount";

setNonce(document.querySelector<HTMLElement>("meta[name=style-nonce]")?.nonce ?? "");

const fetcher: GraphiQLProps["fetcher"] = async (body, options) => {
  const headers = new Headers({ "Content-Type": "application/json", ...(await authorization()) });
  for (const [name, value] of Object.entries(options?.headers ?? {}))
    headers.set(name, String(value));
  return (await fetch("graphql", { method: "POST", headers, body: JSON.stringify(body) })).json();
};

const storedKeys = () => ownStorage.keys().filter((key) => key.startsWith("graphiql:"));
const storage = {
  ...ownStorage,
  clear: () => storedKeys().forEach(ownStorage.removeItem),
  get length() {
    return storedKeys().length;
  },
};

void mount(async ({ examples, oidc }) => {
  const viewer = (await request(VIEWER, {})).data?.viewer;
  // The reload takes the results away, and with no viewer it shows nobody's queries.
  if (viewer) beginSession(viewer, () => location.reload());
  const isSignedIn = viewer !== undefined;
  const headers = isSignedIn || oidc ? undefined : '{ "Authorization": "Bearer TOKEN" }';
  return (
    <GraphiQL
      fetcher={fetcher}
      storage={storage}
      defaultHeaders={headers}
      defaultTabs={examples.map((query) => ({ query, headers }))}
      defaultEditorToolsVisibility={headers ? "headers" : false}
    >
      <GraphiQL.Logo>
        {oidc && !isSignedIn && <button onClick={() => void signIn()}>Sign in</button>}
        <a href="./">Explorer</a>
      </GraphiQL.Logo>
    </GraphiQL>
  );
});
