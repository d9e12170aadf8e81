/** Saves and removes terms and domains. */

import { answer, failure } from "../../api/useTask";
import { graphql } from "../../generated";
import type { OwnerInput, SaveGlossaryTermInput } from "../../generated/graphql";
import { filled } from "../../ui/ListField";
import type { Nesting } from "../paths";
import { differing } from "./fields";

export interface Fields {
  name: string;
  description: string;
  parent: string;
  stewards: OwnerInput[];
  synonyms: string[];
  relatedTerms: string[];
}

export const BLANK: Fields = {
  name: "",
  description: "",
  parent: "",
  stewards: [],
  synonyms: [],
  relatedTerms: [],
};

const TAKEN = graphql(`
  query DefinitionNamed($name: String!) {
    term: glossaryTerm(name: $name) {
      name
    }
    domain(name: $name) {
      name
    }
    property: propertyDefinition(name: $name) {
      name
    }
  }
`);
const SAVE_TERM = graphql(`
  mutation SaveTerm($input: SaveGlossaryTermInput!) {
    saved: saveGlossaryTerm(input: $input) {
      definition: term {
        id
      }
    }
  }
`);
const SAVE_DOMAIN = graphql(`
  mutation SaveDomain($input: SaveDomainInput!) {
    saved: saveDomain(input: $input) {
      definition: domain {
        id
      }
    }
  }
`);
export const REMOVE = {
  term: graphql(`
    mutation RemoveTerm($name: String!) {
      removed: removeGlossaryTerm(input: { name: $name }) {
        term {
          id
        }
      }
    }
  `),
  domain: graphql(`
    mutation RemoveDomain($name: String!) {
      removed: removeDomain(input: { name: $name }) {
        domain {
          id
        }
      }
    }
  `),
};

/** Saving under a name that is in use would change that definition, and make no new one. */
export async function requireUnused(kind: Nesting | "property", name: string): Promise<void> {
  const namesake = (await answer(TAKEN, { name }))[kind];
  if (namesake) throw failure("CONFLICT", `There is a ${kind} called “${namesake.name}” already.`);
}

/** Sends the fields that differ from `saved`, each with the value expected. Resolves to its id. */
export async function saveDefinition(kind: Nesting, saved: Fields, wanted: Fields) {
  const { name, description, parent, stewards, synonyms, relatedTerms } = differing(saved, wanted);
  const input: SaveGlossaryTermInput = {
    name: saved.name || wanted.name,
    ...(saved.name && name !== undefined && { renameTo: name }),
    ...(description !== undefined && {
      description: description.trim() ? description : null,
      expectedDescription: saved.description || null,
    }),
    ...(parent !== undefined && {
      parent: parent.trim() || null,
      expectedParent: saved.parent || null,
    }),
    ...(stewards && {
      stewards: stewards.filter((each) => each.name.trim()),
      expectedStewards: saved.stewards,
    }),
    ...(synonyms && { synonyms: filled(synonyms), expectedSynonyms: saved.synonyms }),
    ...(relatedTerms && {
      relatedTerms: filled(relatedTerms),
      expectedRelatedTerms: saved.relatedTerms,
    }),
  };
  const reply = await (kind === "term"
    ? answer(SAVE_TERM, { input })
    : answer(SAVE_DOMAIN, { input }));
  return reply.saved?.definition.id;
}
