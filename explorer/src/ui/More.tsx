import type { Pages } from "../api/usePages";
import { Button } from "./Button";
import { ActionError } from "./Notice";

type Props = { pages: Pick<Pages<unknown, unknown>, "loadMore" | "loading" | "moreError"> };

/** The end of a list that has more. A page that failed to come is told here, where the user is. */
export function More({ pages }: Props) {
  if (!pages.loadMore) return null;
  return (
    <div className="stack tight">
      <ActionError error={pages.moreError} />
      <div>
        <Button onClick={pages.loadMore} disabled={pages.loading}>
          {pages.moreError ? "Try again to show more" : "Show more"}
        </Button>
      </div>
    </div>
  );
}
