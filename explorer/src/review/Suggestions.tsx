import { Check, ShieldCheck, X } from "lucide-react";
import { useState } from "react";

import { useAction } from "../api/useAction";
import { reloadPage } from "../api/useGraph";
import { usePages } from "../api/usePages";
import { graphql } from "../generated";
import type { TagSuggestionsQuery } from "../generated/graphql";
import { Button } from "../ui/Button";
import { EntityLink } from "../ui/EntityLink";
import { sentence } from "../ui/format";
import { More } from "../ui/More";
import { Empty, ErrorNotice } from "../ui/Notice";
import { Panel } from "../ui/Panel";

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

type Suggestion = NonNullable<TagSuggestionsQuery["tagSuggestions"]>["nodes"][number];

export function Suggestions() {
  const pages = usePages(SUGGESTIONS, {}, (data) => data.tagSuggestions, { fresh: true });
  const review = useAction(REVIEW);
  const [done, setDone] = useState("");
  async function decide({ column, tag }: Suggestion, confirmed: boolean) {
    const ref = { urn: column.urn };
    if (await review.run({ input: { ref, tag, confirmed, expectedState: "UNREVIEWED" } })) {
      setDone(`${confirmed ? "Confirmed" : "Rejected"} ${tag} on ${column.qualifiedName}.`);
    } else await reloadPage();
  }
  const toolbar = (
    <span className="muted" role="status">
      {done || "Policies act on a confirmed tag. A rejected one is not suggested again."}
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
          <ErrorNotice error={review.error} />
          {pages.nodes.length > 0 && (
            <table className="grid">
              <thead>
                <tr>
                  <th>Column</th>
                  <th>Table</th>
                  <th>Tag</th>
                  <th>Why</th>
                  <th>
                    <span className="visually-hidden">Decision</span>
                  </th>
                </tr>
              </thead>
              <tbody>
                {pages.nodes.map((each) => (
                  <tr key={each.column.urn + each.tag}>
                    <th scope="row">
                      <EntityLink urn={each.column.urn}>{each.column.path}</EntityLink>
                    </th>
                    <td>{each.column.dataset.qualifiedName}</td>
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
              </tbody>
            </table>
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
