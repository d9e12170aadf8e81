import { type ChangeEvent, type ReactNode, useId, useState } from "react";

import type { ApiError } from "../../api/client";
import { Button } from "../../ui/Button";
import { Labelled } from "../../ui/Form";
import { type Field, isRare, leavesOf } from "./schema";
import { removalOf, textOf } from "./texts";
import type { Entries } from "./useEntries";

interface Props {
  fields: Field[];
  entries: Entries;
  /** The keys whose secrets are saved already. */
  secretKeys: string[];
  /** The field that it names is marked. */
  error: ApiError | undefined;
}

/** The controls for a connector's settings. */
export function SettingsFields({ fields, ...shared }: Props) {
  const rare = fields.filter(isRare);
  return (
    <>
      <Controls fields={fields.filter((field) => !isRare(field))} {...shared} />
      <Folded title="More settings" fields={rare} {...shared} />
    </>
  );
}

function Controls({ fields, ...shared }: Props) {
  return (
    <div className="fields wide">
      {fields.map((field) =>
        field.control === "group" ? (
          <Folded key={field.key} title={field.label} fields={field.fields} {...shared}>
            <Hint text={field.hint} />
            {shared.secretKeys.includes(field.path) && (
              <>
                <p>It is saved, and is never shown. Fill in all of it to replace it.</p>
                <Removal field={field} entries={shared.entries} />
              </>
            )}
          </Folded>
        ) : (
          <Control key={field.key} field={field} {...shared} />
        ),
      )}
    </div>
  );
}

/** It opens by itself for a field that has a value, or that was refused. */
function Folded({ title, children, ...props }: Props & { title: string; children?: ReactNode }) {
  const { fields, entries, secretKeys, error } = props;
  const paths = [...fields, ...fields.flatMap(leavesOf)].map(({ path }) => path);
  const isWanted = paths.some(
    (path) =>
      entries.texts[path] ||
      entries.isLost(path) ||
      secretKeys.includes(path) ||
      isRefused(path, error),
  );
  const [isOpen, setIsOpen] = useState(false);
  if (isWanted && !isOpen) setIsOpen(true);
  return (
    <details className="folded" open={isOpen}>
      <summary>{title}</summary>
      <div className="stack tight">
        {children}
        <Controls {...props} />
      </div>
    </details>
  );
}

function isRefused(path: string, error: ApiError | undefined): boolean {
  return `${error?.inputPath?.join(".")}.`.startsWith(`input.settings.${path}.`);
}

const LAYOUTS: Partial<Record<Field["control"], string>> = {
  lines: "One on each line.",
  pairs: "One key=value on each line.",
  json: "As JSON.",
};

function Control({ field, entries, secretKeys, error }: Omit<Props, "fields"> & { field: Field }) {
  const hintId = useId();
  const { path, label, control, isSecret } = field;
  const text = entries.texts[path] ?? "";
  const fallback = textOf(field, field.fallback);
  const isSaved = secretKeys.includes(path);
  const isLost = entries.isLost(path);
  const set = (next: string) => entries.set(path, next, isSecret);
  const common = {
    "aria-describedby": hintId,
    "aria-invalid": isRefused(path, error) || undefined,
    // A group that is left empty needs none of its fields.
    required: isLost || (field.isRequired && path === field.key && !isSaved),
    value: text,
    onChange: (event: ChangeEvent<{ value: string }>) => set(event.target.value),
  };
  const typed = {
    ...common,
    placeholder: isSaved ? "Saved. Type to replace it" : fallback,
    spellCheck: false,
    autoCapitalize: "off",
  };
  return (
    <div className="setting">
      {control === "switch" ? (
        <label className="field">
          <input
            type="checkbox"
            aria-describedby={hintId}
            checked={(text || fallback) === "true"}
            onChange={({ target }) =>
              set(`${target.checked}` === fallback ? "" : `${target.checked}`)
            }
          />
          {label}
        </label>
      ) : (
        <div className={field.isRequired ? "required" : undefined}>
          <Labelled label={label}>
            {control === "choice" ? (
              <select {...common} value={text || fallback}>
                {!fallback && <option />}
                {field.choices.map((choice) => (
                  <option key={choice}>{choice}</option>
                ))}
              </select>
            ) : LAYOUTS[control] ? (
              <textarea {...typed} rows={2} />
            ) : (
              <input
                {...typed}
                type={isSecret ? "password" : "text"}
                inputMode={control === "number" ? "decimal" : undefined}
                autoComplete={isSecret ? "new-password" : "off"}
              />
            )}
          </Labelled>
        </div>
      )}
      <div id={hintId}>
        <Hint text={[field.hint, LAYOUTS[control]].filter(Boolean).join(" ")} />
        {isLost && (
          <p className="small lost">
            A draft keeps no secrets. Type it again, or{" "}
            <Button variant="link" onClick={() => set("")}>
              leave it empty
            </Button>
            .
          </p>
        )}
      </div>
      {isSaved && !field.isRequired && <Removal field={field} entries={entries} />}
    </div>
  );
}

function Removal({ field, entries }: { field: Field; entries: Entries }) {
  return (
    <label className="field small">
      <input
        type="checkbox"
        checked={Boolean(entries.texts[removalOf(field)])}
        onChange={({ target }) => entries.set(removalOf(field), target.checked ? "yes" : "")}
      />
      Remove the saved {field.key.replaceAll("_", " ")}
    </label>
  );
}

/** A schema's descriptions have code between backticks. */
export function Hint({ text = "" }: { text?: string }) {
  const parts = text.split("`").map((part, at) => (at % 2 ? <code key={at}>{part}</code> : part));
  return text && <p className="muted small hint">{parts}</p>;
}
