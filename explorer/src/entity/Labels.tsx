/** Tags, glossary terms and the domain. Each leads to what else has it. */

import { useState } from "react";
import { Link } from "react-router";

import { useAction } from "../api/useAction";

import { graphql } from "../generated";
import { searchPath } from "../search/facets";
import { definitionPath } from "../stewardship/paths";
import { announce, undoBy } from "../ui/Toast";
import { Chips, ChipSection } from "./ChipSection";
import type { Described } from "./useAbout";
import { useRefusals } from "./useRefusals";

const ADD_TAGS = graphql(`
  mutation AddTags($input: TagsInput!) {
    addTags(input: $input) {
      __typename
    }
  }
`);
const REMOVE_TAGS = graphql(`
  mutation RemoveTags($input: TagsInput!) {
    removeTags(input: $input) {
      __typename
    }
  }
`);

const SYNC_TONES = { APPLIED: "success", PENDING: "warning", FAILED: "danger" };

export function Tags({ entity: { urn, tags, tagSyncs } }: { entity: Described }) {
  const add = useAction(ADD_TAGS);
  const remove = useAction(REMOVE_TAGS);
  const refusal = useRefusals(urn)("EDIT_TAGS");
  const of = (name: string) => ({ input: { ref: { urn }, tags: [name] } });
  async function drop({ name }: { name: string }) {
    if (await remove.run(of(name)))
      announce(`Removed the tag ${name}.`, undoBy(ADD_TAGS, of(name)));
  }
  return (
    <ChipSection
      urn={urn}
      title="Tags"
      noun="tag"
      refusal={refusal}
      adding={add}
      onAdd={(name) => add.run(of(name))}
      error={remove.error}
    >
      <Chips items={tags} onRemove={refusal ? undefined : drop}>
        {({ name }) => <Link to={searchPath("TAG", name)}>{name}</Link>}
      </Chips>
      {tagSyncs?.map(({ tag, state, isRemoval, problem }) => (
        <p key={tag} className="small muted">
          {isRemoval ? `Removal of ${tag}` : tag} in the policy engine:{" "}
          <span className={`badge ${SYNC_TONES[state]}`}>{state.toLowerCase()}</span> {problem}
        </p>
      ))}
    </ChipSection>
  );
}

const ADD_TERMS = graphql(`
  mutation AddTerms($input: TermsInput!) {
    addTerms(input: $input) {
      __typename
    }
  }
`);
const REMOVE_TERMS = graphql(`
  mutation RemoveTerms($input: TermsInput!) {
    removeTerms(input: $input) {
      __typename
    }
  }
`);

export function Terms({ entity: { urn, glossaryTerms } }: { entity: Described }) {
  const add = useAction(ADD_TERMS);
  const remove = useAction(REMOVE_TERMS);
  const refusal = useRefusals(urn)("EDIT_METADATA");
  const of = (name: string) => ({ input: { ref: { urn }, terms: [name] } });
  async function drop({ name }: { name: string }) {
    if (await remove.run(of(name)))
      announce(`Removed the term ${name}.`, undoBy(ADD_TERMS, of(name)));
  }
  return (
    <ChipSection
      urn={urn}
      title="Glossary terms"
      noun="term"
      refusal={refusal}
      adding={add}
      onAdd={(name) => add.run(of(name))}
      error={remove.error}
    >
      <Chips items={glossaryTerms} onRemove={refusal ? undefined : drop}>
        {({ id, name, description }) => (
          <Link to={definitionPath("term", id)} title={description ?? undefined}>
            {name}
          </Link>
        )}
      </Chips>
    </ChipSection>
  );
}

const SET_DOMAIN = graphql(`
  mutation SetDomain($input: SetDomainInput!) {
    setDomain(input: $input) {
      entity {
        domain {
          name
        }
      }
    }
  }
`);

export function Domain({ entity: { urn, domain } }: { entity: Described }) {
  const set = useAction(SET_DOMAIN);
  const unset = useAction(SET_DOMAIN);
  const [isInherited, setIsInherited] = useState(false);
  const refusal = useRefusals(urn)("EDIT_METADATA");
  async function change(action: typeof set, name: string | null) {
    const done = await action.run({
      input: { ref: { urn }, domain: name, expectedDomain: domain?.name ?? null },
    });
    if (done && name === null && domain && !done.setDomain?.entity.domain) {
      const input = { ref: { urn }, domain: domain.name, expectedDomain: null };
      announce(`Removed the domain ${domain.name}.`, undoBy(SET_DOMAIN, { input }));
    }
    setIsInherited(name === null && !!done?.setDomain?.entity.domain);
    return done;
  }
  return (
    <ChipSection
      urn={urn}
      title="Domain"
      noun="domain"
      refusal={refusal}
      adding={set}
      onAdd={(name) => change(set, name)}
      error={unset.error}
    >
      <Chips
        items={domain ? [domain] : []}
        onRemove={refusal || isInherited ? undefined : () => change(unset, null)}
      >
        {({ id, name }) => <Link to={definitionPath("domain", id)}>{name}</Link>}
      </Chips>
      {isInherited && (
        <p className="small muted" role="status">
          It has the domain of what holds it.
        </p>
      )}
    </ChipSection>
  );
}
