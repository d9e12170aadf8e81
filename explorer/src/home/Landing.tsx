import { CloudOff, Lock } from "lucide-react";
import { Link } from "react-router";

import { useGraph } from "../api/useGraph";
import { graphql } from "../generated";
import { RequestAccess } from "../review/RequestAccess";
import { reloadTree } from "../tree/useRows";
import { ExternalLink } from "../ui/ExternalLink";
import { Empty } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { CatalogPage, previousCatalog } from "./CatalogPage";
import { Directory } from "./Directory";

const LANDING = graphql(`
  query Landing($previous: String) {
    landing(previous: $previous) {
      state
      accessRequestUrl
      catalog {
        urn
        name
      }
    }
  }
`);

export function Landing() {
  const query = useGraph(LANDING, { previous: previousCatalog() }, { keepPrevious: true });
  // An earlier answer must not stand in for an outage.
  const landing = query.errors.length ? undefined : query.data?.landing;
  function refresh() {
    query.refresh();
    // The same outage failed the tree.
    void reloadTree();
  }
  if (!landing) {
    return (
      <div className="page-body narrow">
        {query.errors.length > 0 && !query.loading && (
          <Empty icon={CloudOff} title="The catalogs cannot be listed right now">
            This is an outage, and says nothing about your access.
          </Empty>
        )}
        <Panel query={{ ...query, refresh }} what="catalogs" select={(data) => data.landing} bare>
          {() => null}
        </Panel>
      </div>
    );
  }
  if (!landing.catalog) return <NoAccess requestUrl={landing.accessRequestUrl} />;
  if (landing.state === "MANY_CATALOGS") return <Directory suggested={landing.catalog} />;
  return (
    <div className="page">
      <CatalogPage urn={landing.catalog.urn} name={landing.catalog.name} withRecents />
    </div>
  );
}

function NoAccess({ requestUrl }: { requestUrl: string | null }) {
  return (
    <div className="page-body narrow">
      <Empty icon={Lock} title="You have no access to any catalog yet">
        <div className="stack">
          <p>
            Ask for a table by its name, and its owner will decide. You can follow that under{" "}
            <Link to="/requests">My requests</Link>.
          </p>
          <div className="row centred">
            <RequestAccess variant="primary" />
            {requestUrl && <ExternalLink href={requestUrl}>How to get access here</ExternalLink>}
          </div>
        </div>
      </Empty>
    </div>
  );
}
