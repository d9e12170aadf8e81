import { Check, X } from "lucide-react";
import { useState } from "react";

import { useAction } from "../api/useAction";
import { graphql } from "../generated";
import type { HolderFragment, OwnerInput, OwnerKind } from "../generated/graphql";
import { Button } from "../ui/Button";
import { sentence } from "../ui/format";
import { announce, undoBy } from "../ui/Toast";
import { Chips, ChipSection } from "./ChipSection";
import { ContactLink, OwnerKindSelect, OwnerLink } from "./OwnerLink";
import type { Described } from "./useAbout";
import { useRefusals } from "./useRefusals";

const ADD = graphql(`
  mutation AddOwners($input: OwnersInput!) {
    addOwners(input: $input) {
      __typename
    }
  }
`);
const REMOVE = graphql(`
  mutation RemoveOwners($input: OwnersInput!) {
    removeOwners(input: $input) {
      __typename
    }
  }
`);
const REJECT = graphql(`
  mutation RejectOwners($input: OwnersInput!) {
    rejectSuggestedOwners(input: $input) {
      __typename
    }
  }
`);
const UNREJECT = graphql(`
  mutation UnrejectOwners($input: OwnersInput!) {
    undoOwnerRejections(input: $input) {
      __typename
    }
  }
`);

export function Owners({ entity }: { entity: Described }) {
  const [kind, setKind] = useState<OwnerKind>("USER");
  const [add, accept] = [useAction(ADD), useAction(ADD)];
  const [remove, reject] = [useAction(REMOVE), useAction(REJECT)];
  const refusal = useRefusals(entity.urn)("EDIT_OWNERS");
  const of = ({ kind, name }: OwnerInput) => ({
    input: { ref: { urn: entity.urn }, owners: [{ kind, name }] },
  });
  async function drop(owner: OwnerInput) {
    if (await remove.run(of(owner)))
      announce(`Removed the owner ${owner.name}.`, undoBy(ADD, of(owner)));
  }
  async function refuse(owner: OwnerInput) {
    if (await reject.run(of(owner)))
      announce(`Rejected ${owner.name}.`, undoBy(UNREJECT, of(owner)));
  }
  const holder = nearestOwned(entity);
  const isOwn = holder === entity;
  return (
    <ChipSection
      urn={entity.urn}
      title="Owners"
      noun="owner"
      refusal={refusal}
      adding={add}
      onAdd={(name) => add.run(of({ kind, name }))}
      error={remove.error ?? accept.error ?? reject.error}
      fields={<OwnerKindSelect label="Kind of owner" kind={kind} onChange={setKind} />}
    >
      <div className="wrap">
        <Chips items={holder.owners} onRemove={refusal || !isOwn ? undefined : drop}>
          {(owner) => <OwnerLink owner={owner} />}
        </Chips>
        {!isOwn && <span className="small muted">through {holder.name}</span>}
      </div>
      {holder.owners?.flatMap((owner) =>
        owner.contacts?.map(({ kind, value }) => (
          <p
            key={owner.name + kind + value}
            className="small muted truncate"
            title={`To reach ${owner.name}`}
          >
            {sentence(kind)}: <ContactLink kind={kind} value={value} />
          </p>
        )),
      )}
      {!refusal &&
        entity.suggestedOwners?.map(({ owner, reason }) => (
          <div key={owner.kind + owner.name} className="row suggested">
            <span className="grow small muted" title={reason}>
              Suggested: {owner.name}
            </span>
            <Button
              variant="quiet"
              icon={Check}
              label={`Make ${owner.name} an owner`}
              onClick={() => void accept.run(of(owner))}
            />
            <Button
              variant="quiet"
              icon={X}
              label={`Reject ${owner.name}`}
              onClick={() => void refuse(owner)}
            />
          </div>
        ))}
    </ChipSection>
  );
}

/** The entity itself, unless it has no owner and something that holds it has. */
function nearestOwned(entity: Described): HolderFragment {
  const holders: HolderFragment[] = [entity];
  if (entity.__typename === "Table") holders.push(entity.schema, entity.schema.catalog);
  if (entity.__typename === "Schema") holders.push(entity.catalog);
  if (entity.__typename === "Column") {
    const { dataset } = entity;
    holders.push(dataset);
    if (dataset.__typename === "Table") holders.push(dataset.schema, dataset.schema.catalog);
  }
  return holders.find(({ owners }) => owners?.length !== 0) ?? entity;
}
