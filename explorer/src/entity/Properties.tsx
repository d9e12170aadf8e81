import { Pencil, Plus } from "lucide-react";
import { Link } from "react-router";

import { useAction } from "../api/useAction";
import { graphql } from "../generated";
import type { PropertyShapeFragment } from "../generated/graphql";
import { stewardshipPath } from "../stewardship/paths";
import { Button } from "../ui/Button";
import { ExternalLink } from "../ui/ExternalLink";
import { Form } from "../ui/Form";
import { filled, focusFirstControl } from "../ui/ListField";
import { Panel } from "../ui/Panel";
import { StaleEdit } from "../ui/StaleEdit";
import { announce, undoBy } from "../ui/Toast";
import { useDraft } from "../ui/useDraft";
import { useEdit } from "../ui/useEdit";
import { PropertyField, usePropertyDefinitions } from "./PropertyField";
import type { Described } from "./useAbout";
import { useRefusals } from "./useRefusals";

const SET = graphql(`
  mutation SetProperties($input: SetPropertiesInput!) {
    setProperties(input: $input) {
      __typename
    }
  }
`);

/** An entity's property values, each edited in place. */
export function Properties({ entity: { urn, properties } }: { entity: Described }) {
  const refusal = useRefusals(urn)("EDIT_METADATA");
  // The URN of the definition whose editor is open. It is blank while one is being chosen.
  const [openUrn, setOpen] = useDraft<string>(`property ${urn}`);
  const definitions = usePropertyDefinitions(openUrn !== undefined);
  const set = properties ?? [];
  const unset = definitions.nodes.filter(
    (each) => !set.some((it) => it.definition.urn === each.urn),
  );
  const added = unset.find((each) => each.urn === openUrn);
  const rows = added ? [...set, { definition: added, values: [] }] : set;
  const isChoosing = openUrn !== undefined && !rows.some((row) => row.definition.urn === openUrn);
  return (
    <section aria-label="Properties">
      <div className="section-heading">
        <h2>Properties</h2>
        <Button
          variant="quiet"
          icon={Plus}
          label="Add property"
          disabledReason={refusal}
          onClick={() => setOpen("")}
        />
      </div>
      <div className="stack tight">
        {!rows.length && (
          <span className="muted">{properties ? "None" : "Could not be loaded"}</span>
        )}
        {rows.map((row) => (
          <Property
            key={row.definition.urn}
            {...{ urn, refusal, ...row }}
            isOpen={row.definition.urn === openUrn}
            setOpen={setOpen}
          />
        ))}
        {isChoosing && (
          <Panel
            query={definitions}
            what="properties"
            select={(data) => data.propertyDefinitions}
            bare
          >
            {() => (
              <div className="row">
                {unset.length ? (
                  <select
                    autoFocus
                    className="grow"
                    aria-label="Property to add"
                    value=""
                    onChange={(event) => setOpen(event.target.value)}
                  >
                    <option value="">Choose one</option>
                    {unset.map((each) => (
                      <option key={each.urn} value={each.urn}>
                        {each.name}
                      </option>
                    ))}
                  </select>
                ) : (
                  <p className="grow muted">
                    There is none to add. A steward{" "}
                    <Link to={stewardshipPath("properties")}>defines them</Link>.
                  </p>
                )}
                <Button onClick={() => setOpen(undefined)}>Cancel</Button>
              </div>
            )}
          </Panel>
        )}
      </div>
    </section>
  );
}

interface PropertyProps {
  urn: string;
  refusal: string | undefined;
  definition: PropertyShapeFragment;
  values: string[];
  isOpen: boolean;
  setOpen: (definitionUrn?: string) => void;
}

function Property({ urn, refusal, definition, values, isOpen, setOpen }: PropertyProps) {
  const { name } = definition;
  const edit = useEdit(`property ${urn} ${definition.urn}`, values);
  const save = useAction(SET);
  function open() {
    edit.open();
    setOpen(definition.urn);
  }
  function close() {
    edit.close();
    setOpen(undefined);
  }
  const change = (from: string[], to: string[]) => ({
    input: { ref: { urn }, properties: [{ name, values: to, expectedValues: from }] },
  });
  async function submit() {
    const wanted = filled(edit.value);
    if (!(await save.run(change(values, wanted)))) return;
    close();
    if (values.length && !wanted.length)
      announce(`Removed ${name}.`, undoBy(SET, change([], values)));
  }
  if (!isOpen) {
    return (
      <div className="row property">
        <span className="muted" title={definition.description ?? undefined}>
          {name}
        </span>
        <span className="grow">
          {definition.type === "URL"
            ? values.map((value) => (
                <ExternalLink key={value} href={value}>
                  {value}
                </ExternalLink>
              ))
            : values.join(", ")}
        </span>
        <Button
          variant="quiet"
          icon={Pencil}
          label={`Edit ${name}`}
          disabledReason={refusal}
          onClick={open}
        />
      </div>
    );
  }
  const stale = edit.isStale && (
    <StaleEdit
      urn={urn}
      action="PROPERTIES_CHANGED"
      onKeep={() => edit.rebase(edit.value)}
      onDiscard={close}
    >
      <p className="theirs">
        {values.length ? `It is now: ${values.join(", ")}` : "It was removed."}
      </p>
    </StaleEdit>
  );
  return (
    <Form submit="Save" action={save} stale={stale} onSubmit={submit} onCancel={close}>
      <div ref={focusFirstControl}>
        <PropertyField definition={definition} values={edit.value} onChange={edit.change} />
      </div>
    </Form>
  );
}
