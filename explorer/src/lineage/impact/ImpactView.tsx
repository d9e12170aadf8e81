/** The change check: what a planned change to a dataset or column would break, and whom to tell. */

import { Download, Radar } from "lucide-react";

import { useGraph } from "../../api/useGraph";
import { useEntity } from "../../entity/useEntity";
import type { PlannedChange } from "../../generated/graphql";
import { Button } from "../../ui/Button";
import { counted, sentence } from "../../ui/format";
import { Empty, Notice } from "../../ui/Notice";
import { Panel } from "../../ui/Panel";
import { Table } from "../../ui/Table";
import { useDebounced } from "../../ui/useDebounced";
import { CHANGES, useView, type View } from "../useView";
import { CHECK, type Check, checkOf, contractNames, doubtsOf, exportCheck, placeOf } from "./check";
import { ColumnPicker, FollowedElsewhere } from "./ColumnPicker";
import { ReachedList } from "./ReachedList";
import { SendNotice } from "./SendNotice";

const CHANGE_NAMES = { drop: "Drop", rename: "Rename", retype: "New type", logic: "New logic" };

export function ImpactView({ urn }: { urn: string }) {
  const entity = useEntity(urn).data?.entity;
  if (!entity) return null;
  if (entity.kind === "DATASET") return <DatasetCheck urn={urn} root={entity.id} />;
  return (
    <Empty icon={Radar} title="A change is checked on a dataset">
      Open a dataset that this writes, or use List to see all that is downstream of it.
    </Empty>
  );
}

function DatasetCheck({ urn, root }: { urn: string; root: string }) {
  const [view, changeView] = useView();
  const column = (view.node === root && view.column) || null;
  const change = view.change.toUpperCase() as PlannedChange;
  const takesType = view.change === "retype" && column !== null;
  const typed = useDebounced(view.newType);
  const newType = (takesType && typed.trim()) || null;
  const query = useGraph(CHECK, { change: { ref: { urn }, column, change, newType } });
  const check = query.data && checkOf(query.data);
  const toolbar = (
    <>
      <ColumnPicker urn={urn} root={root} column={column ?? ""} />
      <select
        aria-label="Kind of change"
        value={view.change}
        onChange={({ target }) => changeView({ change: target.value as View["change"] })}
      >
        {CHANGES.map((each) => (
          <option key={each} value={each}>
            {CHANGE_NAMES[each]}
          </option>
        ))}
      </select>
      {takesType && (
        <input
          aria-label="New type"
          placeholder="decimal(18,2)"
          defaultValue={view.newType}
          onChange={({ target }) => changeView({ newType: target.value }, { replace: true })}
        />
      )}
      {check && (
        <>
          <Button icon={Download} onClick={() => exportCheck(check, view.change, column)}>
            Export CSV
          </Button>
          <SendNotice {...{ urn, column, change, check }} />
        </>
      )}
    </>
  );
  return (
    <Panel query={query} what="the impact" select={checkOf} toolbar={toolbar}>
      {(check) => (
        <>
          {view.column && !column && <FollowedElsewhere />}
          {view.date && (
            <Notice>The check is of the graph as it is now, not as of {view.date}.</Notice>
          )}
          <Verdict check={check} />
          <ReachedList key={`${column} ${change}`} check={check} hasColumn={column !== null} />
          {check.untraced.length > 0 && <Untraced uses={check.untraced} />}
          <p className="muted small">
            Sources consulted:{" "}
            {check.sources
              .map(({ name, isWatching }) => (isWatching ? `${name} (watching)` : name))
              .join(", ") || "none"}
            .
          </p>
        </>
      )}
    </Panel>
  );
}

function Verdict({ check }: { check: Check }) {
  const [contracts, doubts] = [contractNames(check), doubtsOf(check)];
  const broken = check.breaks.length + contracts.length;
  const unsure = check.mayBreak.length + check.untraced.length;
  const counts = [
    broken > 0 && `${counted(broken, "thing breaks", "things break")}.`,
    unsure > 0 && `${counted(unsure, "thing")} may break.`,
  ].filter(Boolean);
  const cleared = check.affected.length
    ? "Safe: the new type is wider."
    : "Safe: nothing is known to depend on it.";
  const headline = counts.join(" ") || "In doubt: nothing is listed, but that may not be all.";
  return (
    <Notice tone={check.safe ? undefined : "warning"}>
      <div className="stack tight" data-verdict>
        <strong>{check.safe ? cleared : headline}</strong>
        {check.typeChange && check.typeChange !== "UNKNOWN" && (
          <span>The change of type: {sentence(check.typeChange.toLowerCase())}.</span>
        )}
        {contracts.map((contract) => (
          <span key={contract}>It breaks the data contract {contract}.</span>
        ))}
        {doubts.length > 0 && (
          <ul className="doubts" aria-label="Doubts">
            {doubts.map((doubt) => (
              <li key={doubt}>{doubt}</li>
            ))}
          </ul>
        )}
      </div>
    </Notice>
  );
}

function Untraced({ uses }: { uses: Check["untraced"] }) {
  return (
    <section className="stack tight">
      <h2>Statements that name it and gave no lineage</h2>
      <Table aria-label="Untraced statements" headings={["Place", "Source", "Cause"]}>
        {uses.map((use, at) => (
          <tr key={at}>
            <td>{placeOf(use)}</td>
            <td>{use.source}</td>
            <td>{use.cause}</td>
          </tr>
        ))}
      </Table>
    </section>
  );
}
