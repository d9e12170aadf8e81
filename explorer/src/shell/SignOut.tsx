import { LogOut } from "lucide-react";
import { useState } from "react";

import { signOut } from "../auth/lifetime";
import type { Viewer } from "../auth/viewer";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Form } from "../ui/Form";
import { counted } from "../ui/format";
import { countDrafts } from "../ui/useDraft";

/** Signing out deletes drafts, so it asks first if there are any. */
export function SignOut({ viewer }: { viewer: Viewer }) {
  const [drafts, setDrafts] = useState(0);
  const stay = () => setDrafts(0);
  const ask = () => (countDrafts() ? setDrafts(countDrafts()) : void signOut(viewer));
  return (
    <>
      <Button variant="quiet" icon={LogOut} label="Sign out" onClick={ask} />
      {drafts > 0 && (
        <Dialog title={`You have ${counted(drafts, "unsaved draft")}`} onClose={stay}>
          <Form submit="Discard and sign out" onSubmit={() => signOut(viewer)} onCancel={stay}>
            <p>Signing out deletes what you typed and did not save.</p>
          </Form>
        </Dialog>
      )}
    </>
  );
}
