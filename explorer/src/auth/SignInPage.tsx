import { useState } from "react";

import logo from "../shell/logo.svg";
import { Button } from "../ui/Button";
import { Form, Labelled } from "../ui/Form";
import { Notice } from "../ui/Notice";
import { keepToken, type Session, signIn } from "./session";

/** `refusal` is what the gateway said of the token, if there was one. */
export function SignInPage({ session, refusal }: { session: Session; refusal?: string }) {
  const [problem, setProblem] = useState(session.problem ?? refusal);
  const [token, setToken] = useState("");
  const begin = () =>
    signIn().catch((error: Error) => setProblem(`Signing in could not begin: ${error.message}`));
  return (
    <main className="sign-in">
      <title>Sign in · Lakegraph</title>
      <div className="card stack">
        <img src={logo} alt="" width={36} height={36} />
        <h1>Sign in to Lakegraph</h1>
        {problem && <Notice tone="danger">{problem}</Notice>}
        {session.oidc ? (
          <>
            <p className="muted">You will see the tables that your own account may see.</p>
            <Button variant="primary" onClick={() => void begin()}>
              Sign in
            </Button>
          </>
        ) : (
          <>
            <p className="muted">
              Paste a link that the server printed when it started, or an access token, such as one
              from <code>lakegraph token</code>.
            </p>
            <Form
              submit="Sign in"
              onSubmit={() => {
                keepToken(token);
                location.reload();
              }}
            >
              <Labelled label="Token">
                <input
                  type="password"
                  autoComplete="off"
                  required
                  value={token}
                  onChange={(event) => setToken(event.target.value)}
                />
              </Labelled>
            </Form>
          </>
        )}
      </div>
    </main>
  );
}
