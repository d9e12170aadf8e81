/** Everything downstream of a dataset or one of its columns, and whom to tell. */

import { ChevronRight, Download, Radar, User, Users } from "lucide-react";
import { Fragment, useEffect, useRef, useState } from "react";

import type { ApiError } from "../../api/client";
import { usePages } from "../../api/usePages";
import { useEntity } from "../../entity/useEntity";
import { Button } from "../../ui/Button";
import { EntityLink } from "../../ui/EntityLink";
import { counted } from "../../ui/format";
import { KindIcon } from "../../ui/KindIcon";
import { ActionError, Empty, Notice } from "../../ui/Notice";
import { More } from "../../ui/More";
import { Panel } from "../../ui/Panel";
import { Table } from "../../ui/Table";
import { StaleSources } from "../Caveats";
import { described, shortName } from "../model/names";
import { NodeName } from "../NodeName";
import { PlatformBadge } from "../../ui/Platform";
import { RequestAccess } from "../RequestAccess";
import { useView } from "../useView";
import { ColumnPicker, FollowedElsewhere } from "./ColumnPicker";
import {
  exportImpact,
  type Impact,
  IMPACT,
  type ImpactPage,
  ownersIn,
  PAGE_SIZE,
  pageOf,
  reach,
} from "./impacts";
import type { Owner } from "./owners";

export function ImpactView({ urn }: { urn: string }) {
  const [view] = useView();
  const root = useEntity(urn).data?.entity?.id ?? "";
  const column = (view.node === root && view.column) || null;
  const query = usePages(IMPACT, { urn, column, first: PAGE_SIZE }, pageOf);
  const saving = useExport(urn, column);
  const toolbar = (
    <>
      <ColumnPicker urn={urn} root={root} column={column ?? ""} />
      <Button
        icon={Download}
        disabledReason={saving.running ? "The export is under way." : null}
        onClick={saving.run}
      >
        {saving.running ? "Exporting" : "Export CSV"}
      </Button>
    </>
  );
  return (
    <Panel query={query} what="the impact" select={pageOf} toolbar={toolbar}>
      {(page) => (
        <>
          <ActionError error={saving.error} onRetry={saving.run} />
          {view.column && !column && <FollowedElsewhere />}
          {page.truncated && (
            <Notice tone="warning">
              <strong>Cut short.</strong> More is affected than is listed here.
            </Notice>
          )}
          <StaleSources warnings={page.warnings} />
          {view.date && (
            <Notice>Impact is of the graph as it is now, not as of {view.date}.</Notice>
          )}
          {page.totalCount === 0 ? (
            <Empty icon={Radar} title="Nothing is known to depend on it">
              Readers that no source reports would not show here.
            </Empty>
          ) : (
            <Impacts page={{ ...page, nodes: query.nodes }} hasColumn={Boolean(column)} />
          )}
          <More pages={query} />
        </>
      )}
    </Panel>
  );
}

function useExport(urn: string, column: string | null) {
  const [state, setState] = useState<{ running: boolean; error?: ApiError }>({ running: false });
  const controller = useRef<AbortController>(undefined);
  useEffect(() => () => controller.current?.abort(), []);
  function run() {
    const { signal } = (controller.current = new AbortController());
    setState({ running: true });
    exportImpact(urn, column, signal).then(
      (error) => setState({ running: false, error }),
      (error: unknown) => signal.aborted || Promise.reject(error),
    );
  }
  return { ...state, run };
}

function Impacts({ page, hasColumn }: { page: ImpactPage; hasColumn: boolean }) {
  const total = page.totalCount ?? page.nodes.length;
  const owned = Map.groupBy(
    page.nodes.flatMap((impact) => ownersIn(impact) ?? []),
    ({ kind, name }) => `${kind} ${name}`,
  );
  const unowned = page.nodes.filter((impact) => ownersIn(impact)?.length === 0).length;
  return (
    <>
      <div className="wrap">
        <strong>
          {page.truncated && "At least "}
          {counted(total, "dataset or asset", "datasets and assets")} downstream.
        </strong>
        <span className="muted">
          {total > page.nodes.length ? `Owners of the nearest ${page.nodes.length}:` : "Owners:"}
        </span>
        {[...owned].map(
          ([key, [owner, ...others]]) =>
            owner && <OwnerBadge key={key} owner={owner} count={others.length + 1} />,
        )}
        {unowned > 0 && <span className="badge warning">{unowned} with no owner</span>}
        {owned.size + unowned === 0 && <span className="muted">unknown</span>}
      </div>
      <Table
        aria-label="Impact"
        headings={[
          "Name",
          "Platform",
          { text: "Steps", look: "number" },
          hasColumn && "Columns reached",
          "Owners",
          "By way of",
        ]}
      >
        {page.nodes.map((impact) => (
          <ImpactRow key={impact.node.key} impact={impact} hasColumn={hasColumn} />
        ))}
      </Table>
    </>
  );
}

function ImpactRow({ impact, hasColumn }: { impact: Impact; hasColumn: boolean }) {
  const { node, path, certain } = impact;
  const owners = ownersIn(impact);
  const between = path.slice(1, -1);
  return (
    <tr>
      <td>
        <NodeName node={node} />
      </td>
      <td>{node.entity && <PlatformBadge platform={node.entity.platform} />}</td>
      <td className="number">{node.hops}</td>
      {hasColumn && (
        <td>
          {(certain || impact.knownColumns.length > 0) && reach(impact)}{" "}
          {!certain && (
            <span className="badge warning" title="A step on the way has no column lineage.">
              May be affected
            </span>
          )}
        </td>
      )}
      <td>
        <span className="wrap">
          {owners?.map((owner) => (
            <OwnerBadge key={`${owner.kind} ${owner.name}`} owner={owner} />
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
