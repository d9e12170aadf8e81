import { CircleCheck } from "lucide-react";
import { useState } from "react";

import { request } from "../api/client";
import { useAction } from "../api/useAction";
import { usePages } from "../api/usePages";
import { Host } from "../entity/Host";
import { graphql } from "../generated";
import type { UnmatchedNamesQuery, UnmatchedReason } from "../generated/graphql";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { EntityLink } from "../ui/EntityLink";
import { Form, Labelled } from "../ui/Form";
import { counted } from "../ui/format";
import { More } from "../ui/More";
import { Empty } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { Table } from "../ui/Table";
import { announce } from "../ui/Toast";
import { useDraft } from "../ui/useDraft";
import { useUrlState } from "../ui/useUrlState";

const NAMES = graphql(`
  query UnmatchedNames($reason: UnmatchedReason, $after: String) {
    unmatchedNames(reason: $reason, first: 50, after: $after) {
      totalCount
      totalIsExact
      nodes {
        reason
        dataset {
          urn
          qualifiedName
          ...Hosted
          aliases {
            name
          }
        }
        candidates {
          urn
          qualifiedName
        }
      }
      pageInfo {
        hasNextPage
        endCursor
      }
    }
  }
`);
const MERGE = graphql(`
  mutation MergeDatasets($input: MergeDatasetsInput!) {
    mergeDatasets(input: $input) {
      dataset {
        urn
        qualifiedName
      }
    }
  }
`);
const SPLIT = graphql(`
  mutation RemoveAlias($input: RemoveAliasInput!) {
    removeAlias(input: $input) {
      __typename
    }
  }
`);

type Unmatched = NonNullable<UnmatchedNamesQuery["unmatchedNames"]>["nodes"][number];

const REASONS: Record<UnmatchedReason, string> = {
  NOT_LISTED: "Its engine lists no such table",
  OTHER_SYSTEM: "No engine has its address",
};
const ALL_REASONS = Object.keys(REASONS) as UnmatchedReason[];

export function UnmatchedNames() {
  const [chosen, choose] = useUrlState("reason");
  const reason = ALL_REASONS.find((each) => each === chosen);
  const pages = usePages(NAMES, { reason }, (data) => data.unmatchedNames);
  const [merging, setMerging] = useState<Unmatched>();
  const { totalCount, totalIsExact } = pages.data?.unmatchedNames ?? {};
  const toolbar = (
    <>
      <label className="field">
        Why
        <select value={reason ?? ""} onChange={(event) => choose(event.target.value)}>
          <option value="">Any reason</option>
          {ALL_REASONS.map((each) => (
            <option key={each} value={each}>
              {REASONS[each]}
            </option>
          ))}
        </select>
      </label>
      {typeof totalCount === "number" && (
        <span className="muted">
          {!totalIsExact && "At least "}
          {counted(totalCount, "name")}
        </span>
      )}
    </>
  );
  return (
    <div className="stack">
      <p className="muted">
        Sources reported these names, and they are no engine’s table. That is right for a topic or a
        file. If one is a table under another name, merge the two. If a whole server is, add its
        address to the connection’s namespaces.
      </p>
      <Panel query={pages} what="names" select={(data) => data.unmatchedNames} toolbar={toolbar}>
        {() =>
          pages.nodes.length ? (
            <Table
              headings={["Name", "Why", "May be", { text: "Actions", look: "hidden" }]}
              className="unmatched"
            >
              {pages.nodes.map((each) => (
                <Row key={each.dataset.urn} unmatched={each} onMerge={() => setMerging(each)} />
              ))}
            </Table>
          ) : (
            <Empty
              icon={CircleCheck}
              title={reason ? "No name is unmatched for that reason" : "No name is unmatched"}
            />
          )
        }
      </Panel>
      <More pages={pages} />
      {merging && <Merge unmatched={merging} onClose={() => setMerging(undefined)} />}
    </div>
  );
}

function Row({ unmatched, onMerge }: { unmatched: Unmatched; onMerge: () => void }) {
  const { dataset, reason, candidates } = unmatched;
  return (
    <tr>
      <th scope="row">
        <EntityLink urn={dataset.urn}>{dataset.qualifiedName}</EntityLink>
        <Host of={dataset} />
        {dataset.aliases?.map(({ name }) => (
          <div key={name} className="muted small aside">
            {name}
          </div>
        ))}
      </th>
      <td>{REASONS[reason]}</td>
      <td>
        {candidates.map(({ urn, qualifiedName }) => (
          <div key={urn}>
            <EntityLink urn={urn}>{qualifiedName}</EntityLink>
          </div>
        ))}
      </td>
      <td>
        <div className="wrap actions">
          <Button aria-label={`Merge ${dataset.qualifiedName}`} onClick={onMerge}>
            Merge…
          </Button>
        </div>
      </td>
    </tr>
  );
}

function Merge({ unmatched, onClose }: { unmatched: Unmatched; onClose: () => void }) {
  const { dataset, candidates } = unmatched;
  const merge = useAction(MERGE);
  const [typed, setTyped] = useDraft<string>(`merge ${dataset.urn}`);
  const name = typed ?? (candidates.length === 1 ? candidates[0]?.qualifiedName : undefined) ?? "";
  function close() {
    setTyped(undefined);
    onClose();
  }
  async function submit() {
    const urn = candidates.find((each) => each.qualifiedName === name.trim())?.urn;
    const input = { ref: urn ? { urn } : { name: name.trim() }, other: { urn: dataset.urn } };
    const merged = (await merge.run({ input }))?.mergeDatasets?.dataset;
    if (!merged) return;
    close();
    const ref = { urn: merged.urn };
    async function undo() {
      for (const { name: alias } of dataset.aliases ?? []) {
        const { errors } = await request(SPLIT, { input: { ref, alias } });
        if (errors.length) return errors[0];
      }
    }
    announce(`Merged ${dataset.qualifiedName} into ${merged.qualifiedName}.`, undo);
  }
  return (
    <Dialog title={`Merge ${dataset.qualifiedName}`} onClose={close}>
      <Form submit="Merge" action={merge} onSubmit={submit} onCancel={close}>
        <p>The table takes all that was reported under this name, now and later.</p>
        <Labelled label="Into the table">
          <input
            required
            list="merge-candidates"
            placeholder="catalog.schema.table"
            value={name}
            onChange={(event) => setTyped(event.target.value)}
          />
        </Labelled>
        <datalist id="merge-candidates">
          {candidates.map(({ urn, qualifiedName }) => (
            <option key={urn} value={qualifiedName} />
          ))}
        </datalist>
      </Form>
    </Dialog>
  );
}
