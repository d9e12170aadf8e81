import { ShieldCheck, ShieldQuestion } from "lucide-react";
import { useSearchParams } from "react-router";

import { usePages } from "../api/usePages";
import { graphql } from "../generated";
import type { LeaksQuery } from "../generated/graphql";
import { Form, Labelled } from "../ui/Form";
import { counted } from "../ui/format";
import { filled } from "../ui/ListField";
import { More } from "../ui/More";
import { Empty, Notice, Warnings } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { useDraft } from "../ui/useDraft";
import { isSame } from "../ui/useEdit";
import { useUrlState } from "../ui/useUrlState";
import { Check } from "./controls";
import { LeakList } from "./LeakList";

const LEAKS = graphql(`
  query Leaks(
    $user: String!
    $groups: [String!]
    $roles: [String!]
    $within: Ref
    $includeAccepted: Boolean!
    $after: String
  ) {
    accessLeaks(
      user: $user
      groups: $groups
      roles: $roles
      within: $within
      includeAccepted: $includeAccepted
      first: 50
      after: $after
    ) {
      totalCount
      acceptedCount
      restrictedColumnCount
      isComplete
      user {
        name
        status
        groups
        roles
      }
      gaps {
        message
        names
        nameCount
      }
      warnings {
        source
        message
      }
      nodes {
        ...Leak
      }
      pageInfo {
        hasNextPage
        endCursor
      }
    }
  }
`);

const FIELDS = [
  { name: "user", label: "User", placeholder: "As the engine knows them" },
  { name: "within", label: "Only out of (optional)", placeholder: "catalog.schema" },
  { name: "groups", label: "Groups (optional)", placeholder: "Those of their last sign-in" },
  { name: "roles", label: "Roles (optional)", placeholder: "Those of their last sign-in" },
] as const;

type Question = Record<(typeof FIELDS)[number]["name"], string>;

const listOf = (text: string) => (text ? filled(text.split(",")) : null);

export function Leaks() {
  const [params, setParams] = useSearchParams();
  const asked = Object.fromEntries(
    FIELDS.map(({ name }) => [name, params.get(name) ?? ""]),
  ) as Question;
  const [typed = asked, setTyped] = useDraft<Question>("leak report");
  const [accepted, setAccepted] = useUrlState("accepted");
  const variables = {
    user: asked.user,
    groups: listOf(asked.groups),
    roles: listOf(asked.roles),
    within: asked.within ? { name: asked.within } : null,
    includeAccepted: !!accepted,
  };
  // Each report asks the engines and is audited, so none is made in the background.
  const pages = usePages(LEAKS, variables, (data) => data.accessLeaks, {
    enabled: !!asked.user,
    readsTable: true,
  });
  function ask() {
    const next = new URLSearchParams(params);
    for (const { name } of FIELDS) {
      if (typed[name].trim()) next.set(name, typed[name].trim());
      else next.delete(name);
    }
    if (isSame([...next], [...params])) pages.refresh();
    else setParams(next);
    setTyped(undefined);
  }
  return (
    <div className="stack">
      <p className="muted">
        A leak is a column that an engine denies or masks for a user, with a copy that they can
        read. Each report goes into the audit log.
      </p>
      <Form submit="Find leaks" onSubmit={ask}>
        <div className="pairs">
          {FIELDS.map(({ name, label, placeholder }) => (
            <Labelled key={name} label={label}>
              <input
                required={name === "user"}
                placeholder={placeholder}
                value={typed[name]}
                onChange={({ target }) => setTyped({ ...typed, [name]: target.value })}
              />
            </Labelled>
          ))}
        </div>
      </Form>
      {asked.user && (
        <Panel
          query={pages}
          what="the report"
          select={(data) => data.accessLeaks}
          toolbar={
            <Check checked={!!accepted} onChange={(is) => setAccepted(is ? "true" : "")}>
              List accepted leaks too
            </Check>
          }
        >
          {(report) => (
            <>
              <Summary report={report} listsAccepted={!!accepted} />
              <LeakList user={report.user.name} leaks={pages.nodes} onChange={pages.refresh} />
              {!pages.nodes.length && (
                <Empty
                  icon={report.isComplete ? ShieldCheck : ShieldQuestion}
                  title={
                    !report.isComplete
                      ? "None found, but the check is incomplete"
                      : report.acceptedCount
                        ? "Every leak is accepted"
                        : "No leaks"
                  }
                />
              )}
              <More pages={pages} />
            </>
          )}
        </Panel>
      )}
    </div>
  );
}

interface SummaryProps {
  report: NonNullable<LeaksQuery["accessLeaks"]>;
  listsAccepted: boolean;
}

function Summary({ report, listsAccepted }: SummaryProps) {
  const { user, totalCount, acceptedCount, restrictedColumnCount, gaps, warnings } = report;
  const open = (totalCount ?? 0) - (listsAccepted ? acceptedCount : 0);
  return (
    <>
      <p>
        <strong>
          {counted(open, "open leak")} for {user.name}
          {!!user.groups?.length && `, in ${user.groups.join(", ")}`}.
        </strong>{" "}
        Accepted: {acceptedCount.toLocaleString("en")}. Denied or masked columns that were followed:{" "}
        {restrictedColumnCount.toLocaleString("en")}.
      </p>
      {user.status === "UNKNOWN" && (
        <Notice tone="warning">
          Nobody has signed in as {user.name}. The name may be misspelt.
        </Notice>
      )}
      {gaps.map(({ message, names, nameCount }) => (
        <Notice key={message} tone="warning">
          {message} {names.join(", ")}
          {nameCount > names.length &&
            `, and ${nameCount - names.length} more. Check one schema or table at a time to see those.`}
        </Notice>
      ))}
      <Warnings messages={warnings.map(({ source, message }) => `${source}: ${message}`)} />
    </>
  );
}
