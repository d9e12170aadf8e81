import { useState } from "react";

import { type ApiError, errorAt } from "../api/client";
import { narrow } from "../api/narrow";
import { useGraph } from "../api/useGraph";
import { About } from "../entity/About";
import { useEntity } from "../entity/useEntity";
import { graphql } from "../generated";
import { SummaryBadge } from "../quality/Status";
import { Failed, None, Unknown } from "../ui/Absent";
import { Button } from "../ui/Button";
import { EntityLink } from "../ui/EntityLink";
import { counted } from "../ui/format";
import { Panel } from "../ui/Panel";
import { PlatformBadge } from "../ui/Platform";
import { Age, Ago } from "../ui/Time";
import { Columns } from "./Columns";
import { Declarations } from "./Declarations";
import { HealthFact } from "./Health";

// All from the gateway's own store.
const SUMMARY = graphql(`
  query TableSummary($urn: String!, $hasLineage: Boolean!, $hasQuality: Boolean!) {
    entity(ref: { urn: $urn }) {
      __typename
      ... on Table {
        upstreamCount @include(if: $hasLineage)
        downstreamCount @include(if: $hasLineage)
        qualitySummary @include(if: $hasQuality) {
          ...Summary
        }
      }
    }
  }
`);

const MEASURES = graphql(`
  query TableMeasures($urn: String!) {
    entity(ref: { urn: $urn }) {
      __typename
      ... on Table {
        rowCount
        createdAt
        lastChangedAt
      }
    }
  }
`);

const DEFINITION = graphql(`
  query ViewDefinition($urn: String!) {
    entity(ref: { urn: $urn }) {
      __typename
      ... on Table {
        viewDefinition
      }
    }
  }
`);

export function Overview({ urn }: { urn: string }) {
  const entity = useEntity(urn).data?.entity;
  const offered = entity?.capabilities ?? [];
  const [hasLineage, hasQuality] = [offered.includes("LINEAGE"), offered.includes("READ_QUALITY")];
  const summary = useGraph(SUMMARY, { urn, hasLineage, hasQuality }, { isLive: true });
  const { data, errors } = summary;
  const table = narrow(data?.entity, "Table");
  const missing = (field: string) => (
    <Missing error={data ? errorAt(errors, field) : errors[0]} isPending={!data} />
  );
  function neighbours(field: "upstreamCount" | "downstreamCount") {
    const count = table?.[field];
    if (typeof count !== "number") return missing(field);
    if (!count) return <span className="muted">None known</span>;
    return (
      <EntityLink urn={urn} view={{ tab: "lineage" }}>
        {count.toLocaleString("en")} direct
      </EntityLink>
    );
  }
  const facts = (
    <>
      <dt>Platform</dt>
      <dd>{entity && <PlatformBadge platform={entity.platform} />}</dd>
      {hasLineage && (
        <>
          <dt>Upstream</dt>
          <dd>{neighbours("upstreamCount")}</dd>
          <dt>Downstream</dt>
          <dd>{neighbours("downstreamCount")}</dd>
        </>
      )}
      <HealthFact urn={urn} />
      {hasQuality && (
        <>
          <dt>Quality</dt>
          <dd>
            {table?.qualitySummary ? (
              <EntityLink urn={urn} view={{ tab: "quality" }}>
                <SummaryBadge summary={table.qualitySummary} />
              </EntityLink>
            ) : (
              missing("qualitySummary")
            )}
          </dd>
        </>
      )}
      {offered.includes("HISTORY") && <Measures urn={urn} />}
    </>
  );
  return (
    <About urn={urn} facts={facts} status={summary}>
      {offered.includes("COLUMNS") && <Columns urn={urn} />}
      <Declarations urn={urn} hasColumns={offered.includes("COLUMNS")} />
      {offered.includes("READ_SQL") && <Definition urn={urn} />}
    </About>
  );
}

function Missing({ error, isPending }: { error: ApiError | undefined; isPending?: boolean }) {
  if (error) return <Failed error={error} />;
  return isPending ? <None>…</None> : <Unknown />;
}

/** These are read from the table itself, so they wait to be asked for. */
function Measures({ urn }: { urn: string }) {
  const [isWanted, setIsWanted] = useState(false);
  const query = useGraph(MEASURES, { urn }, { enabled: isWanted, readsTable: true });
  const table = narrow(query.data?.entity, "Table");
  if (!table || query.loading) {
    const measure = () => (isWanted ? query.refresh() : setIsWanted(true));
    return (
      <>
        <dt>Size and age</dt>
        <dd>
          {query.errors[0] && !query.loading && <p className="muted">{query.errors[0].message}</p>}
          <Button variant="link" onClick={query.loading ? query.cancel : measure}>
            {query.loading ? "Reading… Cancel" : "Read from the table"}
          </Button>
        </dd>
      </>
    );
  }
  const missing = (field: string) => <Missing error={errorAt(query.errors, field)} />;
  return (
    <>
      <dt>Size</dt>
      <dd>
        {table.rowCount === null ? missing("rowCount") : counted(table.rowCount, "row")} ·{" "}
        <Button variant="link" onClick={query.refresh}>
          Read again
        </Button>
        <div>
          <Age query={query} />
        </div>
      </dd>
      <dt>Changed</dt>
      <dd>{table.lastChangedAt ? <Ago at={table.lastChangedAt} /> : missing("lastChangedAt")}</dd>
      <dt>Created</dt>
      <dd>{table.createdAt ? <Ago at={table.createdAt} /> : missing("createdAt")}</dd>
    </>
  );
}

function Definition({ urn }: { urn: string }) {
  const query = useGraph(DEFINITION, { urn });
  return (
    <Panel
      query={query}
      what="the definition"
      select={(data) => (query.errors.length ? null : narrow(data.entity, "Table"))}
      toolbar={<h2>Definition</h2>}
    >
      {({ viewDefinition }) =>
        viewDefinition ? (
          <pre>{viewDefinition}</pre>
        ) : (
          <p className="muted">The engine does not give it.</p>
        )
      }
    </Panel>
  );
}
