"""Requests for access to a table, and decisions on them."""

from datetime import datetime
from typing import Annotated

import strawberry

from lakegraph.model import governance as model
from lakegraph.model.capability import Capability
from lakegraph.model.governance import AccessDecision, AccessRequestState
from lakegraph.model.paging import Page
from resolvers.catalog import Table
from resolvers.context import Info
from resolvers.entities import Entity
from resolvers.fields import Guard, Input, argument, described, mutation, optional, root_field
from resolvers.nodes import Node
from resolvers.paging import (
    DEFAULT_PAGE,
    After,
    CountedConnection,
    First,
    page_request,
)
from resolvers.refs import RefInput

State = Annotated[AccessRequestState | None, argument("Keeps only those with this value.")]


@strawberry.type(
    description="A request to read a schema, table or column. It looks the same to the "
    "requester whether that is hidden or does not exist."
)
class AccessRequest(Node):
    id: strawberry.ID = described("For `decideAccessRequest`, `withdrawAccessRequest` and `node`.")
    requester: str = described("The name of the user who asked.")
    asked_for: str = described("The name as they gave it, or the key of a restricted node.")
    entity: Entity | None = described("The schema, table or column, if you see it.")
    table: Table | None = described("The table, or the column's table, if you see it.")
    reason: str = described("Why they need it.")
    requested_at: datetime = described("When they asked.")
    state: AccessRequestState = described("Whether it is still open, or how it was closed.")
    decided_by: str | None = described(
        "The user who decided or withdrew it. Null while it is open."
    )
    decided_at: datetime | None = described("When it was closed. Null while it is open.")
    note: str | None = described("The comment on the decision.")
    problem: str | None = described("Why the last grant failed. Only those who may decide see it.")


@strawberry.type(description="A page of requests, newest first.")
class AccessRequestConnection(CountedConnection[AccessRequest]):
    pass


@strawberry.input(description="What you want to read. Give `ref` or `nodeKey`.")
class RequestAccessInput:
    reason: str = described("Why you need it, for its owner to read.")
    ref: RefInput | None = optional("The schema, table or column. You need not see it.")
    node_key: str | None = optional("The `key` of a restricted node in a lineage graph.")


@strawberry.input(description="A decision on an open request.")
class DecideAccessRequestInput:
    id: strawberry.ID = described("The `id` of one of `accessRequests`.")
    decision: AccessDecision = described(
        "Whether to grant the access, only approve it, or decline it."
    )
    note: str | None = optional("For the requester to read.")


@strawberry.input(description="An open request of your own.")
class WithdrawAccessRequestInput:
    id: strawberry.ID = described("The `id` of one of `myAccessRequests`.")


@strawberry.type(description="The result of a change to a request.")
class AccessRequestPayload:
    request: model.AccessRequest = described(
        "The request, in the state that the change left it in.", graphql_type=AccessRequest
    )
    is_repeat: bool = described("`requestAccess` found it open already, and replaced its reason.")


@strawberry.type
class AccessRequestQuery:
    @root_field(AccessRequestConnection | None, needs=Guard.VISIBLE)
    async def my_access_requests(
        self, info: Info, state: State = None, first: First = DEFAULT_PAGE, after: After = None
    ) -> Page[model.AccessRequest]:
        """The requests that you have made, newest first."""
        service, request = info.services.governance.access_requests, page_request(first, after)
        return await service.page(info.caller, state, request, are_own=True)

    @root_field(AccessRequestConnection | None, needs=Guard.VISIBLE)
    async def access_requests(
        self, info: Info, state: State = None, first: First = DEFAULT_PAGE, after: After = None
    ) -> Page[model.AccessRequest]:
        """The requests for the schemas and tables on which you have `DECIDE_ACCESS`, and for their
        columns. One person's requests for one thing are listed and decided as one.
        """
        service, request = info.services.governance.access_requests, page_request(first, after)
        return await service.page(info.caller, state, request, are_own=False)


@strawberry.type
class AccessRequestMutation:
    @mutation(needs=Guard.VISIBLE)
    async def request_access(
        self, info: Info, input: Input[RequestAccessInput]
    ) -> AccessRequestPayload:
        """Asks the owners for SELECT. Repeating an open request replaces its reason."""
        service = info.services.governance.access_requests
        ref = input.ref.to_model() if input.ref else None
        request, is_repeat = await service.ask(info.caller, ref, input.node_key, input.reason)
        return AccessRequestPayload(request=request, is_repeat=is_repeat)

    @mutation(needs=Capability.DECIDE_ACCESS)
    async def decide_access_request(
        self, info: Info, input: Input[DecideAccessRequestInput]
    ) -> AccessRequestPayload:
        """Closes another person's request. If its grant fails, it stays open."""
        service = info.services.governance.access_requests
        request = await service.decide(info.caller, input.id, input.decision, input.note)
        return AccessRequestPayload(request=request, is_repeat=False)

    @mutation(needs=Guard.VISIBLE)
    async def withdraw_access_request(
        self, info: Info, input: Input[WithdrawAccessRequestInput]
    ) -> AccessRequestPayload:
        """Closes an open request of your own as WITHDRAWN."""
        request = await info.services.governance.access_requests.withdraw(info.caller, input.id)
        return AccessRequestPayload(request=request, is_repeat=False)
