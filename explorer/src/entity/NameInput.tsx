import { type ComponentProps, useId, useState } from "react";

import type { Operation } from "../api/client";
import { useGraph } from "../api/useGraph";
import { graphql } from "../generated";
import { useDebounced } from "../ui/useDebounced";

/** A query for the names in use that hold some text. */
type Names = Operation<{ names: { nodes: { name: string }[] } | null }, { text: string }>;

const NAMES = {
  tag: graphql(`
    query TagNames($text: String!) {
      names: tags(nameContains: $text, first: 20) {
        nodes {
          name
        }
      }
    }
  `),
  term: graphql(`
    query TermNames($text: String!) {
      names: glossaryTerms(nameContains: $text, first: 20) {
        nodes {
          name
        }
      }
    }
  `),
  domain: graphql(`
    query DomainNames($text: String!) {
      names: domains(nameContains: $text, first: 20) {
        nodes {
          name
        }
      }
    }
  `),
  owner: graphql(`
    query OwnerNames($text: String!) {
      names: owners(nameContains: $text, first: 20) {
        nodes {
          name
        }
      }
    }
  `),
} satisfies Record<string, Names>;

export type Noun = keyof typeof NAMES;

interface Props extends Omit<ComponentProps<"input">, "onChange"> {
  noun: Noun;
  value: string;
  onChange: (name: string) => void;
}

/** An input that offers the names in use, once it has had the focus. */
export function NameInput({ noun, value, onChange, ...rest }: Props) {
  const id = useId();
  const [enabled, setEnabled] = useState(false);
  const names: Names = NAMES[noun];
  const known = useGraph(names, { text: useDebounced(value) }, { enabled, keepPrevious: true });
  return (
    <>
      <input
        list={id}
        value={value}
        onFocus={() => setEnabled(true)}
        onChange={(event) => onChange(event.target.value)}
        {...rest}
      />
      <datalist id={id}>
        {[...new Set(known.data?.names?.nodes.map(({ name }) => name))].map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
    </>
  );
}
