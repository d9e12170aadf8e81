import { graphql } from "../generated";

graphql(`
  fragment Hosted on Entity {
    ... on ExternalDataset {
      host
    }
  }
`);

/** The server of a dataset that no engine serves, if its query has `...Hosted`. */
export function hostOf(entity: object | null | undefined): string | undefined {
  return entity && "host" in entity && typeof entity.host === "string" ? entity.host : undefined;
}

/** Follows a name, since two servers may each have a table of that name. */
export function Host({ of }: { of: object }) {
  const host = hostOf(of);
  return host && <span className="muted small host"> on {host}</span>;
}
