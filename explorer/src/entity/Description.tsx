import { Pencil } from "lucide-react";
import { useState } from "react";

import { useAction } from "../api/useAction";
import { reloadPage } from "../api/useGraph";
import { graphql } from "../generated";
import { Button } from "../ui/Button";
import { Form } from "../ui/Form";
import { Markdown } from "../ui/Markdown";
import { Notice } from "../ui/Notice";
import type { Described } from "./useAbout";
import { useRefusals } from "./useRefusals";

const SET = graphql(`
  mutation SetDescription($input: SetDescriptionInput!) {
    setDescription(input: $input) {
      __typename
    }
  }
`);

export function Description({ entity: { urn, name, description } }: { entity: Described }) {
  const [draft, setDraft] = useState<string>();
  const [original, setOriginal] = useState(description);
  const save = useAction(SET);
  const refusal = useRefusals(urn);
  async function submit() {
    const input = {
      ref: { urn },
      description: draft?.trim() ? draft : null,
      expectedDescription: description,
    };
    if (await save.run({ input })) setDraft(undefined);
    else await reloadPage();
  }
  function edit() {
    if (draft !== undefined) return;
    setOriginal(description);
    setDraft(description ?? "");
  }
  return (
    <section>
      <div className="section-heading">
        <h2>Description</h2>
        <Button
          variant="quiet"
          icon={Pencil}
          label={`Edit the description of ${name}`}
          disabledReason={refusal("EDIT_DESCRIPTION")}
          onClick={edit}
        />
      </div>
      {draft !== undefined ? (
        <Form submit="Save" action={save} onSubmit={submit} onCancel={() => setDraft(undefined)}>
          {description !== original && (
            <Notice tone="warning">
              While you were editing, it was changed to “{description}”. Saving replaces that.
            </Notice>
          )}
          <textarea
            autoFocus
            rows={4}
            aria-label="Description"
            placeholder="Markdown. Left empty, the engine's or a source's own text shows again."
            value={draft}
            onChange={(event) => setDraft(event.target.value)}
          />
        </Form>
      ) : description ? (
        <Markdown>{description}</Markdown>
      ) : (
        <p className="muted">Nobody has described this yet.</p>
      )}
    </section>
  );
}
