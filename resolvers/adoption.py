"""How much a workspace is used, for its stewards."""

from datetime import datetime
from typing import Annotated

import strawberry

from lakegraph.model import adoption as model
from lakegraph.model.paging import Page
from resolvers.context import Info
from resolvers.fields import Guard, Input, argument, described, mutation, root_field
from resolvers.paging import DEFAULT_PAGE, After, Connection, First, page_request

DEFAULT_DAYS = 30
Days = Annotated[int, argument(f"How many UTC days, up to {model.MAX_DAYS}. Today is the last.")]


@strawberry.type(description="One UTC day's users.")
class ActiveDay:
    start: datetime = described("The day's first instant.")
    user_count: int = described("How many people called the API on it.")


@strawberry.type(description="A period's users and searches. What API keys do is not counted.")
class Adoption:
    days: list[ActiveDay] = described(
        "The days that these figures are for, oldest first. Those before the earliest record are "
        "left out."
    )
    active_user_count: int = described("How many different people called the API.")
    search_count: int = described(
        "The searches by text that had no filter and no warning. One person's repeats on one day "
        "count once in each process."
    )
    empty_search_count: int = described("How many of those found nothing that their user sees.")


@strawberry.type(description="Words that people searched for in vain, and sent to the stewards.")
class ReportedSearch:
    text: str = described("The words, in lower case. They do not show that anything has this name.")
    user_count: int = described("How many people sent them.")
    last_day: datetime = described("The start of the last UTC day on which someone did.")


@strawberry.type(description="How long access requests wait. Withdrawn ones are not counted.")
class AccessRequestTimes:
    decided_count: int = described("How many were decided in the period.")
    median_seconds: float | None = described("Their median wait. Null if there are none.")
    longest_seconds: float | None = described("Their longest wait. Null if there are none.")
    open_count: int = described("How many are waiting now, whenever they were made.")
    oldest_open_at: datetime | None = described("When the oldest of those was made.")
    is_exact: bool = described("False if a catalog is down, whose requests are then left out.")


@strawberry.input(description="A search that did not find what you looked for.")
class SearchReportInput:
    text: str = described("The words that you searched for.")


@strawberry.type
class AdoptionQuery:
    @root_field(Adoption | None, needs=Guard.STEWARD)
    async def adoption(self, info: Info, days: Days = DEFAULT_DAYS) -> model.Adoption:
        """How many people used this workspace, and how many of their searches found nothing."""
        return await info.services.workspaces.adoption.figures(info.caller, days)

    @root_field(Connection[ReportedSearch] | None, needs=Guard.STEWARD)
    async def reported_searches(
        self,
        info: Info,
        days: Days = DEFAULT_DAYS,
        first: First = DEFAULT_PAGE,
        after: After = None,
    ) -> Page[model.ReportedSearch]:
        """What was sent with `reportSearch` in the period, the most wanted first."""
        service = info.services.workspaces.adoption
        return await service.reported(info.caller, days, page_request(first, after))

    @root_field(AccessRequestTimes | None, needs=Guard.STEWARD)
    async def access_request_times(
        self, info: Info, days: Days = DEFAULT_DAYS
    ) -> model.AccessRequestTimes:
        """How long it takes to decide the requests for the schemas, tables and columns that you
        see.
        """
        return await info.services.governance.request_times.times(info.caller, days)


@strawberry.type
class AdoptionMutation:
    @mutation(needs=Guard.VISIBLE)
    async def report_search(self, info: Info, input: Input[SearchReportInput]) -> bool:
        """Shows these words to the workspace's stewards, without your name. No query stores a
        search's words. Your last 50 are kept, for `retention.activity_days`. Returns true.
        """
        await info.services.workspaces.adoption.report(info.caller, input.text)
        return True

    @mutation(needs=Guard.VISIBLE)
    async def withdraw_search_report(self, info: Info, input: Input[SearchReportInput]) -> bool:
        """Deletes your own report of these words, if there is one. Returns true."""
        await info.services.workspaces.adoption.withdraw(info.caller, input.text)
        return True
