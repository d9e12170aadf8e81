import "./stewardship.css";

import { useIsSteward } from "../auth/viewer";
import { Tabs } from "../ui/Tabs";
import { Adoption } from "./Adoption";
import { Coverage } from "./Coverage";
import { Definitions } from "./definitions/Definitions";
import { NEEDS_STEWARD } from "./definitions/fields";
import { PropertyDefinitions } from "./definitions/PropertyDefinitions";
import { Files } from "./Files";
import { Leaks } from "./Leaks";
import { Renames } from "./Renames";
import { Teams } from "./Teams";
import { Unused } from "./Unused";

export default function StewardshipPage() {
  const disabledReason = useIsSteward() ? undefined : NEEDS_STEWARD;
  return (
    <div className="page stewardship">
      <title>Stewardship · Lakegraph</title>
      <header className="page-header">
        <h1>Stewardship</h1>
      </header>
      <Tabs
        label="Stewardship"
        tabs={[
          { id: "coverage", label: "Coverage", content: <Coverage /> },
          { id: "glossary", label: "Glossary", content: <Definitions kind="term" /> },
          { id: "domains", label: "Domains", content: <Definitions kind="domain" /> },
          { id: "teams", label: "Teams", content: <Teams /> },
          { id: "properties", label: "Properties", content: <PropertyDefinitions /> },
          { id: "files", label: "Import and export", content: <Files /> },
          { id: "renames", label: "Renames", content: <Renames /> },
          { id: "unused", label: "Unused", content: <Unused /> },
          { id: "leaks", label: "Leaks", disabledReason, content: <Leaks /> },
          { id: "adoption", label: "Adoption", disabledReason, content: <Adoption /> },
        ]}
      />
    </div>
  );
}
