import { Menu, X } from "lucide-react";
import { useId, useState } from "react";
import { NavLink } from "react-router";

import type { Viewer } from "../auth/viewer";
import { Button } from "../ui/Button";

/** The links to the pages. In a narrow window, they fold away behind a button. */
export function Pages({ viewer }: { viewer: Viewer }) {
  const id = useId();
  const [isOpen, setIsOpen] = useState(false);
  return (
    <>
      <span className="pages-button">
        <Button
          variant="quiet"
          icon={isOpen ? X : Menu}
          label="Menu"
          aria-expanded={isOpen}
          aria-controls={id}
          onClick={() => setIsOpen(!isOpen)}
        />
      </span>
      <nav
        id={id}
        className={isOpen ? "open" : undefined}
        aria-label="Pages"
        onClick={() => setIsOpen(false)}
      >
        <NavLink to="/stewardship">Stewardship</NavLink>
        <NavLink to="/operations">Operations</NavLink>
        <NavLink to="/queue">Review</NavLink>
        <NavLink to="/requests">My requests</NavLink>
        <NavLink to="/admin">{viewer.roles.includes("platform_admin") ? "Admin" : "Keys"}</NavLink>
        <a href="graphql">GraphiQL</a>
      </nav>
    </>
  );
}
