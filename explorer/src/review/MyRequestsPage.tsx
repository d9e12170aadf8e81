import { useAction } from "../api/useAction";
import { usePages } from "../api/usePages";
import { graphql } from "../generated";
import { Button } from "../ui/Button";
import { More } from "../ui/More";
import { ActionError, Empty } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { RequestAccess } from "./RequestAccess";
import { RequestCard } from "./RequestCard";

const MINE = graphql(`
  query MyRequests($after: String) {
    myAccessRequests(first: 50, after: $after) {
      nodes {
        ...Request
      }
      pageInfo {
        hasNextPage
        endCursor
      }
    }
  }
`);
const WITHDRAW = graphql(`
  mutation Withdraw($id: ID!) {
    withdrawAccessRequest(input: { id: $id }) {
      __typename
    }
  }
`);

export function MyRequestsPage() {
  const pages = usePages(MINE, {}, (data) => data.myAccessRequests);
  const withdraw = useAction(WITHDRAW);
  return (
    <div className="page">
      <title>My requests · Lakegraph</title>
      <header className="page-header">
        <h1>My requests</h1>
      </header>
      <div className="page-body">
        <Panel
          query={pages}
          what="requests"
          select={(data) => data.myAccessRequests}
          toolbar={<RequestAccess variant="primary" />}
        >
          {() => (
            <>
              <ActionError error={withdraw.error} />
              {!pages.nodes.length && <Empty title="You have not asked for a table" />}
              <ul className="requests">
                {pages.nodes.map((request) => (
                  <RequestCard key={request.id} request={request}>
                    {request.state === "OPEN" && (
                      <Button
                        disabled={withdraw.running}
                        onClick={() => void withdraw.run({ id: request.id })}
                      >
                        Withdraw
                      </Button>
                    )}
                  </RequestCard>
                ))}
              </ul>
              <More pages={pages} />
            </>
          )}
        </Panel>
      </div>
    </div>
  );
}
