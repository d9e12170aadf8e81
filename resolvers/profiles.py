"""Starting a table's profile, and saving its schedule."""

import strawberry

from lakegraph.model import entities, profiles
from lakegraph.model.capability import Capability
from resolvers.catalog import Table
from resolvers.context import Info
from resolvers.fields import Input, described, mutation, optional
from resolvers.profile_types import COLUMNS, FIRST_ROWS, MAX_ROWS, SAMPLE, TableProfile
from resolvers.refs import RefInput
from resolvers.scalars import BigInt


@strawberry.input(description="A table to profile, and which of its columns and rows to read.")
class RunProfileInput:
    ref: RefInput = described("The table or view to profile.")
    columns: list[str] | None = optional(COLUMNS)
    sample_percent: float | None = optional(SAMPLE)
    max_rows: BigInt | None = optional(MAX_ROWS)
    first_rows: bool = described(FIRST_ROWS, default=False)

    def to_options(self) -> profiles.ProfileOptions:
        return profiles.ProfileOptions(
            self.columns, self.sample_percent, self.max_rows, self.first_rows
        )


@strawberry.input(description="When to profile a table, and what to read then.")
class SetProfileScheduleInput(RunProfileInput):
    schedule: str | None = optional("Cron, five fields, in UTC. Null removes the schedule.")


@strawberry.type(description="A profile that has been started.")
class ProfilePayload:
    table: entities.Table = described("The table that is being profiled.", graphql_type=Table)
    profile: profiles.TableProfile = described(
        "Follow it with `Table.profile(id:)`.", graphql_type=TableProfile
    )


@strawberry.type(description="The result of a change to a profile's schedule.")
class ProfileSchedulePayload:
    table: entities.Table = described("The table, with its new schedule.", graphql_type=Table)


@strawberry.type
class ProfileMutation:
    @mutation(needs=Capability.EDIT_QUALITY)
    async def run_profile(self, info: Info, input: Input[RunProfileInput]) -> ProfilePayload:
        """Profiles a table as you, in one statement. Returns at once, with the profile RUNNING.
        If you have the same profile running, it returns that one.
        """
        runner, ref = info.services.profiles.runner, input.ref.to_model()
        profile = await runner.request(info.caller, ref, input.to_options())
        return ProfilePayload(table=profile.table, profile=profile)

    @mutation(needs=Capability.EDIT_QUALITY)
    async def set_profile_schedule(
        self, info: Info, input: Input[SetProfileScheduleInput]
    ) -> ProfileSchedulePayload:
        """Replaces or removes the schedule on which a table is profiled."""
        schedules, ref = info.services.profiles.schedules, input.ref.to_model()
        table = await schedules.save(info.caller, ref, input.schedule, input.to_options())
        return ProfileSchedulePayload(table=table)
