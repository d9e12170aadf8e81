import { Check, CheckCheck, Mail } from "lucide-react";
import { Link } from "react-router";

import { useAction } from "../api/useAction";
import { useGraph } from "../api/useGraph";
import { usePages } from "../api/usePages";
import { Host } from "../entity/Host";
import { graphql } from "../generated";
import type { InboxQuery, InboxReason } from "../generated/graphql";
import { Button } from "../ui/Button";
import { entityPath } from "../ui/EntityLink";
import { More } from "../ui/More";
import { ActionError, ErrorNotice } from "../ui/Notice";
import { Ago } from "../ui/Time";
import { announce, undoBy } from "../ui/Toast";
import { useUrlState } from "../ui/useUrlState";
import { Card, Nothing, totalOf } from "./Card";
import { incidentPath } from "./Incidents";

const INBOX = graphql(`
  query Inbox($unreadOnly: Boolean, $first: Int!, $after: String) {
    inbox(unreadOnly: $unreadOnly, first: $first, after: $after) {
      nodes {
        summary
        reason
        isRead
        change {
          id
          at
          action
          after
          entity {
            urn
            ...Hosted
          }
        }
      }
      pageInfo {
        hasNextPage
        endCursor
      }
    }
  }
`);
// With their ids, so that marking them all can be undone.
const UNREAD = graphql(`
  query Unread {
    inbox(unreadOnly: true, first: 200) {
      totalCount
      totalIsExact
      nodes {
        change {
          id
        }
      }
    }
  }
`);
const MARK = graphql(`
  mutation MarkRead($ids: [ID!]!, $read: Boolean!) {
    markRead(input: { ids: $ids, read: $read })
  }
`);
const MARK_ALL = graphql(`
  mutation MarkAllRead($through: ID!) {
    markAllRead(input: { through: $through })
  }
`);

type Item = NonNullable<InboxQuery["inbox"]>["nodes"][number];

const PAGE_SIZE = 6;
const REASONS: Record<InboxReason, string> = {
  OWNER: "As an owner",
  FOLLOWER: "As a follower",
  REQUESTER: "You asked for it",
  ROLE: "For your role",
};

export function Inbox() {
  const [view, setView] = useUrlState("inbox", "all");
  const unreadOnly = view === "unread";
  const pages = usePages(INBOX, { unreadOnly, first: PAGE_SIZE }, (data) => data.inbox, {
    isLive: true,
  });
  const counting = useGraph(UNREAD, {}, { isLive: true });
  const unread = counting.data?.inbox;
  const [mark, markAll] = [useAction(MARK), useAction(MARK_ALL)];
  const newest = pages.nodes[0]?.change.id;

  async function toggle({ change: { id }, isRead }: Item) {
    if (!(await mark.run({ ids: [id], read: !isRead })) || !unreadOnly) return;
    announce("Marked as read.", undoBy(MARK, { ids: [id], read: false }));
  }
  async function readAll(through: string) {
    const ids = unread?.nodes.map(({ change }) => change.id) ?? [];
    const undo = ids.length === unread?.totalCount ? undoBy(MARK, { ids, read: false }) : undefined;
    if (await markAll.run({ through })) announce("Marked all as read.", undo);
  }
  const toolbar = (
    <>
      <div className="wrap">
        <Button aria-pressed={!unreadOnly} onClick={() => setView("all")}>
          All
        </Button>
        <Button aria-pressed={unreadOnly} onClick={() => setView("unread")}>
          Unread
        </Button>
        <span className="push">
          <Button
            variant="quiet"
            icon={CheckCheck}
            disabled={markAll.running || !newest}
            disabledReason={unread?.totalCount === 0 ? "Nothing is unread." : undefined}
            onClick={() => newest && void readAll(newest)}
          >
            Mark all read
          </Button>
        </span>
      </div>
      <ActionError error={mark.error ?? markAll.error} />
      {!pages.errors.length && (
        <ErrorNotice error={counting.errors[0]} onRetry={counting.refresh} />
      )}
    </>
  );
  const count = totalOf(unread);
  return (
    <Card
      title="Inbox"
      count={count && `${count} unread`}
      query={pages}
      select={(data) => data.inbox}
      toolbar={(newest || unreadOnly) && toolbar}
    >
      {() =>
        pages.nodes.length ? (
          <>
            <ul className="home-list">
              {pages.nodes.map((item) => (
                <Entry
                  key={item.change.id}
                  item={item}
                  onOpen={() => item.isRead || void mark.run({ ids: [item.change.id], read: true })}
                  onToggle={() => void toggle(item)}
                />
              ))}
            </ul>
            <More pages={pages} />
          </>
        ) : unreadOnly ? (
          <p className="muted">Nothing is unread.</p>
        ) : (
          <Nothing>Others’ changes to what you own or follow show here for 30 days.</Nothing>
        )
      }
    </Card>
  );
}

function Entry({ item, onOpen, onToggle }: { item: Item; onOpen(): void; onToggle(): void }) {
  const { summary, reason, isRead, change } = item;
  const path = pathOf(change);
  return (
    <li className={isRead ? "entry" : "entry unread"}>
      <div className="grow">
        {!isRead && <span className="visually-hidden">Unread: </span>}
        {path ? (
          <Link to={path} className="summary" onClick={onOpen}>
            {summary}
          </Link>
        ) : (
          <span className="summary">{summary}</span>
        )}
        {change.entity && <Host of={change.entity} />}
        <div className="muted small">
          {REASONS[reason]} · <Ago at={change.at} />
        </div>
      </div>
      <Button
        variant="quiet"
        icon={isRead ? Mail : Check}
        label={isRead ? "Mark as unread" : "Mark as read"}
        onClick={onToggle}
      />
    </li>
  );
}

/** The page on which to look into it. What is gone has none. */
function pathOf({ action, after, entity }: Item["change"]): string | undefined {
  const incident = (after as { incident?: unknown } | null)?.incident;
  if (/^(INCIDENT_|MONITOR_FIRED)/.test(action) && typeof incident === "string") {
    return incidentPath(incident);
  }
  if (action.startsWith("SYNC_")) return "/admin?tab=sources";
  if (action === "ACCESS_REQUESTED") return "/queue?tab=access";
  if (action === "ACCESS_DECIDED") return "/requests";
  if (action === "TAG_SUGGESTED") return "/queue?tab=personal-data";
  if (!entity) return undefined;
  if (action.startsWith("QUALITY_")) return entityPath(entity.urn, { tab: "quality" });
  if (action.startsWith("JOB_")) return entityPath(entity.urn, { tab: "runs" });
  return entityPath(entity.urn, action === "LINEAGE_CHANGED" ? { tab: "lineage" } : {});
}
