import { Host } from "../entity/Host";
import { graphql } from "../generated";
import type { LinkedNameFragment } from "../generated/graphql";
import { EntityLink } from "../ui/EntityLink";
import { titleOf } from "../ui/format";

graphql(`
  fragment LinkedName on Entity {
    urn
    kind
    name
    qualifiedName
    ...Hosted
  }
`);

/** An entity's name, as a link to one tab of its page. */
export function Named({ entity, tab }: { entity: LinkedNameFragment; tab?: string }) {
  const isProcess = entity.kind === "DATA_JOB" || entity.kind === "DATA_FLOW";
  return (
    <>
      <EntityLink urn={entity.urn} view={tab ? { tab } : undefined}>
        {isProcess ? entity.name : titleOf(entity)}
      </EntityLink>
      <Host of={entity} />
    </>
  );
}
