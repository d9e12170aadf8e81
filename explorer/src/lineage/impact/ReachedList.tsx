/** The datasets, jobs and assets that a change reaches, with their owners. */

import { ChevronRight, User, Users } from "lucide-react";
import { Fragment, useMemo, useState } from "react";

import { Button } from "../../ui/Button";
import { EntityLink } from "../../ui/EntityLink";
import { KindIcon } from "../../ui/KindIcon";
import { PlatformBadge } from "../../ui/Platform";
import { Table } from "../../ui/Table";
import { described, shortName } from "../model/names";
import { NodeName } from "../NodeName";
import { RequestAccess } from "../RequestAccess";
import { type Check, type Owner, ownerKey, type Reached, reachedBy, verdictOf } from "./check";

const ROWS_AT_A_TIME = 200;
const TONES = { breaks: "danger", mayBreak: "warning", affected: "" };

export function ReachedList({ check, hasColumn }: { check: Check; hasColumn: boolean }) {
  const reached = useMemo(() => reachedBy(check), [check]);
  const [shown, setShown] = useState(ROWS_AT_A_TIME);
  if (reached.length === 0) return null;
  const owned = Map.groupBy(
    reached.flatMap(({ owners }) => owners ?? []),
    ownerKey,
  );
  const unowned = reached.filter(({ owners }) => owners?.length === 0).length;
  return (
    <>
      <div className="wrap">
        <span className="muted">Owners to tell:</span>
        {check.owners.map((owner) => (
          <OwnerBadge
            key={ownerKey(owner)}
            owner={owner}
            count={owned.get(ownerKey(owner))?.length}
          />
        ))}
        {unowned > 0 && <span className="badge warning">{unowned} with no owner</span>}
        {owned.size + unowned === 0 && <span className="muted">unknown</span>}
      </div>
      <Table
        aria-label="Impact"
        headings={[
          "Name",
          "Verdict",
          "Platform",
          { text: "Steps", look: "number" },
          hasColumn && "Columns reached",
          "Owners",
          "By way of",
        ]}
      >
        {reached.slice(0, shown).map((each) => (
          <ReachedRow key={each.node.key} reached={each} hasColumn={hasColumn} />
        ))}
      </Table>
      {shown < reached.length && (
        <div className="row">
          <Button onClick={() => setShown(shown + ROWS_AT_A_TIME)}>Show more</Button>
          <span className="muted">
            {shown.toLocaleString("en")} of {reached.length.toLocaleString("en")} are shown.
          </span>
        </div>
      )}
    </>
  );
}

function ReachedRow({ reached, hasColumn }: { reached: Reached; hasColumn: boolean }) {
  const { node, verdict, columns, owners, between } = reached;
  return (
    <tr>
      <td>
        <NodeName node={node} />
      </td>
      <td>
        <span className={`badge ${TONES[verdict]}`}>{verdictOf(reached)}</span>
      </td>
      <td>{node.entity && <PlatformBadge platform={node.entity.platform} />}</td>
      <td className="number">{node.hops}</td>
      {hasColumn && <td>{columns.join(", ")}</td>}
      <td>
        <span className="wrap">
          {owners?.map((owner) => (
            <OwnerBadge key={ownerKey(owner)} owner={owner} />
          ))}
          {!owners?.length && <span className="muted">{owners ? "None" : "Unknown"}</span>}
          <RequestAccess node={node} />
        </span>
      </td>
      <td className="small muted way">
        {between.length === 0 && "Directly"}
        {between.map((step, at) => (
          <Fragment key={step.key}>
            {at > 0 && <ChevronRight size={11} aria-label="then" />}
            <span title={described(step)}>
              <KindIcon kind={step.kind} size={11} />
              {step.entity ? (
                <EntityLink urn={step.entity.urn}>{shortName(step)}</EntityLink>
              ) : (
                described(step)
              )}
            </span>
          </Fragment>
        ))}
      </td>
    </tr>
  );
}

function OwnerBadge({ owner, count }: { owner: Owner; count?: number }) {
  const Icon = owner.kind === "GROUP" ? Users : User;
  return (
    <span className="badge" title={owner.contacts?.map(({ value }) => value).join(", ")}>
      <Icon size={11} aria-hidden />
      {owner.name}
      {count && ` · ${count}`}
    </span>
  );
}
