import { Plus, Trash2 } from "lucide-react";
import { useId, useState } from "react";

import { useAction } from "../api/useAction";
import { graphql } from "../generated";
import type { ConfigFragment, RuleFragment, Severity } from "../generated/graphql";
import { useColumns } from "../table/Columns";
import { Button } from "../ui/Button";
import { Form, Labelled } from "../ui/Form";
import {
  checkOf,
  CHECKS,
  type Kind,
  kindOf,
  takesTolerance,
  type Texts,
  textsOf,
  toleranceOf,
  toleranceText,
} from "./checks";

graphql(`
  fragment Config on QualityConfig {
    enabled
    schedule
    version
    rules {
      ...Rule
    }
  }
`);

const SAVE = graphql(`
  mutation SaveRules($input: SaveQualityConfigInput!) {
    saveQualityConfig(input: $input) {
      __typename
    }
  }
`);

interface Draft {
  key: number;
  name: string;
  severity: Severity;
  kind: Kind;
  texts: Texts;
  tolerance: string;
  saved?: RuleFragment;
}

export function RuleEditor({
  urn,
  config,
  onClose,
}: {
  urn: string;
  config: ConfigFragment | null;
  onClose: () => void;
}) {
  const columnList = useId();
  const columns = useColumns(urn).nodes.flatMap((column) => [column, ...column.members]);
  const save = useAction(SAVE);
  // The version that was edited, whatever has been loaded since.
  const [expectedVersion] = useState(config?.version ?? 0);
  const [enabled, setEnabled] = useState(config?.enabled ?? true);
  const [schedule, setSchedule] = useState(config?.schedule ?? "");
  const [drafts, setDrafts] = useState(() =>
    (config?.rules ?? []).map((saved, key): Draft => ({
      ...saved,
      key,
      kind: kindOf(saved),
      texts: textsOf(saved),
      tolerance: toleranceText(saved),
      saved,
    })),
  );
  const [sent, setSent] = useState<Draft[]>([]);
  // The error of one rule is shown at that rule.
  const refusedAt = save.error?.inputPath?.find((step) => typeof step === "number");
  const refused = drafts.find(({ key }) => key === sent[refusedAt ?? -1]?.key);

  async function submit() {
    setSent(drafts);
    const rules = drafts.map(({ name, severity, kind, texts, tolerance, saved }) => ({
      name,
      severity,
      check: checkOf(kind, texts, saved),
      tolerance: toleranceOf(kind, tolerance),
    }));
    const input = {
      ref: { urn },
      enabled,
      schedule: schedule.trim() || null,
      rules,
      expectedVersion,
    };
    if (await save.run({ input })) onClose();
  }
  function add() {
    const key = Math.max(-1, ...drafts.map((draft) => draft.key)) + 1;
    setDrafts([
      ...drafts,
      { key, name: "", severity: "ERROR", kind: "notNull", texts: {}, tolerance: "" },
    ]);
  }

  return (
    <Form
      submit="Save rules"
      action={{ ...save, error: refused ? undefined : save.error }}
      onSubmit={submit}
      onCancel={onClose}
    >
      <div className="toolbar">
        <h2>Edit rules</h2>
        <label className="field push">
          Schedule (cron, UTC)
          <input
            className="mono"
            placeholder="e.g. 0 6 * * *"
            size={16}
            value={schedule}
            onChange={(event) => setSchedule(event.target.value)}
          />
        </label>
        <label className="field">
          <input
            type="checkbox"
            checked={enabled}
            onChange={(event) => setEnabled(event.target.checked)}
          />
          Run on this schedule
        </label>
      </div>
      <div>
        {drafts.map((draft, index) => (
          <RuleFields
            key={draft.key}
            draft={draft}
            number={index + 1}
            columnList={columnList}
            problem={draft === refused ? save.error?.message : undefined}
            onChange={(changed) => setDrafts(drafts.with(index, { ...draft, ...changed }))}
            onRemove={() => setDrafts(drafts.toSpliced(index, 1))}
          />
        ))}
      </div>
      <div>
        <Button icon={Plus} onClick={add}>
          Add a rule
        </Button>
      </div>
      <datalist id={columnList}>
        {columns.map(({ path }) => (
          <option key={path} value={path} />
        ))}
      </datalist>
    </Form>
  );
}

interface FieldsProps {
  draft: Draft;
  number: number;
  columnList: string;
  problem: string | undefined;
  onChange: (changed: Partial<Draft>) => void;
  onRemove: () => void;
}

function RuleFields({ draft, number, columnList, problem, onChange, onRemove }: FieldsProps) {
  return (
    <div className="rule" role="group" aria-label={`Rule ${number}`}>
      <Labelled label="Name">
        <input
          required
          autoFocus={!draft.saved}
          value={draft.name}
          onChange={(event) => onChange({ name: event.target.value })}
        />
      </Labelled>
      <Labelled label="Check">
        <select
          value={draft.kind}
          onChange={(event) => onChange({ kind: event.target.value as Kind })}
        >
          {Object.entries(CHECKS).map(([kind, { label }]) => (
            <option key={kind} value={kind}>
              {label}
            </option>
          ))}
        </select>
      </Labelled>
      <div className="row">
        {CHECKS[draft.kind].fields.map(({ name, label, type, isOptional }) => {
          const value = draft.texts[name] ?? "";
          const shared = {
            value,
            required: !isOptional,
            onChange: (event: { target: { value: string } }) =>
              onChange({ texts: { ...draft.texts, [name]: event.target.value } }),
          };
          return (
            <Labelled key={name} label={label}>
              {type === "lines" ? (
                <textarea rows={Math.min(value.split("\n").length, 6)} {...shared} />
              ) : (
                <input
                  type={type === "number" ? "number" : "text"}
                  list={type === "column" ? columnList : undefined}
                  {...shared}
                />
              )}
            </Labelled>
          );
        })}
        {takesTolerance(draft.kind) && (
          <Labelled label="Tolerance">
            <input
              placeholder="e.g. 10 or 0.5%"
              pattern="\d+|\d*\.?\d+(e-\d+)?%"
              title="A number of rows, or a percentage"
              size={12}
              value={draft.tolerance}
              onChange={(event) => onChange({ tolerance: event.target.value.trim() })}
            />
          </Labelled>
        )}
      </div>
      <Labelled label="Severity">
        <select
          value={draft.severity}
          onChange={(event) => onChange({ severity: event.target.value as Severity })}
        >
          <option value="ERROR">Error</option>
          <option value="WARNING">Warning</option>
        </select>
      </Labelled>
      <Button variant="quiet" icon={Trash2} label={`Remove rule ${number}`} onClick={onRemove} />
      {problem && (
        <p className="problem" role="alert">
          {problem}
        </p>
      )}
    </div>
  );
}
