import { Check, ShieldCheck, X } from "lucide-react";

import { useAction } from "../api/useAction";

import { usePages } from "../api/usePages";
import { Host } from "../entity/Host";
import { graphql } from "../generated";
import type { TagSuggestionsQuery } from "../generated/graphql";
import { Button } from "../ui/Button";
import { EntityLink } from "../ui/EntityLink";
import { sentence } from "../ui/format";
import { More } from "../ui/More";
import { ActionError, Empty } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { Table } from "../ui/Table";
import { announce, undoBy } from "../ui/Toast";

const SUGGESTIONS = graphql(`
  query TagSuggestions($after: String) {
    tagSuggestions(first: 50, after: $after) {
      nodes {
        tag
        basis
        personalData
        column {
          urn
          path
          qualifiedName
          dataset {
            qualifiedName
            ...Hosted
          }
        }
        origin {
          urn
          qualifiedName
        }
      }
      pageInfo {
        hasNextPage
        endCursor
      }
    }
  }
`);
const REVIEW = graphql(`
  mutation ReviewTag($input: ReviewTagInput!) {
    reviewTag(input: $input) {
      __typename
    }
  }
`);
const UNREJECT = graphql(`
  mutation UnrejectTag($input: UndoTagRejectionInput!) {
    undoTagRejection(input: $input) {
      __typename
    }
  }
`);

type Suggestion = NonNullable<TagSuggestionsQuery["tagSuggestions"]>["nodes"][number];

export function Suggestions() {
  const pages = usePages(SUGGESTIONS, {}, (data) => data.tagSuggestions);
  const review = useAction(REVIEW);

  async function decide({ column, tag }: Suggestion, confirmed: boolean) {
    const ref = { urn: column.urn };
    const input = { ref, tag, confirmed, expectedState: "UNREVIEWED" as const };
    if (!(await review.run({ input }))) return;
    const what = `${tag} on ${column.qualifiedName}.`;
    if (confirmed) announce(`Confirmed ${what}`);
    else announce(`Rejected ${what}`, undoBy(UNREJECT, { input: { ref, tag } }));
  }
  const toolbar = (
    <span className="muted">
      Policies act on a confirmed tag. A rejected one is not suggested again.
    </span>
  );
  return (
    <Panel
      query={pages}
      what="suggestions"
      select={(data) => data.tagSuggestions}
      toolbar={toolbar}
    >
      {() => (
        <>
          <ActionError error={review.error} />
          {pages.nodes.length > 0 && (
            <Table
              headings={["Column", "Table", "Tag", "Why", { text: "Decision", look: "hidden" }]}
            >
              {pages.nodes.map((each) => (
                <tr key={each.column.urn + each.tag}>
                  <th scope="row">
                    <EntityLink urn={each.column.urn}>{each.column.path}</EntityLink>
                  </th>
                  <td>
                    {each.column.dataset.qualifiedName}
                    <Host of={each.column.dataset} />
                  </td>
                  <td>
                    <span className="badge warning">{each.tag}</span>
                  </td>
                  <td className="muted">
                    <Why {...each} />
                  </td>
                  <td>
                    <div className="row decision">
                      <Button
                        icon={Check}
                        disabled={review.running}
                        onClick={() => void decide(each, true)}
                      >
                        Confirm
                      </Button>
                      <Button
                        icon={X}
                        variant="quiet"
                        disabled={review.running}
                        onClick={() => void decide(each, false)}
                      >
                        Reject
                      </Button>
                    </div>
                  </td>
                </tr>
              ))}
            </Table>
          )}
          {!pages.nodes.length && !pages.loadMore && (
            <Empty icon={ShieldCheck} title="No suggestions are waiting" />
          )}
          <More pages={pages} />
        </>
      )}
    </Panel>
  );
}

function Why({ basis, personalData, origin }: Suggestion) {
  const kind = personalData ? `: ${sentence(personalData).toLowerCase()}` : "";
  if (basis === "NAME") return `Its name${kind}`;
  if (basis === "VALUES") return `Its sampled values${kind}`;
  if (basis === "SOURCE") return "A source gave it the tag";
  return (
    <p>
      Its values come from{" "}
      {origin ? (
        <EntityLink urn={origin.urn}>{origin.qualifiedName}</EntityLink>
      ) : (
        "a column that has the tag"
      )}
    </p>
  );
}
