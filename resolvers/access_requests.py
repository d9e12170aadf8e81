"""Asking for access to a table, and deciding that."""

from datetime import datetime
from typing import Annotated

import strawberry

from lakegraph.model import governance as model
from lakegraph.model.capability import Capability
from lakegraph.model.governance import AccessDecision, AccessRequestState
from lakegraph.model.paging import Page
from resolvers.annotations import WHAT_TO_CHANGE
from resolvers.catalog import Table
from resolvers.context import Info
from resolvers.entities import Entity
from resolvers.fields import Guard, described, optional, root_field
from resolvers.paging import DEFAULT_PAGE, WARNINGS, After, First, ListWarning, Paged, page_request
from resolvers.refs import RefInput

State = Annotated[AccessRequestState | None, strawberry.argument(description="Keeps only these.")]


@strawberry.type(
    description="Someone's wish to read a schema, a table or a column. It looks the same to them "
    "whether or not one that they cannot see exists."
)
class AccessRequest:
    id: strawberry.ID = described("Opaque. `node` does not take it.")
    requester: str = described("Who asked.")
    asked_for: str = described("The name as they gave it, or the key of a restricted node.")
    entity: Entity | None = described("The schema, table or column, if you see it.")
    table: Table | None = described("The table, or the column's table, if you see it.")
    reason: str = described("Why they need it.")
    requested_at: datetime = described("When they asked.")
    state: AccessRequestState = described("How far it has come.")
    decided_by: str | None = described("Who closed it.")
    decided_at: datetime | None = described("When.")
    note: str | None = described("What they said with that.")
    problem: str | None = described("For those who may decide: why the last grant failed.")


@strawberry.type(description="A page of requests, newest first.")
class AccessRequestConnection(Paged[AccessRequest]):
    warnings: list[ListWarning] = described(WARNINGS)


@strawberry.input(description="Something to be allowed to read. Give `ref` or `nodeKey`.")
class RequestAccessInput:
    reason: str = described("For its owner to read.")
    ref: RefInput | None = optional("The schema, table or column. You need not see it.")
    node_key: str | None = optional("The `key` of a restricted node in a lineage graph.")


@strawberry.input(description="An answer to an open request.")
class DecideAccessRequestInput:
    id: strawberry.ID = described("The request.")
    decision: AccessDecision = described("The answer.")
    note: str | None = optional("For the requester to read.")


@strawberry.input(description="An open request of your own.")
class WithdrawAccessRequestInput:
    id: strawberry.ID = described("The request.")


@strawberry.type(description="The result of a change to a request.")
class AccessRequestPayload:
    request: model.AccessRequest = described("As it is now.", graphql_type=AccessRequest)


@strawberry.type
class AccessRequestQuery:
    @root_field(AccessRequestConnection | None, needs=Guard.SIGHT, description="Those you made.")
    async def my_access_requests(
        self, info: Info, state: State = None, first: First = DEFAULT_PAGE, after: After = None
    ) -> Page[model.AccessRequest]:
        service, request = (
            info.context.services.governance.access_requests,
            page_request(first, after),
        )
        return await service.page(info.context.caller, state, request, are_own=True)

    @root_field(
        AccessRequestConnection | None,
        needs=Guard.SIGHT,
        description="Those for the schemas and tables on which you have `DECIDE_ACCESS`, and for "
        "their columns. One person's requests for one thing are listed and decided as one.",
    )
    async def access_requests(
        self, info: Info, state: State = None, first: First = DEFAULT_PAGE, after: After = None
    ) -> Page[model.AccessRequest]:
        service, request = (
            info.context.services.governance.access_requests,
            page_request(first, after),
        )
        return await service.page(info.context.caller, state, request, are_own=False)


@strawberry.type
class AccessRequestMutation:
    @root_field(
        AccessRequestPayload | None,
        needs=Guard.SIGHT,
        description="Asks its owners for SELECT. A repeat gives the open request its new reason.",
    )
    async def request_access(
        self, info: Info, input: Annotated[RequestAccessInput, WHAT_TO_CHANGE]
    ) -> AccessRequestPayload:
        service = info.context.services.governance.access_requests
        ref = input.ref.to_model() if input.ref else None
        ask = service.ask(info.context.caller, ref, input.node_key, input.reason)
        return AccessRequestPayload(request=await info.context.written(ask))

    @root_field(
        AccessRequestPayload | None,
        needs=Capability.DECIDE_ACCESS,
        description="Closes another person's request. If its grant fails, it stays open.",
    )
    async def decide_access_request(
        self, info: Info, input: Annotated[DecideAccessRequestInput, WHAT_TO_CHANGE]
    ) -> AccessRequestPayload:
        service = info.context.services.governance.access_requests
        decide = service.decide(info.context.caller, input.id, input.decision, input.note)
        return AccessRequestPayload(request=await info.context.written(decide))

    @root_field(AccessRequestPayload | None, needs=Guard.SIGHT, description="Closes your own.")
    async def withdraw_access_request(
        self, info: Info, input: Annotated[WithdrawAccessRequestInput, WHAT_TO_CHANGE]
    ) -> AccessRequestPayload:
        withdraw = info.context.services.governance.access_requests.withdraw(
            info.context.caller, input.id
        )
        return AccessRequestPayload(request=await info.context.written(withdraw))
