import { useNavigate } from "react-router";

import { reloadPage } from "../../api/useGraph";
import { useTask } from "../../api/useTask";
import { NameInput } from "../../entity/NameInput";
import { OwnerKindSelect } from "../../entity/OwnerLink";
import type { OwnerInput } from "../../generated/graphql";
import { Form, Labelled } from "../../ui/Form";
import { ListField, TextListField } from "../../ui/ListField";
import type { Edit } from "../../ui/useEdit";
import { definitionPath, type Nesting } from "../paths";
import { StaleFields } from "./fields";
import { BLANK, type Fields, requireUnused, saveDefinition } from "./saving";

const LABELS = {
  name: "Name",
  description: "Description",
  parent: "Under",
  stewards: "Stewards",
  synonyms: "Synonyms",
  relatedTerms: "Related terms",
};
const NO_STEWARD: OwnerInput = { kind: "GROUP", name: "" };

interface Props {
  kind: Nesting;
  /** Left out, the form makes a new one. */
  urn?: string;
  edit: Edit<Fields>;
}

export function DefinitionForm({ kind, urn, edit }: Props) {
  const save = useTask();
  const navigate = useNavigate();
  const { value } = edit;
  const set = (fields: Partial<Fields>) => edit.change({ ...value, ...fields });
  async function submit() {
    if (!urn) await requireUnused(kind, value.name);
    const id = await saveDefinition(kind, urn ? edit.saved : BLANK, value).finally(reloadPage);
    edit.close();
    if (!urn) await navigate(definitionPath(kind, id));
  }
  const stale = urn && edit.isStale && (
    <StaleFields edit={edit} labels={LABELS} isCause={(change) => change.urn === urn} />
  );
  return (
    <section className="card editor" aria-label={`${urn ? "Edit" : "New"} ${kind}`}>
      <Form
        submit={urn ? "Save" : `Create ${kind}`}
        action={save}
        stale={stale}
        onSubmit={() => save.run(submit)}
        onCancel={edit.close}
      >
        <div className="pairs">
          <Labelled label={LABELS.name}>
            <input
              autoFocus
              required
              value={value.name}
              onChange={(event) => set({ name: event.target.value })}
            />
          </Labelled>
          <Labelled label={LABELS.parent}>
            <NameInput
              noun={kind}
              placeholder={`No other ${kind}`}
              value={value.parent}
              onChange={(parent) => set({ parent })}
            />
          </Labelled>
        </div>
        <Labelled label={LABELS.description}>
          <textarea
            rows={3}
            placeholder="Markdown"
            value={value.description}
            onChange={(event) => set({ description: event.target.value })}
          />
        </Labelled>
        <ListField
          label="Stewards, who may change it"
          noun="steward"
          items={value.stewards}
          blank={NO_STEWARD}
          onChange={(stewards) => set({ stewards })}
        >
          {(steward, change, label) => (
            <>
              <OwnerKindSelect
                label={`Kind of ${label}`}
                kind={steward.kind}
                onChange={(kind) => change({ ...steward, kind })}
              />
              <NameInput
                noun="owner"
                aria-label={label}
                value={steward.name}
                onChange={(name) => change({ ...steward, name })}
              />
            </>
          )}
        </ListField>
        {kind === "term" && (
          <div className="pairs">
            <TextListField
              label={LABELS.synonyms}
              noun="synonym"
              items={value.synonyms}
              onChange={(synonyms) => set({ synonyms })}
            />
            <ListField
              label={LABELS.relatedTerms}
              noun="related term"
              items={value.relatedTerms}
              blank=""
              onChange={(relatedTerms) => set({ relatedTerms })}
            >
              {(name, change, label) => (
                <NameInput noun="term" aria-label={label} value={name} onChange={change} />
              )}
            </ListField>
          </div>
        )}
      </Form>
    </section>
  );
}
