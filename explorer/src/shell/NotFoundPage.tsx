import { MapPinOff } from "lucide-react";
import { Link } from "react-router";

import { Empty } from "../ui/Notice";

export function NotFoundPage() {
  return (
    <div className="page-body narrow">
      <title>No such page · Lakegraph</title>
      <Empty icon={MapPinOff} title="There is no page at this address">
        <p>
          Go to the <Link to="/">start page</Link>, or <Link to="/search">search</Link> for what you
          wanted.
        </p>
      </Empty>
    </div>
  );
}
