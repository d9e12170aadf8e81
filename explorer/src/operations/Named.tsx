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
  // Two namespaces may each have a job of one name.
  const { name, qualifiedName } = entity;
  const namespace =
    isProcess && qualifiedName.endsWith(`.${name}`) && qualifiedName.slice(0, -name.length - 1);
  return (
    <>
      <EntityLink urn={entity.urn} view={tab ? { tab } : undefined}>
        {namespace ? name : titleOf(entity)}
      </EntityLink>
      {namespace && <span className="muted small host"> in {namespace}</span>}
      <Host of={entity} />
    </>
  );
}
