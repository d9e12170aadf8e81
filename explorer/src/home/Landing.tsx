import "./home.css";

import { CloudOff } from "lucide-react";
import { Link } from "react-router";

import { useGraph } from "../api/useGraph";
import type { Viewer } from "../auth/viewer";
import { graphql } from "../generated";
import { SearchBox } from "../search/SearchBox";
import { reloadTree } from "../tree/useRows";
import { EntityLink } from "../ui/EntityLink";
import { Excerpt } from "../ui/Markdown";
import { Empty } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { previousCatalog, Schemas } from "./CatalogPage";
import { Directory } from "./Directory";
import { Inbox } from "./Inbox";
import { Incidents } from "./Incidents";
import { Following, Owned } from "./Mine";
import { NextSteps, NoAccess } from "./NoCatalog";
import { Recents } from "./Recents";

const LANDING = graphql(`
  query Landing($previous: String) {
    landing(previous: $previous) {
      state
      accessRequestUrl
      catalog {
        urn
        name
        description
      }
    }
  }
`);

/** The home page. What it leads with depends on whether you see one catalog, several or none. */
export function Landing({ viewer }: { viewer: Viewer }) {
  const query = useGraph(LANDING, { previous: previousCatalog() }, { keepPrevious: true });
  // An earlier answer must not stand in for an outage.
  const isDown = query.errors.some(({ path }) => !path.includes("description"));
  const landing = isDown ? undefined : query.data?.landing;
  const catalog = landing?.catalog;
  const only = landing?.state === "ONE_CATALOG" ? catalog : undefined;
  const isAdmin = viewer.roles.includes("platform_admin");
  const WithoutCatalog = isAdmin ? NextSteps : NoAccess;
  function refresh() {
    query.refresh();
    // The same outage failed the tree.
    void reloadTree();
  }
  return (
    <div className="page-body home">
      <title>Home · Lakegraph</title>
      <header className="hero">
        <div className="hero-title">
          {only ? (
            <h1>
              <EntityLink urn={only.urn}>{only.name}</EntityLink>
            </h1>
          ) : (
            (landing || isDown) && <h1>Home</h1>
          )}
          {only?.description && (
            <p className="muted truncate">
              <Excerpt>{only.description}</Excerpt>
            </p>
          )}
        </div>
        <SearchBox />
      </header>
      {!landing && (
        <div className="outage">
          {isDown && !query.loading && (
            <Empty icon={CloudOff} title="The catalogs cannot be listed right now">
              <p>
                This is an outage, and says nothing about your access.{" "}
                {isAdmin && <Link to="/admin">Test the connections</Link>}
              </p>
            </Empty>
          )}
          <Panel query={{ ...query, refresh }} what="catalogs" select={(it) => it.landing} bare>
            {() => null}
          </Panel>
        </div>
      )}
      {landing && !catalog && <WithoutCatalog requestUrl={landing.accessRequestUrl} />}
      {landing && (
        <>
          <Recents />
          {/* Someone with no catalog may still own a job, or have an answer to a request. */}
          <div className={catalog ? "home-lists" : "home-lists sparse"}>
            <Inbox />
            <div className="stack beside">
              <Incidents />
              <Owned viewer={viewer} />
              <Following />
            </div>
            {catalog && (
              <div className="stack tight">
                {only ? <Schemas name={only.name} /> : <Directory suggested={catalog} />}
              </div>
            )}
          </div>
        </>
      )}
    </div>
  );
}
