import { Failure, GONE, request } from "../api/client";
import { answer, failure, useTask } from "../api/useTask";
import { graphql } from "../generated";
import type { SearchFilter } from "../generated/graphql";
import type { EditReport } from "../review/Difference";
import { PreviewedEdit } from "../review/PreviewedEdit";
import { Button } from "../ui/Button";
import { counted } from "../ui/format";
import { ActionError } from "../ui/Notice";
import { announce } from "../ui/Toast";
import { useDraft } from "../ui/useDraft";
import { BLANK, type BulkChange, BulkChanges, editOf } from "./BulkChanges";
import { nameWithHost } from "./Hits";

const MOST_SELECTED = 1000;

const ALL = graphql(`
  query AllResults($text: String!, $filter: SearchFilter!, $first: Int!) {
    search(text: $text, filter: $filter, first: $first) {
      truncated
      nodes {
        entity {
          urn
          name
          qualifiedName
          ...Hosted
        }
      }
      pageInfo {
        hasNextPage
      }
    }
  }
`);
const EDIT = graphql(`
  mutation EditEntities($input: EditEntitiesInput!) {
    editEntities(input: $input) {
      applied
      unchangedCount
      changes {
        position
        field
        removed
        added
      }
      problems {
        position
        message
      }
    }
  }
`);

export interface Selection {
  /** The name of each selected entity, by its URN. Nothing while the user is not selecting. */
  names: Record<string, string> | undefined;
  set: (names?: Record<string, string>) => void;
  toggle: (urn: string, name: string) => void;
}

/** It outlasts a search, so that the results of several can be edited together. */
export function useSelection(): Selection {
  const [names, set] = useDraft<Record<string, string>>("selection");
  function toggle(urn: string, name: string) {
    const { [urn]: had, ...others } = names ?? {};
    set(had === undefined ? { ...others, [urn]: name } : others);
  }
  return { names, set, toggle };
}

interface Props {
  selection: Selection;
  text: string;
  filter: SearchFilter;
}

/** Makes the same changes to all the selected results. */
export function BulkEdit({ selection, text, filter }: Props) {
  const [changes = [BLANK], setChanges] = useDraft<BulkChange[]>("bulk edit");
  const selecting = useTask();
  const selected = Object.entries(selection.names ?? {});

  async function selectAll() {
    const { data, errors, warnings } = await request(ALL, { text, filter, first: MOST_SELECTED });
    if (!data?.search) throw new Failure([errors[0] ?? GONE]);
    const { nodes, truncated, pageInfo } = data.search;
    const found = nodes.map(({ entity }) => [entity.urn, nameWithHost(entity)] as const);
    selection.set(Object.fromEntries([...selected, ...found]));
    if (pageInfo.hasNextPage || truncated || warnings?.length) {
      const why = warnings?.[0] ?? "Narrow the search to select the rest.";
      announce(`Only ${counted(nodes.length, "result")} could be selected. ${why}`);
    }
  }
  async function send(options: { dryRun: boolean; partial: boolean }): Promise<EditReport> {
    if (!selected.length) throw failure("BAD_INPUT", "Select some results first.");
    const edit = editOf(changes);
    const edits = selected.map(([urn]) => ({ ref: { urn }, ...edit }));
    const report = (await answer(EDIT, { input: { edits, ...options } })).editEntities;
    if (!report) throw new Failure([GONE]);
    const nameAt = (position: number) => selected[position]?.[1] ?? "";
    return {
      ...report,
      changes: report.changes.map((each) => ({ ...each, subject: nameAt(each.position) })),
      problems: report.problems.map((each) => ({ ...each, place: nameAt(each.position) })),
      notes: [],
    };
  }
  function close() {
    selection.set(undefined);
    setChanges(undefined);
  }
  return (
    <section className="card stack tight bulk-edit" aria-label="Bulk edit">
      <div className="wrap">
        <h2 className="grow" aria-live="polite">
          {selected.length.toLocaleString("en")} selected
        </h2>
        <Button disabled={selecting.running} onClick={() => void selecting.run(selectAll)}>
          Select all results
        </Button>
        <Button disabled={!selected.length} onClick={() => selection.set({})}>
          Select none
        </Button>
      </div>
      <ActionError error={selecting.error} />
      <PreviewedEdit
        inputs={JSON.stringify([selected, changes])}
        send={send}
        onCancel={close}
        onDone={close}
      >
        <BulkChanges changes={changes} onChange={setChanges} />
      </PreviewedEdit>
    </section>
  );
}
