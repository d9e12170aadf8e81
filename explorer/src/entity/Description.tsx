import { Pencil } from "lucide-react";

import { useAction } from "../api/useAction";

import { graphql } from "../generated";
import { Button } from "../ui/Button";
import { Form } from "../ui/Form";
import { Markdown } from "../ui/Markdown";
import { StaleEdit } from "../ui/StaleEdit";
import { useEdit } from "../ui/useEdit";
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
  const edit = useEdit(`description ${urn}`, description ?? "");
  const save = useAction(SET);
  const refusal = useRefusals(urn);
  async function submit() {
    const input = {
      ref: { urn },
      description: edit.value.trim() ? edit.value : null,
      expectedDescription: description,
    };
    if (await save.run({ input })) edit.close();
  }
  const stale = edit.isStale && (
    <StaleEdit
      urn={urn}
      action="DESCRIPTION_CHANGED"
      after={description}
      onKeep={() => edit.rebase(edit.value)}
      onDiscard={edit.close}
    >
      <p className="theirs">{description ? `It now reads: ${description}` : "It was removed."}</p>
    </StaleEdit>
  );
  return (
    <section>
      <div className="section-heading">
        <h2>Description</h2>
        <Button
          variant="quiet"
          icon={Pencil}
          label={`Edit the description of ${name}`}
          disabledReason={refusal("EDIT_DESCRIPTION")}
          onClick={edit.open}
        />
      </div>
      {edit.isOpen ? (
        <Form submit="Save" action={save} stale={stale} onSubmit={submit} onCancel={edit.close}>
          <textarea
            autoFocus
            rows={4}
            aria-label="Description"
            placeholder="Markdown. Left empty, the engine's or a source's own text shows again."
            value={edit.value}
            onChange={(event) => edit.change(event.target.value)}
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
