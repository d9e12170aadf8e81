import { useEffect } from "react";

import { usePages } from "../api/usePages";
import { graphql } from "../generated";
import type { PropertyShapeFragment } from "../generated/graphql";
import { Labelled } from "../ui/Form";
import { ListField } from "../ui/ListField";

graphql(`
  fragment PropertyShape on PropertyDefinition {
    urn
    name
    description
    type
    multiple
    allowedValues
  }
`);

const DEFINITIONS = graphql(`
  query PropertyDefinitions($after: String) {
    propertyDefinitions(first: 500, after: $after) {
      nodes {
        ...PropertyShape
      }
      pageInfo {
        hasNextPage
        endCursor
      }
    }
  }
`);

/** All of them, since they fill a menu. */
export function usePropertyDefinitions(enabled = true) {
  const pages = usePages(DEFINITIONS, {}, (data) => data.propertyDefinitions, {
    enabled,
    isShared: true,
  });
  const loadRest = pages.loading || pages.moreError ? undefined : pages.loadMore;
  useEffect(() => loadRest?.(), [loadRest]);
  return pages;
}

interface Props {
  definition: PropertyShapeFragment;
  values: string[];
  onChange: (values: string[]) => void;
}

/** The controls for one property's values, as its definition asks. A blank value is none. */
export function PropertyField({ definition, values, onChange }: Props) {
  // A definition may have been narrowed after several values were stored.
  if (definition.multiple || values.length > 1) {
    const items = values.length ? values : [""];
    return (
      <ListField label={definition.name} noun="value" items={items} blank="" onChange={onChange}>
        {(value, change, label) => <Value {...{ definition, value, change, label }} />}
      </ListField>
    );
  }
  return (
    <Labelled label={definition.name}>
      <Value definition={definition} value={values[0] ?? ""} change={(it) => onChange([it])} />
    </Labelled>
  );
}

interface ValueProps {
  definition: PropertyShapeFragment;
  value: string;
  change: (value: string) => void;
  label?: string;
}

function Value({ definition: { type, allowedValues }, value, change, label }: ValueProps) {
  const control = {
    value,
    "aria-label": label,
    onChange: (event: { target: { value: string } }) => change(event.target.value),
  };
  const choices = type === "BOOLEAN" && !allowedValues.length ? ["true", "false"] : allowedValues;
  if (choices.length) {
    return (
      <select {...control}>
        {[...new Set(["", ...choices, value])].map((choice) => (
          <option key={choice} value={choice}>
            {choice || "No value"}
          </option>
        ))}
      </select>
    );
  }
  if (type === "TEXT") return <textarea rows={1} {...control} />;
  const inputMode = type === "NUMBER" ? "decimal" : undefined;
  return <input type={type === "DATE" ? "date" : "text"} inputMode={inputMode} {...control} />;
}
