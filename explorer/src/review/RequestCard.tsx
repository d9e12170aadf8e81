import "./review.css";

import type { ReactNode } from "react";

import { graphql } from "../generated";
import type { RequestFragment } from "../generated/graphql";
import { EntityLink } from "../ui/EntityLink";
import { sentence } from "../ui/format";
import { Notice } from "../ui/Notice";
import { Ago } from "../ui/Time";

graphql(`
  fragment Request on AccessRequest {
    id
    requester
    askedFor
    reason
    requestedAt
    state
    decidedBy
    decidedAt
    note
    problem
    entity {
      urn
      qualifiedName
    }
  }
`);

const TONES = {
  OPEN: "info",
  GRANTED: "success",
  APPROVED: "success",
  DECLINED: "danger",
  WITHDRAWN: "",
};

/** What was asked for. A restricted node has only a key, which would tell the reader nothing. */
export function subjectOf({ entity, askedFor }: RequestFragment): string {
  if (entity) return entity.qualifiedName;
  return /^restricted:[\da-f]+$/.test(askedFor)
    ? "A restricted table in a lineage graph"
    : askedFor;
}

/** `children` are what can be done about it. */
export function RequestCard({
  request,
  children,
}: {
  request: RequestFragment;
  children?: ReactNode;
}) {
  const { entity, state, decidedBy, decidedAt } = request;
  return (
    <li className="card request">
      <div className="stack tight grow">
        <div className="wrap">
          <strong>
            {entity ? (
              <EntityLink urn={entity.urn}>{entity.qualifiedName}</EntityLink>
            ) : (
              subjectOf(request)
            )}
          </strong>
          <span className={`badge ${TONES[state]}`}>{sentence(state)}</span>
          <span className="muted">
            asked by {request.requester} <Ago at={request.requestedAt} />
          </span>
        </div>
        <p className="reason">{request.reason}</p>
        {decidedAt && (
          <p className="muted">
            {sentence(state)} by {decidedBy} <Ago at={decidedAt} />.{" "}
            {state === "APPROVED" && "The grant itself is made outside Lakegraph. "}
          </p>
        )}
        {request.note && <p className="reason">“{request.note}”</p>}
        {request.problem && (
          <Notice tone="warning">The last grant failed. {request.problem}</Notice>
        )}
      </div>
      {children}
    </li>
  );
}
