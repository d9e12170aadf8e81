"""A user's leaks through copies, and a steward's acceptance of some."""

from datetime import datetime
from typing import Annotated

import strawberry

from lakegraph.governance.leaks.service import LeakRequest
from lakegraph.model import leaks as model
from lakegraph.model.annotations import OwnerStatus
from lakegraph.model.leaks import LeakGapCode, Restriction, ValueFlow
from resolvers.context import Info
from resolvers.datasets import Column
from resolvers.entities import Entity
from resolvers.fields import Guard, Input, argument, described, mutation, optional, root_field
from resolvers.jobs import DataJob
from resolvers.lineage import WARNINGS, SourceWarning
from resolvers.paging import DEFAULT_PAGE, After, Connection, First, page_request
from resolvers.refs import RefInput
from resolvers.vocabulary import Owner

_FROM_TOKEN = "for catalogs that grants decide. Left out: those of the user's latest token."
_UNKNOWN = "Null if they are not known."


@strawberry.type(description="A column on the path of a leak.")
class LeakStep:
    column: Column = described("The column, or the field inside one, that the values reach.")
    job: DataJob | None = described("The job that writes it. Null for a view or a direct edge.")
    sources: list[str] = described("The sources that report this step, such as a dbt project.")
    flow: ValueFlow = described("How much it keeps of the column before.")


@strawberry.type(description="A steward's decision that some leaks are intended.")
class LeakAcceptance:
    origin: Entity = described("The denied column, or the table, schema or catalog that has it.")
    copy: Entity = described("The readable column, or what has it.")
    user: str | None = described("Whose leaks it covers. Null for every user's.")
    reason: str = described("Why they are intended.")
    actor: str = described("The name of the steward who accepted them.")
    at: datetime = described("When that was decided.")


@strawberry.type(description="A column that is kept from a user, and a copy that they can read.")
class AccessLeak:
    origin: Column = described("The column that the engine denies or masks.")
    origin_name: str = described("Its full name in the catalog that does so.")
    restriction: Restriction = described("How it is kept from the user.")
    copy: Column = described("The column that they can read.")
    copy_name: str = described("Its full name in the catalog that lets them.")
    is_second_catalog: bool = described("The copy is the origin itself, in another catalog.")
    flow: ValueFlow = described(
        "How much of the values the copy keeps, by the path that keeps most."
    )
    path: list[LeakStep] = described(
        "That path, from the column after the origin to the copy. Empty for a second catalog."
    )
    job: DataJob | None = described(
        "The job that makes the copy. Null for a view or a direct edge."
    )
    owners: list[Owner] = described("The copy's nearest owners, and its job's.")
    tags: list[str] = described("The governed tags of the two columns, and of what holds them.")
    doubt: str | None = described("Why it may be no leak. Null if the engine has confirmed it.")
    has_read: bool | None = described(
        "Whether a recorded query of the user read the copy. Null if nothing observed its "
        "engine, or if a query's user or columns are not known."
    )
    last_read_at: datetime | None = described("When the last such query ran.")
    acceptance: LeakAcceptance | None = described("Null unless a steward has accepted it.")


@strawberry.type(description="Something that a leak report could not check.")
class LeakGap:
    code: LeakGapCode = described("Why not.")
    message: str = described("Why not, as text for users.")
    names: list[str] = described("The catalogs, tables or hops that it is about, up to 20.")
    name_count: int = described("How many those are.")


@strawberry.type(description="The user whom a leak report is about.")
class LeakSubject:
    name: str = described("The name that engines were asked as.")
    status: OwnerStatus = described("UNKNOWN may mean that the name is misspelt.")
    roles: list[str] | None = described(f"The roles that grants were applied to. {_UNKNOWN}")
    groups: list[str] | None = described(f"The groups that grants were applied to. {_UNKNOWN}")


@strawberry.type(description="A page of one user's leaks.")
class AccessLeakReport(Connection[AccessLeak]):
    user: LeakSubject = described("Whom it is about.")
    is_complete: bool = described(
        "There is no gap and no warning. Only then does an empty list mean that there is no leak."
    )
    gaps: list[LeakGap] = described("What could not be checked.")
    warnings: list[SourceWarning] = described(WARNINGS)
    restricted_column_count: int = described("How many denied or masked columns were followed.")
    accepted_count: int = described("How many of the leaks are accepted, whether listed or not.")


@strawberry.input(description="The leaks from one place into another.")
class WithdrawLeakAcceptanceInput:
    origin: RefInput = described("The denied column, or a table, schema or catalog.")
    copy: RefInput = described("The readable column, or a table, schema or catalog.")
    user: str | None = optional("Whose leaks. Left out: every user's.")


@strawberry.input(description="The leaks from one place into another, and why they are intended.")
class AcceptLeakInput(WithdrawLeakAcceptanceInput):
    reason: str = described("Why. Other stewards are shown it, and it is logged.")


@strawberry.type(description="The result of accepting leaks, or of withdrawing that.")
class LeakAcceptancePayload:
    acceptance: model.LeakAcceptance = described(
        "The acceptance that was given or withdrawn.", graphql_type=LeakAcceptance
    )


@strawberry.type
class LeakQuery:
    @root_field(AccessLeakReport | None, needs=Guard.STEWARD)
    async def access_leaks(
        self,
        info: Info,
        user: Annotated[str, argument("The user's name, as engines know it.")],
        roles: Annotated[list[str] | None, argument(f"Their roles, {_FROM_TOKEN}")] = None,
        groups: Annotated[list[str] | None, argument(f"Their groups, {_FROM_TOKEN}")] = None,
        within: Annotated[
            RefInput | None, argument("Follows only the columns of this catalog, schema or table.")
        ] = None,
        include_accepted: Annotated[bool | None, argument("Lists accepted leaks too.")] = False,
        first: First = DEFAULT_PAGE,
        after: After = None,
    ) -> model.LeakReport | None:
        """The readable copies of columns that an engine denies or masks for a user.

        It covers what you see, and is audited. Those with governed tags come first, and hashed and
        aggregated ones after plain ones. Null if `within` finds nothing.
        """
        ref = within.to_model() if within else None
        request = LeakRequest(user, roles, groups, ref, bool(include_accepted))
        leaks = info.services.governance.leaks
        return await leaks.report(info.caller, request, page_request(first, after))


@strawberry.type
class LeakMutation:
    @mutation(needs=Guard.STEWARD)
    async def accept_leak(self, info: Info, input: Input[AcceptLeakInput]) -> LeakAcceptancePayload:
        """Marks leaks as intended, and logs that.

        Unless both ends are columns, it covers only leaks that have no governed tag, out of tables
        that are denied whole.
        """
        service = info.services.governance.leak_acceptances
        ends = input.origin.to_model(), input.copy.to_model()
        acceptance = await service.accept(info.caller, *ends, input.user, input.reason)
        return LeakAcceptancePayload(acceptance=acceptance)

    @mutation(needs=Guard.STEWARD)
    async def withdraw_leak_acceptance(
        self, info: Info, input: Input[WithdrawLeakAcceptanceInput]
    ) -> LeakAcceptancePayload:
        """Undoes the `acceptLeak` that had the same origin, copy and user, and logs that."""
        service = info.services.governance.leak_acceptances
        ends = input.origin.to_model(), input.copy.to_model()
        acceptance = await service.withdraw(info.caller, *ends, input.user)
        return LeakAcceptancePayload(acceptance=acceptance)
