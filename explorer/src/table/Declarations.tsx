import "./table.css";

import { Fragment } from "react";

import { useGraph } from "../api/useGraph";
import { graphql } from "../generated";
import type { KeyOrigin } from "../generated/graphql";
import { Named } from "../operations/Named";
import { EntityLink } from "../ui/EntityLink";
import { Panel } from "../ui/Panel";

const DECLARED = graphql(`
  query Declarations($urn: String!, $hasColumns: Boolean!) {
    entity(ref: { urn: $urn }) {
      contracts {
        contractId
        name
        version
      }
      ... on Dataset {
        meta
        primaryKey @include(if: $hasColumns) {
          origin
          columns {
            urn
            path
          }
        }
        foreignKeys @include(if: $hasColumns) {
          origin
          columns {
            urn
            path
          }
          referencedDataset {
            ...LinkedName
          }
          referencedColumns {
            urn
            path
          }
        }
      }
    }
  }
`);

const ORIGINS: Record<KeyOrigin, string> = { ENGINE: "its database", SOURCE: "dbt" };

/** What is declared of a dataset: its keys, its data contracts and dbt's `meta`, where it has any. */
export function Declarations({ urn, hasColumns }: { urn: string; hasColumns: boolean }) {
  const query = useGraph(DECLARED, { urn, hasColumns });
  return (
    <Panel
      query={query}
      what="keys and contracts"
      select={({ entity }) => (entity && "meta" in entity ? entity : null)}
      bare
    >
      {({ primaryKey, foreignKeys, contracts, meta }) => (
        <>
          {(primaryKey || !!foreignKeys?.length) && (
            <section className="stack tight" aria-label="Keys">
              <h2>Keys</h2>
              <dl className="facts">
                {primaryKey && (
                  <>
                    <dt>Primary key</dt>
                    <dd>
                      <Columns of={primaryKey.columns} /> <Origin {...primaryKey} />
                    </dd>
                  </>
                )}
                {foreignKeys?.map((key, at) => (
                  <Fragment key={at}>
                    <dt>Foreign key</dt>
                    <dd>
                      <Columns of={key.columns} /> refers to <Columns of={key.referencedColumns} />{" "}
                      of <Named entity={key.referencedDataset} /> <Origin {...key} />
                    </dd>
                  </Fragment>
                ))}
              </dl>
            </section>
          )}
          {!!contracts?.length && (
            <section className="stack tight" aria-label="Data contracts">
              <h2>Data contracts</h2>
              {contracts.map(({ contractId, name, version }) => (
                <p key={contractId} className="logged-text">
                  {name ?? contractId}, version {version}{" "}
                  {name && <code className="muted">{contractId}</code>}
                </p>
              ))}
            </section>
          )}
          {!!meta && (
            <section className="stack tight" aria-label="dbt meta">
              <h2>dbt meta</h2>
              <dl className="facts meta-facts">
                {leavesOf(meta).map(([name, text], at) => (
                  <Fragment key={at}>
                    <dt>{name}</dt>
                    <dd>{text}</dd>
                  </Fragment>
                ))}
              </dl>
            </section>
          )}
        </>
      )}
    </Panel>
  );
}

function Columns({ of }: { of: { urn: string; path: string }[] }) {
  return of.map(({ urn, path }, at) => (
    <Fragment key={urn}>
      {at > 0 && ", "}
      <EntityLink urn={urn}>{path}</EntityLink>
    </Fragment>
  ));
}

function Origin({ origin }: { origin: KeyOrigin }) {
  return <span className="muted small">· declared by {ORIGINS[origin]}</span>;
}

/** Each value of a nested object, under its dotted path. A list stays as JSON. */
function leavesOf(value: unknown, path: string[] = []): [string, string][] {
  const entries =
    value && typeof value === "object" && !Array.isArray(value) ? Object.entries(value) : [];
  if (entries.length) return entries.flatMap(([key, each]) => leavesOf(each, [...path, key]));
  return [[path.join("."), typeof value === "string" ? value : JSON.stringify(value)]];
}
