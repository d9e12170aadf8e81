/** The page of what no engine serves: a topic, another system's table, a chart or an ML asset. */

import { lazy } from "react";

import { useGraph } from "../api/useGraph";
import { About } from "../entity/About";
import { EntityHeader } from "../entity/EntityHeader";
import { useEntity } from "../entity/useEntity";
import { graphql } from "../generated";
import { PlatformBadge } from "../ui/Platform";
import { platformOf } from "../ui/platforms";
import { Changes } from "../table/Changes";
import { Columns } from "../table/Columns";
import { Declarations } from "../table/Declarations";
import { Health, HealthFact } from "../table/Health";
import { Usage } from "../table/Usage";
import { ExternalLink } from "../ui/ExternalLink";
import { Panel } from "../ui/Panel";
import { Tabs } from "../ui/Tabs";
import { Neighbours } from "./Neighbours";

const LineagePanel = lazy(() => import("../lineage/LineagePanel"));

const ASSET = graphql(`
  query Asset($urn: String!) {
    entity(ref: { urn: $urn }) {
      platform
      ... on Asset {
        subtype
        url
      }
      ... on Dataset {
        aliases {
          name
          reason
        }
      }
    }
  }
`);

export default function AssetPage({ urn }: { urn: string }) {
  const isDataset = useEntity(urn).data?.entity?.kind === "DATASET";
  const ofDatasets = [
    { id: "health", label: "Health", content: <Health urn={urn} /> },
    { id: "usage", label: "Usage", content: <Usage urn={urn} /> },
  ];
  return (
    <>
      <EntityHeader urn={urn} />
      <Tabs
        label="Asset"
        tabs={[
          { id: "overview", label: "Overview", content: <Overview urn={urn} /> },
          { id: "lineage", label: "Lineage", content: <LineagePanel urn={urn} /> },
          ...(isDataset ? ofDatasets : []),
          { id: "changes", label: "Changes", content: <Changes urn={urn} /> },
        ]}
      />
    </>
  );
}

function Overview({ urn }: { urn: string }) {
  const query = useGraph(ASSET, { urn });
  return (
    <Panel query={query} what="the overview" bare select={({ entity }) => entity}>
      {(entity) => (
        <About
          urn={urn}
          facts={
            <>
              <dt>Platform</dt>
              <dd>
                <PlatformBadge platform={entity.platform} />
              </dd>
              {"aliases" in entity && <HealthFact urn={urn} />}
              {"subtype" in entity && entity.subtype && (
                <>
                  <dt>Type</dt>
                  <dd>{entity.subtype}</dd>
                </>
              )}
              {"url" in entity && entity.url && (
                <>
                  <dt>Link</dt>
                  <dd>
                    <ExternalLink href={entity.url}>
                      Open in {platformOf(entity.platform).label}
                    </ExternalLink>
                  </dd>
                </>
              )}
              {"aliases" in entity && entity.aliases && entity.aliases.length > 0 && (
                <>
                  <dt>Known as</dt>
                  <dd>
                    {entity.aliases.map(({ name, reason }) => (
                      <div key={name} className="mono" title={reason}>
                        {name}
                      </div>
                    ))}
                  </dd>
                </>
              )}
            </>
          }
        >
          {"aliases" in entity && <Columns urn={urn} />}
          {"aliases" in entity && <Declarations urn={urn} hasColumns />}
          <Neighbours urn={urn} titles={{ upstream: "Upstream", downstream: "Downstream" }} />
        </About>
      )}
    </Panel>
  );
}
