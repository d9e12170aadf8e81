import { useGraph } from "../api/useGraph";
import { graphql } from "../generated";
import type { RefusalsQuery } from "../generated/graphql";
import { useEntity } from "./useEntity";

// For a read that is offered, `can` would go on to ask the engine. The read itself will tell.
const REFUSALS = graphql(`
  query Refusals(
    $urn: String!
    $previews: Boolean!
    $hasHistory: Boolean!
    $editsQuality: Boolean!
  ) {
    entity(ref: { urn: $urn }) {
      PREVIEW: can(capability: PREVIEW) @skip(if: $previews) {
        reason
      }
      HISTORY: can(capability: HISTORY) @skip(if: $hasHistory) {
        reason
      }
      LINEAGE: can(capability: LINEAGE) {
        reason
      }
      READ_QUALITY: can(capability: READ_QUALITY) {
        reason
      }
      EDIT_QUALITY: can(capability: EDIT_QUALITY) @skip(if: $editsQuality) {
        reason
      }
      EDIT_DESCRIPTION: can(capability: EDIT_DESCRIPTION) {
        reason
      }
      EDIT_TAGS: can(capability: EDIT_TAGS) {
        reason
      }
      EDIT_OWNERS: can(capability: EDIT_OWNERS) {
        reason
      }
      EDIT_METADATA: can(capability: EDIT_METADATA) {
        reason
      }
      CERTIFY: can(capability: CERTIFY) {
        reason
      }
      CLASSIFY: can(capability: CLASSIFY) {
        reason
      }
      MANAGE_ACCESS: can(capability: MANAGE_ACCESS) {
        reason
      }
    }
  }
`);

export type Control = keyof NonNullable<RefusalsQuery["entity"]>;

/** Answers why a control is disabled, or nothing if `capabilities` offers it. */
export function useRefusals(urn: string): (control: Control) => string | undefined {
  const offered = useEntity(urn).data?.entity?.capabilities;
  const has = (control: Control) => offered?.includes(control) ?? false;
  const variables = {
    urn,
    previews: has("PREVIEW"),
    hasHistory: has("HISTORY"),
    editsQuality: has("EDIT_QUALITY"),
  };
  const { data, errors } = useGraph(REFUSALS, variables, { enabled: !!offered, isShared: true });
  return (control) => {
    if (has(control)) return undefined;
    const reason = data?.entity?.[control]?.reason ?? errors[0]?.message;
    return reason?.replace(control, "This") ?? "This is not offered to you here.";
  };
}
