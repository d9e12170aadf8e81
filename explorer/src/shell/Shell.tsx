import "./shell.css";

import { PanelLeft, SunMoon } from "lucide-react";
import { Suspense, useRef, useState } from "react";
import { Link, Outlet, useLocation, useSearchParams } from "react-router";

import type { Viewer } from "../auth/viewer";
import { SearchBox } from "../search/SearchBox";
import { CatalogTree } from "../tree/CatalogTree";
import { Button } from "../ui/Button";
import { ErrorBoundary } from "../ui/ErrorBoundary";
import { Progress } from "../ui/Panel";
import { Toast } from "../ui/Toast";
import logo from "./logo.svg";
import { Pages } from "./Pages";
import { SignOut } from "./SignOut";
import { switchTheme } from "./theme";
import { useScrollMemory } from "./useScrollMemory";

/** As in narrow.css, where the tree covers the page. */
const isPhone = () => innerWidth < 640;

export function Shell({ viewer }: { viewer: Viewer }) {
  const [hasTree, setHasTree] = useState(() => innerWidth >= 900);
  const main = useRef<HTMLElement>(null);
  const { pathname } = useLocation();
  const page = pathname + useSearchParams()[0].get("urn");
  const [treePage, setTreePage] = useState(page);
  if (treePage !== page) {
    setTreePage(page);
    if (isPhone()) setHasTree(false);
  }
  useScrollMemory(main);
  const standing = [
    `Workspace: ${viewer.workspace}`,
    `Roles: ${viewer.roles.join(", ") || "none"}`,
    `Groups: ${viewer.groups.join(", ") || "none"}`,
  ];
  return (
    <div className="shell">
      <button className="button skip" onClick={() => main.current?.focus()}>
        Skip to the page
      </button>
      <header className="top-bar">
        <div className="row brand">
          <Link to="/" className="row">
            <img src={logo} alt="" width={22} height={22} />
            Lakegraph
          </Link>
          <Button
            variant="quiet"
            icon={PanelLeft}
            label="Catalog tree"
            aria-expanded={hasTree}
            onClick={() => setHasTree(!hasTree)}
          />
        </div>
        {/* The home page has the search box, at full size. */}
        {pathname !== "/" && <SearchBox />}
        <Pages viewer={viewer} />
        <div className="row account">
          <span className="truncate" title={standing.join("\n")}>
            {viewer.username}
          </span>
          <Button variant="quiet" icon={SunMoon} label="Light or dark" onClick={switchTheme} />
          <SignOut viewer={viewer} />
        </div>
      </header>
      <nav className="sidebar" aria-label="Catalogs" hidden={!hasTree}>
        <CatalogTree />
      </nav>
      <main ref={main} tabIndex={-1}>
        <ErrorBoundary key={page}>
          <Suspense fallback={<Progress what="the page" />}>
            <Outlet />
          </Suspense>
        </ErrorBoundary>
      </main>
      <Toast page={page} />
    </div>
  );
}
