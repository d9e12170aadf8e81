import "./search.css";

import { Host, hostOf } from "../entity/Host";
import { Standing } from "../entity/Standing";
import { graphql } from "../generated";
import type { HitFragment } from "../generated/graphql";
import { EntityLink } from "../ui/EntityLink";
import { titleOf } from "../ui/format";
import { KindIcon, KINDS } from "../ui/KindIcon";
import { Excerpt } from "../ui/Markdown";
import { platformOf } from "../ui/platforms";
import type { Selection } from "./BulkEdit";

graphql(`
  fragment Hit on SearchHit {
    reasons
    entity {
      urn
      kind
      name
      qualifiedName
      platform
      ...Hosted
      description
      tags {
        name
      }
      ...Standing
    }
  }
`);

export function nameWithHost(entity: { name: string; qualifiedName: string }): string {
  const host = hostOf(entity);
  return titleOf(entity) + (host ? ` on ${host}` : "");
}

interface Props {
  label: string;
  hits: HitFragment[];
  selection?: Selection;
}

/** What a search found, or what a term, a domain or an owner has. */
export function Hits({ label, hits, selection }: Props) {
  return (
    <ol className="hits" aria-label={label}>
      {hits.map(({ entity, reasons }) => (
        <li key={entity.urn}>
          {selection?.names && (
            <input
              type="checkbox"
              aria-label={`Select ${nameWithHost(entity)}`}
              checked={entity.urn in selection.names}
              onChange={() => selection.toggle(entity.urn, nameWithHost(entity))}
            />
          )}
          <KindIcon kind={entity.kind} size={16} />
          <div className="grow">
            <div className="wrap">
              <EntityLink urn={entity.urn}>{titleOf(entity)}</EntityLink>
              <Host of={entity} />
              <Standing entity={entity} />
              {entity.tags?.map(({ name }) => (
                <span key={name} className="badge">
                  {name}
                </span>
              ))}
              <span className="muted small push">
                {KINDS[entity.kind].label} · {platformOf(entity.platform).label}
              </span>
            </div>
            {entity.description && (
              <p className="truncate">
                <Excerpt>{entity.description}</Excerpt>
              </p>
            )}
            <p className="muted small">{reasons.join(" ")}</p>
          </div>
        </li>
      ))}
    </ol>
  );
}
