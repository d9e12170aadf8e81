import { Pencil } from "lucide-react";
import { Fragment } from "react";

import { useAction } from "../api/useAction";
import { useRefusals } from "../entity/useRefusals";
import { graphql } from "../generated";
import type { MonitoringFragment } from "../generated/graphql";
import { Button } from "../ui/Button";
import { Form, Labelled } from "../ui/Form";
import { StaleEdit } from "../ui/StaleEdit";
import { announce } from "../ui/Toast";
import { type Edit, useEdit } from "../ui/useEdit";
import { SETTING_KEYS, settingChanges, type Settings, wordsOf } from "./monitoring";

const SET = graphql(`
  mutation SetMonitor($input: SetMonitorInput!) {
    setMonitor(input: $input) {
      __typename
    }
  }
`);

const LONGEST_MINUTES = 2 * 366 * 24 * 60;

export function MonitorSettings({ urn, settings }: { urn: string; settings: MonitoringFragment }) {
  const { isOn, ...saved } = settings;
  const edit = useEdit<Settings>(`monitor ${urn}`, saved);
  const isMuted = !!saved.mutedUntil && Date.parse(saved.mutedUntil) > Date.now();
  const words = wordsOf({ ...saved, mutedUntil: isMuted ? saved.mutedUntil : null });
  if (saved.enabled === null)
    words.Monitors = isOn ? "On, since it is certified" : "Off until it is certified";
  return (
    <section className="stack tight" aria-label="Monitor settings">
      <div className="section-heading">
        <h2>Monitor settings</h2>
        <Button
          variant="quiet"
          icon={Pencil}
          label="Edit the monitor settings"
          disabledReason={useRefusals(urn)("EDIT_METADATA")}
          onClick={edit.open}
        />
        {isMuted && <span className="badge warning">Muted</span>}
      </div>
      {edit.isOpen ? (
        <Editor urn={urn} edit={edit} />
      ) : (
        <dl className="facts">
          {Object.entries(words).map(([name, text]) => (
            <Fragment key={name}>
              <dt>{name}</dt>
              <dd>{text}</dd>
            </Fragment>
          ))}
        </dl>
      )}
    </section>
  );
}

/** Theirs, but for each setting that I changed. */
function combined({ base, value, saved }: Edit<Settings>): Settings {
  const mine = SETTING_KEYS.filter((key) => value[key] !== base[key]);
  return { ...saved, ...Object.fromEntries(mine.map((key) => [key, value[key]])) };
}

function Editor({ urn, edit }: { urn: string; edit: Edit<Settings> }) {
  const save = useAction(SET);
  const { value } = edit;
  const change = (changed: Partial<Settings>) => edit.change({ ...value, ...changed });
  async function submit() {
    if (!(await save.run({ input: { ref: { urn }, ...value, expectedSettings: edit.saved } })))
      return;
    edit.close();
    announce("The monitor settings are saved.");
  }
  const stale = edit.isStale && (
    <StaleEdit
      urn={urn}
      action="MONITOR_CHANGED"
      onKeep={() => edit.rebase(combined(edit))}
      onDiscard={edit.close}
    >
      {settingChanges(edit.base, edit.saved).map((line) => (
        <p key={line}>{line}</p>
      ))}
    </StaleEdit>
  );
  return (
    <Form
      submit="Save settings"
      action={save}
      stale={stale}
      onSubmit={submit}
      onCancel={edit.close}
    >
      <div className="fields monitor-fields">
        <Labelled label="Monitors">
          <select
            autoFocus
            value={String(value.enabled)}
            onChange={({ target }) =>
              change({ enabled: JSON.parse(target.value) as boolean | null })
            }
          >
            <option value="null">On while it is certified</option>
            <option value="true">On</option>
            <option value="false">Off</option>
          </select>
        </Labelled>
        <Labelled label="Muted until (UTC)">
          <input
            type="datetime-local"
            max="9999-12-31T23:59"
            value={value.mutedUntil ? new Date(value.mutedUntil).toISOString().slice(0, 16) : ""}
            onChange={({ target }) =>
              change({ mutedUntil: target.value ? `${target.value}:00Z` : null })
            }
          />
        </Labelled>
        <Labelled label="Late after, in minutes">
          <input
            type="number"
            min={1}
            max={LONGEST_MINUTES}
            placeholder="Learned"
            required={!!value.schedule}
            value={value.maxAgeMinutes ?? ""}
            onChange={({ target }) =>
              change({ maxAgeMinutes: target.value ? Number(target.value) : null })
            }
          />
        </Labelled>
        <Labelled label="Only at these times (cron)">
          <input
            placeholder="At any time"
            value={value.schedule ?? ""}
            onChange={({ target }) => change({ schedule: target.value || null })}
          />
        </Labelled>
        <Labelled label="Their time zone">
          <input
            list="monitor-time-zones"
            placeholder="UTC"
            value={value.timeZone ?? ""}
            onChange={({ target }) => change({ timeZone: target.value || null })}
          />
        </Labelled>
        <datalist id="monitor-time-zones">
          {Intl.supportedValuesOf("timeZone").map((zone) => (
            <option key={zone} value={zone} />
          ))}
        </datalist>
      </div>
      <label className="row">
        <input
          type="checkbox"
          checked={value.alwaysReadCommits}
          onChange={({ target }) => change({ alwaysReadCommits: target.checked })}
        />
        Always read its commits, since only some of its writers report their runs
      </label>
    </Form>
  );
}
