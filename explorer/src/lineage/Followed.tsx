import type { ReactNode } from "react";

import { Button } from "../ui/Button";
import { Notice } from "../ui/Notice";
import { NOTHING_ISOLATED } from "./canvas/useNodeActions";
import { useView } from "./useView";

/** Tells of the column that the user follows, where no graph shows it, and lets them stop. */
export function Followed({ children }: { children: ReactNode }) {
  const [, change] = useView();
  return (
    <Notice>
      <div className="wrap">
        <span className="grow">{children}</span>
        <Button onClick={() => change(NOTHING_ISOLATED)}>Stop following</Button>
      </div>
    </Notice>
  );
}
