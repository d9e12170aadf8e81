import { Plus, Trash2 } from "lucide-react";
import { useId, useState } from "react";

import type { ApiError } from "../api/client";
import { useAction } from "../api/useAction";
import { graphql } from "../generated";
import type { Severity } from "../generated/graphql";
import { useColumns } from "../table/Columns";
import { Button } from "../ui/Button";

import { Form, Labelled } from "../ui/Form";
import { ActionError } from "../ui/Notice";
import { StaleEdit } from "../ui/StaleEdit";
import type { Edit } from "../ui/useEdit";
import { checkOf, CHECKS, type Kind, takesTolerance, toleranceOf } from "./checks";
import { combined, type ConfigDraft, differences, newRule, type RuleDraft } from "./drafts";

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

interface Props {
  urn: string;
  edit: Edit<ConfigDraft>;
  /** That of `edit.saved`. */
  version: number;
}

export function RuleEditor({ urn, edit, version }: Props) {
  const columnList = useId();
  const columns = useColumns(urn).nodes.flatMap((column) => [column, ...column.members]);
  const save = useAction(SAVE);
  const { enabled, schedule, rules: drafts } = edit.value;
  const change = (part: Partial<ConfigDraft>) => edit.change({ ...edit.value, ...part });
  const [sent, setSent] = useState<RuleDraft[]>([]);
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
      expectedVersion: version,
    };
    if (await save.run({ input })) edit.close();
  }
  const stale = edit.isStale && (
    <StaleEdit
      urn={urn}
      action="QUALITY_CONFIG_CHANGED"
      onKeep={() => edit.rebase(combined(edit.base, edit.value, edit.saved))}
      onDiscard={edit.close}
    >
      {differences(edit.base, edit.saved).map((line) => (
        <p key={line}>{line}</p>
      ))}
      <p>Keeping your changes keeps theirs too, except where you both changed one rule.</p>
    </StaleEdit>
  );

  return (
    <Form
      submit="Save rules"
      action={{ ...save, error: refused ? undefined : save.error }}
      onSubmit={submit}
      stale={stale}
      onCancel={edit.close}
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
            // A schedule that is typed where there was none is meant to run.
            onChange={({ target }) =>
              change({ schedule: target.value, enabled: enabled || !schedule })
            }
          />
        </label>
        <label className="field">
          <input
            type="checkbox"
            disabled={!schedule}
            checked={enabled && schedule !== ""}
            onChange={(event) => change({ enabled: event.target.checked })}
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
            problem={draft === refused ? save.error : undefined}
            onChange={(changed) => change({ rules: drafts.with(index, { ...draft, ...changed }) })}
            onRemove={() => change({ rules: drafts.toSpliced(index, 1) })}
          />
        ))}
      </div>
      <div>
        <Button icon={Plus} onClick={() => change({ rules: [...drafts, newRule(edit.value)] })}>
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
  draft: RuleDraft;
  number: number;
  columnList: string;
  problem: ApiError | undefined;
  onChange: (changed: Partial<RuleDraft>) => void;
  onRemove: () => void;
}

function RuleFields({ draft, number, columnList, problem, onChange, onRemove }: FieldsProps) {
  return (
    <div className="rule fields" role="group" aria-label={`Rule ${number}`}>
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
        <div className="problem">
          <ActionError error={problem} />
        </div>
      )}
    </div>
  );
}
