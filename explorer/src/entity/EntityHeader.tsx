import "./entity.css";

import { Copy } from "lucide-react";
import type { ReactNode } from "react";

import { FollowButton } from "../home/Follow";
import { formatOf } from "../table/format";
import { Button } from "../ui/Button";
import { EntityLink } from "../ui/EntityLink";
import { titleOf, utc } from "../ui/format";
import { KindIcon, KINDS } from "../ui/KindIcon";
import { ErrorNotice, Notice } from "../ui/Notice";
import { platformOf } from "../ui/platforms";
import { useCopy } from "../ui/useCopy";
import { Host } from "./Host";
import { Standing } from "./Standing";
import { holdersOf, useEntity } from "./useEntity";

/** The top of any entity's page: where it is, its name and its standing. `children` are actions. */
export function EntityHeader({ urn, children }: { urn: string; children?: ReactNode }) {
  const query = useEntity(urn);
  const [copied, copy] = useCopy();
  const entity = query.data?.entity;
  const failure = <ErrorNotice error={query.errors[0]} onRetry={query.refresh} />;
  if (!entity) return <header className="page-header entity-header">{failure}</header>;
  const { deprecation } = entity;
  const table = entity.__typename === "Table" ? entity : undefined;
  const holders = holdersOf(entity);
  const title = titleOf(entity);
  return (
    <header className="page-header entity-header">
      <title>{`${title} · Lakegraph`}</title>
      <div className="row">
        <span className="tile">
          <KindIcon kind={entity.kind} size={20} />
        </span>
        <div className="grow">
          <div className="crumbs muted truncate">
            {holders.map((holder) => (
              <EntityLink key={holder.urn} urn={holder.urn}>
                {holder.name}
              </EntityLink>
            ))}
            {!holders.length && (title === entity.name ? platformOf(entity.platform).label : title)}
            <Host of={entity} />
          </div>
          <div className="wrap">
            <h1>{entity.name}</h1>
            <Button
              variant="quiet"
              icon={Copy}
              label="Copy the qualified name"
              onClick={() => copy(entity.qualifiedName)}
            />
            <span className="badge">{table ? formatOf(table) : KINDS[entity.kind].label}</span>
            <Standing entity={entity} />
          </div>
        </div>
        <FollowButton entity={entity} />
        {children}
      </div>
      {failure}
      {deprecation && (
        <Notice tone="warning">
          Deprecated by {deprecation.actor}. {deprecation.note}{" "}
          {deprecation.removalAt && `Removal is planned for ${utc(deprecation.removalAt)}. `}
          {deprecation.replacement && (
            <>
              Use{" "}
              <EntityLink urn={deprecation.replacement.urn}>
                {deprecation.replacement.qualifiedName}
              </EntityLink>{" "}
              instead.
            </>
          )}
        </Notice>
      )}
      {table?.readableAs && (
        <Notice>
          This catalog lists the table, and cannot read it. Open it as{" "}
          <EntityLink urn={table.readableAs.urn}>{table.readableAs.qualifiedName}</EntityLink>.
        </Notice>
      )}
      <div role="status" className="toast">
        {copied}
      </div>
    </header>
  );
}
