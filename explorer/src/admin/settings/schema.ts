/** Reads a connector's JSON Schema into the fields of a form. */

interface Schema {
  $defs?: Record<string, Schema>;
  $ref?: string;
  anyOf?: Schema[];
  type?: string;
  description?: string;
  default?: unknown;
  enum?: unknown[];
  writeOnly?: boolean;
  items?: Schema;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  required?: string[];
}

export interface Field {
  key: string;
  /** The keys that lead to it, joined by dots. */
  path: string;
  label: string;
  /** `json` is for a shape that has no control of its own. */
  control: "text" | "number" | "switch" | "choice" | "lines" | "pairs" | "group" | "json";
  hint: string | undefined;
  fallback: unknown;
  choices: string[];
  isRequired: boolean;
  isSecret: boolean;
  /** Those of a group. */
  fields: Field[];
}

const ACRONYMS = /\b(arn|ca|http|id|sts|tls|url)\b/g;
const RARE = /^(namespaces|ca_file|allow_plain_http|(sync|storage|max|sts)_.*)$/;

export function fieldsOf(settingsSchema: unknown): Field[] {
  const root = settingsSchema as Schema;
  return fieldsIn(root, root, "", []);
}

/** Whether most people leave it alone, so that it can be folded away. */
export function isRare({ key, control, isRequired }: Field): boolean {
  return !isRequired && (RARE.test(key) || ["group", "json", "pairs"].includes(control));
}

export function leavesOf(field: Field): Field[] {
  return field.control === "group" ? field.fields.flatMap(leavesOf) : [field];
}

/** `ranger.ca_file` as `Ranger CA file`. */
export function labelOf(path: string): string {
  const words = path.replace(/[_.]/g, " ").replace(ACRONYMS, (word) => word.toUpperCase());
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** `outer` are the groups around it, so that a schema which contains itself comes to an end. */
function fieldsIn(group: Schema, root: Schema, prefix: string, outer: unknown[]): Field[] {
  return Object.entries(group.properties ?? {}).map(([key, given]) => {
    const schema = resolved(given, root);
    const within = [...outer, group.properties];
    const control = within.includes(schema.properties) ? "json" : controlOf(schema, root);
    return {
      key,
      path: prefix + key,
      label: labelOf(key),
      control,
      hint: schema.description,
      fallback: schema.default ?? undefined,
      choices: schema.enum?.map(String) ?? [],
      isRequired: group.required?.includes(key) ?? false,
      isSecret: control !== "group" && holdsSecret(schema, root, new Set()),
      fields: control === "group" ? fieldsIn(schema, root, `${prefix}${key}.`, within) : [],
    };
  });
}

/** Follows a reference, and drops the `null` of an optional value. */
function resolved({ $ref, anyOf, ...own }: Schema, root: Schema): Schema {
  const options = anyOf?.filter((each) => each.type !== "null") ?? [];
  if (options.length > 1) return { ...own, anyOf: options };
  const inner = $ref ? root.$defs?.[$ref.replace("#/$defs/", "")] : options[0];
  return inner ? { ...resolved(inner, root), ...own } : own;
}

function controlOf(schema: Schema, root: Schema): Field["control"] {
  const isText = (inner: Schema | boolean | undefined) =>
    typeof inner === "object" && resolved(inner, root).type === "string";
  if (schema.properties) return "group";
  if (schema.type === "string") return schema.enum ? "choice" : "text";
  if (schema.type === "integer" || schema.type === "number") return "number";
  if (schema.type === "boolean") return "switch";
  if (isText(schema.items)) return "lines";
  return isText(schema.additionalProperties) ? "pairs" : "json";
}

function holdsSecret(part: unknown, root: Schema, seen: Set<unknown>): boolean {
  if (typeof part !== "object" || !part || seen.has(part)) return false;
  seen.add(part);
  const { writeOnly, $ref } = part as Schema;
  const inner: unknown[] = Object.values($ref ? resolved(part, root) : part);
  return writeOnly === true || inner.some((each) => holdsSecret(each, root, seen));
}
