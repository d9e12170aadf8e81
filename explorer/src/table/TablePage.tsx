import "./table.css";

import { lazy } from "react";

import { EntityHeader } from "../entity/EntityHeader";
import { useRefusals } from "../entity/useRefusals";
import { Profile } from "../quality/Profile";
import { Quality } from "../quality/Quality";
import { RequestAccess } from "../review/RequestAccess";
import { Tabs } from "../ui/Tabs";
import { Changes } from "./Changes";
import { Health } from "./Health";
import { History } from "./History";
import { Overview } from "./Overview";
import { Permissions } from "./Permissions";
import { Preview } from "./Preview";
import { Usage } from "./Usage";

const LineagePanel = lazy(() => import("../lineage/LineagePanel"));

export function TablePage({ urn, name }: { urn: string; name: string }) {
  const refusal = useRefusals(urn);
  return (
    <>
      <EntityHeader urn={urn}>
        {/* Where there is a preview, that tab offers this once the engine has refused. */}
        {refusal("PREVIEW") && <RequestAccess table={{ urn, name }} />}
      </EntityHeader>
      <Tabs
        label="Table"
        tabs={[
          { id: "overview", label: "Overview", content: <Overview urn={urn} /> },
          {
            id: "preview",
            label: "Preview",
            disabledReason: refusal("PREVIEW"),
            content: <Preview urn={urn} name={name} />,
          },
          {
            id: "lineage",
            label: "Lineage",
            disabledReason: refusal("LINEAGE"),
            content: <LineagePanel urn={urn} />,
          },
          { id: "health", label: "Health", content: <Health urn={urn} /> },
          {
            id: "quality",
            label: "Quality",
            disabledReason: refusal("READ_QUALITY"),
            content: <Quality urn={urn} />,
          },
          {
            id: "profile",
            label: "Profile",
            disabledReason: refusal("READ_QUALITY"),
            content: <Profile urn={urn} />,
          },
          {
            id: "usage",
            label: "Usage",
            disabledReason: refusal("LINEAGE"),
            content: <Usage urn={urn} />,
          },
          {
            id: "history",
            label: "History",
            disabledReason: refusal("HISTORY"),
            content: <History urn={urn} />,
          },
          { id: "changes", label: "Changes", content: <Changes urn={urn} /> },
          {
            id: "permissions",
            label: "Permissions",
            disabledReason: refusal("MANAGE_ACCESS"),
            content: <Permissions urn={urn} name={name} />,
          },
        ]}
      />
    </>
  );
}
