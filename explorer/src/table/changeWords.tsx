/** An entry of the change log in words. `ChangeAction` in the schema says what each one holds. */

import type { ReactNode } from "react";

import { useEntity } from "../entity/useEntity";
import type {
  ChangeAction,
  IncidentKind,
  IncidentResolution,
  LoggedChangeFragment,
} from "../generated/graphql";
import { headlineOf, IncidentLink, RESOLUTIONS } from "../operations/incidents";
import { Named } from "../operations/Named";
import { differences, draftOf, type LoggedConfig, loggedConfig } from "../quality/drafts";
import { labelOf } from "../search/facets";
import { None, Unavailable, Withheld } from "../ui/Absent";
import { counted, sentence, utc } from "../ui/format";
import { DEFAULTS, settingChanges, type Settings } from "./monitoring";

type Fields = Record<string, string | null>;
type Column = { name: string; dataType: string | null };
type Failure = { rule: string; status: string; failedRowCount: number | null };
type Promises = Record<string, { name: string | null; version: string }>;
type Edge = { from: string | null; suppressed: boolean };
type Incident = {
  incident: string;
  kind: IncidentKind;
  affected?: string[];
  note?: string;
  resolution?: IncidentResolution;
};
type Words = (before: never, after: never, urn: string) => ReactNode[];

const quoted = (text: string | null | undefined) => text && <q className="logged-text">{text}</q>;
const without = <Item,>(items: Item[], others: Item[]) =>
  items.filter((each) => !others.includes(each));
const keysOf = (...records: object[]) => [...new Set(records.flatMap(Object.keys))];
const ownerName = (owner: string) => labelOf("OWNER", owner);

function members(noun: string, nameOf = (name: string) => name) {
  const line = (verb: string, names: string[]) =>
    names.length > 0 &&
    `${verb} the ${noun}${names.length > 1 ? "s" : ""} ${names.map(nameOf).join(", ")}.`;
  return (before: string[], after: string[]) => [
    line("Added", without(after, before)),
    line("Removed", without(before, after)),
  ];
}

function columns(before: Column[], after: Column[]) {
  const typed = ({ name, dataType }: Column) => (dataType ? `${name} (${dataType})` : name);
  const namesake = (list: Column[], { name }: Column) => list.find((each) => each.name === name);
  return [
    ...before.map((each) => !namesake(after, each) && `The column ${typed(each)} was dropped.`),
    ...after.map((each) => {
      const old = namesake(before, each);
      if (!old) return `The column ${typed(each)} was added.`;
      const types =
        old.dataType && each.dataType ? ` from ${old.dataType} to ${each.dataType}` : "";
      return `The type of ${each.name} changed${types}.`;
    }),
  ];
}

function lineage(before: (string | null)[] | Edge, after: (string | null)[] | Edge, urn: string) {
  if (!Array.isArray(after)) {
    return [
      <>
        {after.suppressed ? "Suppressed" : "Restored"} the lineage from <Other urn={after.from} />.
      </>,
    ];
  }
  const old = before as (string | null)[];
  const hidden = (urns: (string | null)[]) => urns.filter((each) => each === null).length;
  const extra = (these: (string | null)[], those: (string | null)[]) => [
    ...without(these, [...those, null]),
    ...Array<null>(Math.max(0, hidden(these) - hidden(those))).fill(null),
  ];
  // A list that has the dataset itself is of its names, and not of its upstreams.
  const [gained, lost] = old.includes(urn)
    ? ["Separated it from", "Merged it with"]
    : ["Added the upstream", "Removed the upstream"];
  return [
    ...extra(after, old).map((other) => (
      <>
        {gained} <Other urn={other} />.
      </>
    )),
    ...extra(old, after).map((other) => (
      <>
        {lost} <Other urn={other} />.
      </>
    )),
  ];
}

function incident(what: string) {
  return (_: null, { incident: id, kind, affected, note, resolution }: Incident) => [
    <>
      <IncidentLink id={id}>{what}</IncidentLink>:{" "}
      {(resolution ? RESOLUTIONS[resolution] : headlineOf(kind)).toLowerCase()}.
    </>,
    quoted(note) ||
      (!resolution && !!affected?.length && <None>It affects {affected.join(", ")}.</None>),
  ];
}

function failure({ rule, status, failedRowCount }: Failure): string {
  if (status === "ERRORED") return `The rule “${rule}” could not be evaluated.`;
  return `The rule “${rule}” began to fail${failedRowCount ? `, in ${counted(failedRowCount, "row")}` : ""}.`;
}

const WORDS: Partial<Record<ChangeAction, Words>> = {
  COLUMNS_CHANGED: columns,
  DESCRIPTION_CHANGED: (before: string | null, after: string | null) => [
    after ? <>Set the description to {quoted(after)}</> : "Removed the description.",
    before && <None>It was {quoted(before)}</None>,
  ],
  TAGS_CHANGED: members("tag"),
  OWNERS_CHANGED: members("owner", ownerName),
  TERMS_CHANGED: members("glossary term"),
  QUALITY_CONFIG_CHANGED: (before: LoggedConfig, after: LoggedConfig) => [
    "Saved the quality rules.",
    ...differences(draftOf(loggedConfig(before)), draftOf(loggedConfig(after)), []).map((line) => (
      <None>{line}</None>
    )),
  ],
  DOMAIN_CHANGED: (before: string | null, after: string | null) => [
    after
      ? `Put it in the domain ${after}${before ? `, in place of ${before}` : ""}.`
      : `Took it out of the domain ${before}.`,
  ],
  CERTIFICATION_CHANGED: (_: unknown, after: Fields | null) =>
    after ? ["Certified it.", quoted(after.note)] : ["Removed its certification."],
  DEPRECATION_CHANGED: (_: unknown, after: Fields | null) =>
    after
      ? [
          `Deprecated it${after.removalAt ? `, to be removed on ${utc(after.removalAt).slice(0, 10)}` : ""}.`,
          after.replacement && (
            <>
              Its replacement is <Other urn={after.replacement} />.
            </>
          ),
          quoted(after.note),
        ]
      : ["Withdrew its deprecation."],
  PROPERTIES_CHANGED: (before: Record<string, string[]>, after: Record<string, string[]>) => {
    const textsOf = (values: typeof before) =>
      new Map(Object.entries(values).map(([name, each]) => [name, each.join(", ")]));
    const [old, now] = [textsOf(before), textsOf(after)];
    return keysOf(before, after).map((name) => {
      const [was, is] = [old.get(name), now.get(name)];
      if (was === is) return null;
      return is
        ? `Set ${name} to ${is}${was ? `, in place of ${was}` : ""}.`
        : `Cleared ${name}, which was ${was}.`;
    });
  },
  CONFIRMED: () => ["Confirmed that its metadata is still right."],
  CONTRACTS_CHANGED: (before: Promises, after: Promises) =>
    keysOf(before, after).map((id) => {
      const [was, is] = [before, after].map((each) =>
        Object.hasOwn(each, id) ? each[id] : undefined,
      );
      if (JSON.stringify(was) === JSON.stringify(is)) return null;
      return is
        ? `Applied the data contract ${is.name ?? id} ${is.version}.`
        : `Released it from the data contract ${was?.name ?? id}.`;
    }),
  MONITOR_CHANGED: (before: Partial<Settings> | null, after: Partial<Settings> | null) => [
    "Changed the monitor settings.",
    ...settingChanges({ ...DEFAULTS, ...before }, { ...DEFAULTS, ...after }).map((line) => (
      <None>{line}</None>
    )),
  ],
  SUGGESTION_REJECTED: (before: string[], after: string[]) => [
    ...without(after, before).map((name) => `Rejected the suggestion ${ownerName(name)}.`),
    ...without(before, after).map((name) => `Took back the rejection of ${ownerName(name)}.`),
  ],
  LINEAGE_CHANGED: lineage,
  QUALITY_FAILED: (before: Failure[], after: Failure[]) =>
    after
      .filter((is) => !before.some((was) => was.rule === is.rule && was.status === is.status))
      .map(failure),
  QUALITY_RECOVERED: (before: Failure[]) =>
    before.map(({ rule }) => `The rule “${rule}” no longer fails.`),
  TAG_SUGGESTED: (_: null, after: Fields[]) =>
    after.map(({ tag, column }) => `The tag ${tag} was suggested for ${column}.`),
  MONITOR_FIRED: (_: null, { monitor, incident: id }: { monitor: string; incident: string }) => [
    <>
      {monitor === "VOLUME" ? "A load had an unusual number of rows." : "It became late."}{" "}
      <IncidentLink id={id}>See the incident</IncidentLink>
    </>,
  ],
  INCIDENT_OPENED: incident("An incident was opened"),
  INCIDENT_ACKNOWLEDGED: incident("Acknowledged an incident"),
  INCIDENT_CLOSED: incident("An incident was closed"),
  NOTICE_SENT: (_: null, { change, effectiveAt, message }: Fields) => [
    `Gave notice of a planned ${change?.toLowerCase()}${effectiveAt ? `, on ${utc(effectiveAt).slice(0, 10)}` : ""}.`,
    quoted(message),
  ],
  ACCESS_GRANTED: (_: null, after: Grant) => [
    `Granted ${privilegesOf(after)} to ${principalOf(after)}.`,
  ],
  ACCESS_REVOKED: (before: Grant) => [
    `Revoked ${privilegesOf(before)} from ${principalOf(before)}.`,
  ],
};

type Grant = { principal: { kind: string; name: string }; privileges: string[] };
const principalOf = ({ principal }: Grant) =>
  `the ${principal.kind.toLowerCase()} ${principal.name}`;
const privilegesOf = ({ privileges }: Grant) => privileges.join(", ").toLowerCase();

/** For the entries that hold no values. Any other such is called by its action's name. */
const PLAIN: Partial<Record<ChangeAction, string>> = {
  CREATED: "A sync found the table.",
  REMOVED: "A sync found the table gone.",
  METADATA_MOVED: "Gave it the metadata of something that is gone.",
  RENAME_REJECTED: "Rejected the renames that were suggested for it.",
  VALUES_SAMPLED: "Had its values looked at for personal data.",
  JOB_FAILED: "A run failed.",
  JOB_RECOVERED: "A run completed, after one that had failed.",
  QUALITY_CONFIG_CHANGED: "Saved the quality rules.",
};

export function linesOf({ action, before, after, urn }: LoggedChangeFragment): ReactNode[] {
  // Both are null once the entity is gone.
  const words = before === null && after === null ? undefined : WORDS[action];
  const lines = words?.(before as never, after as never, urn).filter(Boolean) ?? [];
  return lines.length ? lines : [PLAIN[action] ?? `${sentence(action)}.`];
}

/** Another entity that an entry names. The URN of a hidden one is null. */
function Other({ urn }: { urn: string | null }) {
  const { data, errors } = useEntity(urn);
  if (urn === null) return <Withheld title="It is gone, or you may not see it." />;
  if (data?.entity) return <Named entity={data.entity} />;
  return errors.length ? <Unavailable /> : <None>{data ? "something that is gone" : "…"}</None>;
}
