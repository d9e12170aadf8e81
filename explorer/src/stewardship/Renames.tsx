import { CircleCheck } from "lucide-react";
import { useState } from "react";

import { useAction } from "../api/useAction";
import { usePages } from "../api/usePages";
import { graphql } from "../generated";
import type { LeftBehindQuery } from "../generated/graphql";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { EntityLink } from "../ui/EntityLink";
import { Form, Labelled } from "../ui/Form";
import { KindIcon } from "../ui/KindIcon";
import { More } from "../ui/More";
import { Empty } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { Table } from "../ui/Table";
import { announce } from "../ui/Toast";
import { useDraft } from "../ui/useDraft";

const LEFT_BEHIND = graphql(`
  query LeftBehind($after: String) {
    leftBehind(first: 50, after: $after) {
      nodes {
        urn
        kind
        qualifiedName
        suggestions {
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
const MOVE = graphql(`
  mutation MoveMetadata($input: MoveMetadataInput!) {
    moveMetadata(input: $input) {
      entity {
        qualifiedName
      }
    }
  }
`);
const REJECT = graphql(`
  mutation RejectRename($urn: String!) {
    rejectRename(input: { ref: { urn: $urn } }) {
      __typename
    }
  }
`);

type Gone = NonNullable<LeftBehindQuery["leftBehind"]>["nodes"][number];
type Successor = Gone["suggestions"][number];

export function Renames() {
  const pages = usePages(LEFT_BEHIND, {}, (data) => data.leftBehind);
  // Neither decision can be undone, so each asks first.
  const [moving, setMoving] = useState<{ gone: Gone; to?: Successor }>();
  const [rejecting, setRejecting] = useState<Successor>();
  const toolbar = (
    <span className="muted">
      Tables and columns that are gone, and that have metadata or seem to be renamed.
    </span>
  );
  return (
    <>
      <Panel query={pages} what="renames" select={(data) => data.leftBehind} toolbar={toolbar}>
        {() => (
          <>
            {pages.nodes.length > 0 && (
              <Table
                aria-label="Renames"
                headings={["Gone", "Probably now", { text: "Actions", look: "hidden" }]}
              >
                {pages.nodes.map((gone) => (
                  <tr key={gone.urn}>
                    <th scope="row">
                      <div className="row">
                        <KindIcon kind={gone.kind} />
                        {gone.qualifiedName}
                      </div>
                    </th>
                    <td>
                      {!gone.suggestions.length && <span className="muted">No suggestion</span>}
                      {gone.suggestions.map((to) => (
                        <div key={to.urn} className="wrap">
                          <EntityLink urn={to.urn}>{to.qualifiedName}</EntityLink>
                          <Button onClick={() => setMoving({ gone, to })}>Accept</Button>
                          <Button variant="quiet" onClick={() => setRejecting(to)}>
                            Reject
                          </Button>
                        </div>
                      ))}
                    </td>
                    <td>
                      <div className="row decision">
                        <Button onClick={() => setMoving({ gone })}>Give its new name</Button>
                      </div>
                    </td>
                  </tr>
                ))}
              </Table>
            )}
            {!pages.nodes.length && !pages.loadMore && (
              <Empty icon={CircleCheck} title="No renames are waiting" />
            )}
            <More pages={pages} />
          </>
        )}
      </Panel>
      {moving && <Move {...moving} onClose={() => setMoving(undefined)} />}
      {rejecting && <Reject successor={rejecting} onClose={() => setRejecting(undefined)} />}
    </>
  );
}

function Move({ gone, to, onClose }: { gone: Gone; to?: Successor; onClose: () => void }) {
  const move = useAction(MOVE);
  const [name = "", setName] = useDraft<string>(`successor ${gone.urn}`);
  function finish() {
    setName(undefined);
    onClose();
  }
  async function submit() {
    const done = await move.run({
      input: { from: { urn: gone.urn }, to: to ? { urn: to.urn } : { name: name.trim() } },
    });
    if (!done) return;
    finish();
    announce(`Moved the metadata to ${done.moveMetadata?.entity.qualifiedName}.`);
  }
  return (
    <Dialog title={`Move the metadata of ${gone.qualifiedName}`} onClose={onClose}>
      <Form submit="Move" action={move} onSubmit={submit} onCancel={finish}>
        {!to && (
          <Labelled label="Its full name now">
            <input
              required
              placeholder={`catalog.schema.table${gone.kind === "COLUMN" ? ".column" : ""}`}
              value={name}
              onChange={(event) => setName(event.target.value)}
            />
          </Labelled>
        )}
        <p>
          Its description, tags, owners, rules, lineage and history go to{" "}
          {to ? <strong>{to.qualifiedName}</strong> : "that name"}, which keeps what it has. This
          cannot be undone.
        </p>
      </Form>
    </Dialog>
  );
}

function Reject({
  successor: { urn, qualifiedName },
  onClose,
}: {
  successor: Successor;
  onClose: () => void;
}) {
  const reject = useAction(REJECT);
  return (
    <Dialog title={`${qualifiedName} is no rename`} onClose={onClose}>
      <Form
        submit="Reject"
        action={reject}
        onSubmit={async () => (await reject.run({ urn })) && onClose()}
        onCancel={onClose}
      >
        <p>
          It is not suggested again, for anything that is gone. A mask that it has only through this
          suggestion is lifted.
        </p>
      </Form>
    </Dialog>
  );
}
