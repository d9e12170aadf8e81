/** Each kind of check: how it reads, and how it goes to a form and back. */

import { graphql } from "../generated";
import type { QualityCheckInput, RuleFragment, ToleranceInput } from "../generated/graphql";
import { counted } from "../ui/format";

graphql(`
  fragment Rule on QualityRule {
    __typename
    name
    severity
    tolerance {
      rows
      percent
    }
    ... on NotNullRule {
      column
    }
    ... on UniqueRule {
      columns
    }
    ... on RangeRule {
      column
      min
      max
    }
    ... on PatternRule {
      column
      regex
    }
    ... on AcceptedValuesRule {
      column
      values
    }
    ... on FreshnessRule {
      column
      maxAgeSeconds
    }
    ... on RowCountRule {
      minRows
      maxRows
    }
    ... on ReferencesRule {
      column
      to {
        urn
        qualifiedName
      }
      toColumn
    }
  }
`);

export type Kind = keyof QualityCheckInput;
export type Texts = Record<string, string>;

export interface Field {
  name: string;
  label: string;
  type: "column" | "text" | "number" | "lines" | "table";
  isOptional?: boolean;
}

const COLUMN: Field = { name: "column", label: "Column", type: "column" };
const bound = (name: string, label: string, type: Field["type"]) => ({
  name,
  label,
  type,
  isOptional: true,
});

export const CHECKS: Record<Kind, { label: string; fields: Field[] }> = {
  notNull: { label: "Not null", fields: [COLUMN] },
  unique: {
    label: "Unique",
    fields: [{ name: "columns", label: "Columns, one a line", type: "lines" }],
  },
  range: {
    label: "Range",
    fields: [COLUMN, bound("min", "At least", "text"), bound("max", "At most", "text")],
  },
  pattern: {
    label: "Pattern",
    fields: [COLUMN, { name: "regex", label: "Regular expression", type: "text" }],
  },
  acceptedValues: {
    label: "Accepted values",
    fields: [COLUMN, { name: "values", label: "Values, one a line", type: "lines" }],
  },
  freshness: {
    label: "Freshness",
    fields: [COLUMN, { name: "maxAgeSeconds", label: "Age in seconds", type: "number" }],
  },
  rowCount: {
    label: "Row count",
    fields: [bound("minRows", "At least", "number"), bound("maxRows", "At most", "number")],
  },
  references: {
    label: "References",
    fields: [
      COLUMN,
      { name: "to", label: "Other table", type: "table" },
      { name: "toColumn", label: "Its column", type: "text" },
    ],
  },
};

/** `NotNullRule` is saved as `notNull`. */
export function kindOf({ __typename: type }: RuleFragment): Kind {
  return (type.charAt(0).toLowerCase() + type.slice(1, -"Rule".length)) as Kind;
}

export function textsOf(rule: RuleFragment): Texts {
  const texts = CHECKS[kindOf(rule)].fields.map(({ name }) => {
    if (name === "to" && "to" in rule) return [name, rule.to?.qualifiedName ?? ""];
    const value = valueOf(rule, name);
    return [name, Array.isArray(value) ? value.join("\n") : String(value ?? "")];
  });
  return Object.fromEntries(texts) as Texts;
}

/** A field that was not edited goes back as it came: a value may be empty, or hold a line break. */
export function checkOf(kind: Kind, texts: Texts, saved?: RuleFragment): QualityCheckInput {
  const before = saved && kindOf(saved) === kind ? saved : undefined;
  const values = CHECKS[kind].fields.map(({ name, type }) => {
    const text = texts[name] ?? "";
    if (before && textsOf(before)[name] === text) {
      if (type !== "table") return [name, valueOf(before, name)];
      if ("to" in before && before.to) return [name, { urn: before.to.urn }];
    }
    if (type === "lines") return [name, text.split("\n").filter(Boolean)];
    if (type === "table") return [name, { name: text }];
    return [name, text === "" ? null : type === "number" ? Number(text) : text];
  });
  return { [kind]: Object.fromEntries(values) } as QualityCheckInput;
}

/** Only a check that counts failing rows takes a tolerance. */
export const takesTolerance = (kind: Kind) => kind !== "freshness" && kind !== "rowCount";

/** A number of rows, or a percentage such as `0.5%`. */
export function toleranceText({ tolerance }: RuleFragment): string {
  if (!tolerance) return "";
  return tolerance.percent === null ? String(tolerance.rows) : `${tolerance.percent}%`;
}

export function toleranceOf(kind: Kind, text: string): ToleranceInput | null {
  if (!text || !takesTolerance(kind)) return null;
  return text.endsWith("%") ? { percent: Number(text.slice(0, -1)) } : { rows: Number(text) };
}

function valueOf(rule: RuleFragment, field: string): unknown {
  return (rule as Record<string, unknown>)[field];
}

export function describe(rule: RuleFragment): string {
  const text = toleranceText(rule);
  if (!text) return describeCheck(rule);
  const allowed = text.endsWith("%") ? `${text} of rows` : counted(Number(text), "row");
  return `${describeCheck(rule)}, except in up to ${allowed}`;
}

function describeCheck(rule: RuleFragment): string {
  switch (rule.__typename) {
    case "NotNullRule":
      return `${rule.column} is never null`;
    case "UniqueRule":
      return `No two rows have the same ${rule.columns.join(" and ")}`;
    case "RangeRule":
      return `${rule.column} is ${between(rule.min, rule.max)}`;
    case "PatternRule":
      return `${rule.column} matches ${rule.regex}`;
    case "AcceptedValuesRule":
      return `${rule.column} is one of ${rule.values.join(", ")}`;
    case "FreshnessRule":
      return `The latest ${rule.column} is at most ${duration(rule.maxAgeSeconds)} old`;
    case "RowCountRule":
      return `The number of rows is ${between(rule.minRows, rule.maxRows)}`;
    case "ReferencesRule":
      return `${rule.column} is in ${rule.toColumn} of ${rule.to?.qualifiedName ?? "a table that is gone"}`;
  }
}

function between(min: string | number | null, max: string | number | null): string {
  if (min !== null && max !== null) return `from ${min} to ${max}`;
  return min === null ? `at most ${max}` : `at least ${min}`;
}

export function duration(seconds: number): string {
  const units = [
    ["day", 86400],
    ["hour", 3600],
    ["minute", 60],
  ] as const;
  const [unit, length] = units.find(([, each]) => seconds % each === 0) ?? ["second", 1];
  return counted(seconds / length, unit);
}
