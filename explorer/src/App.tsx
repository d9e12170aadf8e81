import { lazy, useEffect, useState } from "react";
import { Route, Routes } from "react-router";

import { signOuts } from "./api/client";
import { queryClient } from "./api/useGraph";
import { beginSession } from "./auth/lifetime";
import type { Session } from "./auth/session";
import { SignInPage } from "./auth/SignInPage";
import { useViewer, type Viewer } from "./auth/viewer";
import { EntityPage } from "./entity/EntityPage";
import { Landing } from "./home/Landing";
import { MyRequestsPage } from "./review/MyRequestsPage";
import { QueuePage } from "./review/QueuePage";
import { SearchPage } from "./search/SearchPage";
import { NotFoundPage } from "./shell/NotFoundPage";
import { Shell } from "./shell/Shell";
import { Panel } from "./ui/Panel";

const AdministrationPage = lazy(() => import("./admin/AdministrationPage"));
const OperationsPage = lazy(() => import("./operations/OperationsPage"));
const StewardshipPage = lazy(() => import("./stewardship/StewardshipPage"));

export function App({ session }: { session: Session }) {
  const [viewer, setViewer] = useState<Viewer>();
  const [ended, setEnded] = useState<{ reason?: string }>();
  useEffect(() => {
    if (ended) queryClient.clear();
  }, [ended]);
  const end = (reason?: string) => setEnded({ reason });

  if (ended) return <SignInPage session={session} refusal={ended.reason} />;
  if (!viewer) {
    const begin = (known: Viewer) => {
      beginSession(known, end);
      setViewer(known);
    };
    return <Opening onKnown={begin} onRefused={end} />;
  }
  // gateway/routes/explorer.py lists these paths too.
  return (
    <Routes>
      <Route element={<Shell viewer={viewer} />}>
        <Route index element={<Landing viewer={viewer} />} />
        <Route path="admin" element={<AdministrationPage />} />
        <Route path="entity" element={<EntityPage />} />
        <Route path="operations" element={<OperationsPage />} />
        <Route path="queue" element={<QueuePage />} />
        <Route path="requests" element={<MyRequestsPage />} />
        <Route path="search" element={<SearchPage />} />
        <Route path="stewardship" element={<StewardshipPage />} />
        <Route path="*" element={<NotFoundPage />} />
      </Route>
    </Routes>
  );
}

interface OpeningProps {
  onKnown: (viewer: Viewer) => void;
  onRefused: (reason?: string) => void;
}

/** Asks the gateway who is signed in. */
function Opening({ onKnown, onRefused }: OpeningProps) {
  const query = useViewer();
  const viewer = query.data?.viewer;
  useEffect(() => {
    if (viewer) onKnown(viewer);
    signOuts.add(onRefused);
    return () => void signOuts.delete(onRefused);
  }, [viewer, onKnown, onRefused]);
  return (
    <main className="sign-in">
      <Panel query={query} what="Lakegraph" select={(data) => data} bare>
        {() => null}
      </Panel>
    </main>
  );
}
