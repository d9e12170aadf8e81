/** A dataset's monitor settings, in words. */

import { graphql } from "../generated";
import type { MonitoringFragment } from "../generated/graphql";
import { duration } from "../quality/checks";
import { utc } from "../ui/format";

graphql(`
  fragment Monitoring on MonitorSettings {
    isOn
    enabled
    mutedUntil
    maxAgeMinutes
    schedule
    timeZone
    alwaysReadCommits
  }
`);

export type Settings = Omit<MonitoringFragment, "isOn">;

export const DEFAULTS: Settings = {
  enabled: null,
  mutedUntil: null,
  maxAgeMinutes: null,
  schedule: null,
  timeZone: null,
  alwaysReadCommits: false,
};

export const SETTING_KEYS = Object.keys(DEFAULTS) as (keyof Settings)[];

function deadlineOf({ maxAgeMinutes, schedule, timeZone }: Settings): string {
  if (maxAgeMinutes === null) return "Learned from its loads";
  const age = `At most ${duration(maxAgeMinutes * 60)} old`;
  return schedule ? `${age}, at the times ${schedule} (${timeZone ?? "UTC"})` : age;
}

export function wordsOf(settings: Settings) {
  const { enabled, mutedUntil, alwaysReadCommits } = settings;
  return {
    Monitors: enabled === null ? "On while it is certified" : enabled ? "On" : "Off",
    Deadline: deadlineOf(settings),
    Muted: mutedUntil ? `Until ${utc(mutedUntil)}` : "No",
    Commits: alwaysReadCommits ? "Always read" : "Read unless runs are reported",
  };
}

export function settingChanges(before: Settings, after: Settings): string[] {
  const old: Record<string, string> = wordsOf(before);
  const lines = Object.entries(wordsOf(after))
    .filter(([name, text]) => text !== old[name])
    .map(([name, text]) => `${name}: “${text}”, in place of “${old[name]}”.`);
  if (lines.length || before.timeZone === after.timeZone) return lines;
  return [`Time zone: ${after.timeZone ?? "UTC"}.`];
}
