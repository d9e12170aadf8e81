import { ListPlus, Pencil, Plus, Trash2 } from "lucide-react";

import { useAction } from "../../api/useAction";
import { reloadPage } from "../../api/useGraph";
import { answer, useTask } from "../../api/useTask";
import { useIsSteward } from "../../auth/viewer";
import { usePropertyDefinitions } from "../../entity/PropertyField";
import { graphql } from "../../generated";
import type { PropertyShapeFragment, PropertyType } from "../../generated/graphql";
import { Button } from "../../ui/Button";
import { Form, Labelled } from "../../ui/Form";
import { filled, TextListField } from "../../ui/ListField";
import { More } from "../../ui/More";
import { ActionError, Empty } from "../../ui/Notice";
import { Panel } from "../../ui/Panel";
import { Table } from "../../ui/Table";
import { announce, undoBy } from "../../ui/Toast";
import { type Edit, useEdit } from "../../ui/useEdit";
import { Check } from "../controls";
import { differing, NEEDS_STEWARD, StaleFields } from "./fields";
import { requireUnused } from "./saving";

const SAVE = graphql(`
  mutation SaveProperty($input: SavePropertyDefinitionInput!) {
    savePropertyDefinition(input: $input) {
      __typename
    }
  }
`);
const REMOVE = graphql(`
  mutation RemoveProperty($name: String!) {
    removePropertyDefinition(input: { name: $name }) {
      __typename
    }
  }
`);

type Fields = Pick<PropertyShapeFragment, "name" | "type" | "multiple" | "allowedValues"> & {
  description: string;
};

const BLANK: Fields = {
  name: "",
  description: "",
  type: "TEXT",
  multiple: false,
  allowedValues: [],
};
const LABELS = {
  name: "Name",
  description: "Description",
  type: "Type",
  multiple: "Several values",
  allowedValues: "Allowed values",
};
const TYPES: Record<PropertyType, string> = {
  TEXT: "Text",
  NUMBER: "Number",
  BOOLEAN: "True or false",
  DATE: "Date",
  URL: "Link",
};

export function PropertyDefinitions() {
  const pages = usePropertyDefinitions();
  const added = useEdit("new property", BLANK);
  const remove = useAction(REMOVE);
  const refusal = useIsSteward() ? undefined : NEEDS_STEWARD;
  async function drop({ name, description, type, multiple, allowedValues }: PropertyShapeFragment) {
    const input = { name, description, type, multiple, allowedValues };
    if (await remove.run({ name }))
      announce(`Removed the property ${name}.`, undoBy(SAVE, { input }));
  }
  const toolbar = (
    <>
      <Button icon={Plus} disabledReason={refusal} onClick={added.open}>
        New property
      </Button>
      <span className="muted">Set a value on an entity's page, or on several search results.</span>
    </>
  );
  return (
    <div className="stack">
      {added.isOpen && <PropertyForm edit={added} />}
      <Panel
        query={pages}
        what="properties"
        select={(data) => data.propertyDefinitions}
        toolbar={toolbar}
      >
        {() => (
          <>
            <ActionError error={remove.error} />
            {pages.nodes.length ? (
              <Table
                aria-label="Properties"
                headings={[
                  "Name",
                  "Type",
                  "Allowed values",
                  "Description",
                  { text: "Actions", look: "hidden" },
                ]}
              >
                {pages.nodes.map((each) => (
                  <Rows
                    key={each.urn}
                    definition={each}
                    refusal={refusal}
                    onRemove={remove.running ? undefined : () => void drop(each)}
                  />
                ))}
              </Table>
            ) : (
              <Empty icon={ListPlus} title="There are no properties yet">
                A property is a typed field that any entity can have, such as a service level.
              </Empty>
            )}
            <More pages={pages} />
          </>
        )}
      </Panel>
    </div>
  );
}

interface RowsProps {
  definition: PropertyShapeFragment;
  refusal: string | undefined;
  /** Nothing while another removal is about to move the rows. */
  onRemove: (() => void) | undefined;
}

function Rows({ definition, refusal, onRemove }: RowsProps) {
  const { urn, name, description, type, multiple, allowedValues } = definition;
  const saved = { name, description: description ?? "", type, multiple, allowedValues };
  const edit = useEdit(`definition ${urn}`, saved);
  return (
    <>
      <tr>
        <th scope="row">{name}</th>
        <td>
          {TYPES[type]}
          {multiple && ", several"}
        </td>
        <td>{allowedValues.join(", ") || <span className="muted">Any</span>}</td>
        <td>{description}</td>
        <td>
          <div className="row decision">
            <Button
              variant="quiet"
              icon={Pencil}
              label={`Edit ${name}`}
              disabledReason={refusal}
              onClick={edit.open}
            />
            <Button
              variant="quiet"
              icon={Trash2}
              label={`Remove ${name}`}
              disabledReason={refusal}
              disabled={!onRemove}
              onClick={onRemove}
            />
          </div>
        </td>
      </tr>
      {edit.isOpen && (
        <tr>
          <td colSpan={5}>
            <PropertyForm urn={urn} edit={edit} />
          </td>
        </tr>
      )}
    </>
  );
}

/** With no `urn`, it makes a new one. */
function PropertyForm({ urn, edit }: { urn?: string; edit: Edit<Fields> }) {
  const save = useTask();
  const { value, saved } = edit;
  const set = (fields: Partial<Fields>) => edit.change({ ...value, ...fields });
  async function submit() {
    if (!urn) await requireUnused("property", value.name);
    const { name, description, allowedValues, ...plain } = differing(saved, value);
    const input = {
      ...plain,
      ...(urn ? { name: saved.name, renameTo: name } : { name: value.name }),
      ...(description !== undefined && {
        description: description.trim() || null,
        expectedDescription: saved.description || null,
      }),
      ...(allowedValues && {
        allowedValues: filled(allowedValues),
        expectedAllowedValues: saved.allowedValues,
      }),
    };
    await answer(SAVE, { input }).finally(reloadPage);
    edit.close();
  }
  const stale = edit.isStale && (
    <StaleFields edit={edit} labels={LABELS} isCause={(change) => change.urn === urn} />
  );
  return (
    <section className="card editor" aria-label={urn ? `Property ${saved.name}` : "New property"}>
      <Form
        submit={urn ? "Save" : "Create property"}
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
          <Labelled label="Type, which cannot change later">
            <select
              disabled={!!urn}
              value={value.type}
              onChange={(event) => set({ type: event.target.value as PropertyType })}
            >
              {Object.entries(TYPES).map(([type, label]) => (
                <option key={type} value={type}>
                  {label}
                </option>
              ))}
            </select>
          </Labelled>
        </div>
        <Labelled label={LABELS.description}>
          <textarea
            rows={2}
            value={value.description}
            onChange={(event) => set({ description: event.target.value })}
          />
        </Labelled>
        <Check checked={value.multiple} onChange={(multiple) => set({ multiple })}>
          An entity can have several values
        </Check>
        <TextListField
          label="Allowed values. With none, any will do"
          noun="allowed value"
          items={value.allowedValues}
          onChange={(allowedValues) => set({ allowedValues })}
        />
      </Form>
    </section>
  );
}
