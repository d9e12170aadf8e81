import "./operations.css";

import { Tabs } from "../ui/Tabs";
import { useUrlState } from "../ui/useUrlState";
import { IncidentList } from "./IncidentList";
import { IncidentView } from "./IncidentView";
import { QualityResults } from "./QualityResults";
import { RunMonitor } from "./RunMonitor";

export default function OperationsPage() {
  const [incident] = useUrlState("incident");
  return (
    <div className="page">
      <title>Operations · Lakegraph</title>
      <header className="page-header">
        <h1>Operations</h1>
      </header>
      <Tabs
        label="Operations"
        tabs={[
          { id: "quality", label: "Quality", content: <QualityResults /> },
          {
            id: "incidents",
            label: "Incidents",
            content: incident ? <IncidentView key={incident} id={incident} /> : <IncidentList />,
          },
          { id: "runs", label: "Runs", content: <RunMonitor /> },
        ]}
      />
    </div>
  );
}
