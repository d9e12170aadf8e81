import "./admin.css";

import { useSearchParams } from "react-router";

import { useViewer } from "../auth/viewer";
import { Notice } from "../ui/Notice";
import { Tabs } from "../ui/Tabs";
import { Channels } from "./Channels";
import { Connections } from "./connections/Connections";
import { Keys } from "./Keys";
import { Sources } from "./Sources";
import { UnmatchedNames } from "./UnmatchedNames";

export default function AdministrationPage() {
  const viewer = useViewer().data?.viewer;
  const [params] = useSearchParams();
  if (!viewer) return null;
  const isAdmin = viewer.roles.includes("platform_admin");
  const title = isAdmin ? "Administration" : "Keys";
  const keys = <Keys viewer={viewer} isAdmin={isAdmin} />;
  return (
    <div className="page admin">
      <title>{`${title} · Lakegraph`}</title>
      <header className="page-header">
        <h1>{title}</h1>
      </header>
      {isAdmin ? (
        <Tabs
          label="Administration"
          tabs={[
            { id: "connections", label: "Connections", content: <Connections viewer={viewer} /> },
            { id: "sources", label: "Sources", content: <Sources /> },
            { id: "keys", label: "Keys", content: keys },
            { id: "channels", label: "Channels", content: <Channels /> },
            { id: "unmatched", label: "Unmatched names", content: <UnmatchedNames /> },
          ]}
        />
      ) : (
        <div className="page-body stack">
          {params.size > 0 && params.get("tab") !== "keys" && (
            <Notice>This link leads to a page for admins. Here you have your own keys.</Notice>
          )}
          {keys}
        </div>
      )}
    </div>
  );
}
