"""A workspace's models, and the profile that says where they come from."""

import strawberry

from lakegraph.model import workspace as model
from lakegraph.model.paging import Page
from lakegraph.model.workspace import ModelProfile
from resolvers.context import Info
from resolvers.datasets import Dataset
from resolvers.fields import Guard, Input, described, mutation, root_field
from resolvers.paging import DEFAULT_PAGE, After, First, PartialConnection, page_request


@strawberry.type(description="A dataset that the workspace builds, under either profile.")
class Model:
    name: str = described("The model's name; on NATIVE, the table's.")
    dataset: Dataset = described("Its table, with the columns, tags, owners and lineage.")
    layer: str | None = described("Its `meta.layer` or its folder; on NATIVE, its schema.")
    project: str | None = described("The dbt package that has it. Null on NATIVE.")
    materialization: str | None = described("Such as `incremental`. Null on NATIVE.")


@strawberry.input(description="The profile to switch to.")
class SetModelProfileInput:
    profile: ModelProfile = described("Where `models` are to come from.")
    force: bool = described("Switches to NATIVE though a model has no table.", default=False)


@strawberry.type(description="The result of a switch.")
class ModelProfilePayload:
    profile: ModelProfile = described("The profile, as it is now.")


@strawberry.type
class ModelQuery:
    @root_field(PartialConnection[Model] | None, needs=Guard.VISIBLE)
    async def models(
        self, info: Info, first: First = DEFAULT_PAGE, after: After = None
    ) -> Page[model.Model]:
        """The models whose dataset you see: tables first, in URN order."""
        request = page_request(first, after)
        return await info.services.workspaces.models.page(info.caller, request)

    @root_field(ModelProfile | None, needs=Guard.VISIBLE)
    async def model_profile(self, info: Info) -> ModelProfile:
        """Where `models` come from."""
        return await info.services.workspaces.models.profile(info.caller)


@strawberry.type
class ModelMutation:
    @mutation(needs=Guard.ADMIN)
    async def set_model_profile(
        self, info: Info, input: Input[SetModelProfileInput]
    ) -> ModelProfilePayload:
        """Switches the profile.

        To NATIVE it is a CONFLICT while a dbt model is no engine's table.
        """
        models = info.services.workspaces.models
        await models.set_profile(info.caller, input.profile, force=input.force)
        return ModelProfilePayload(profile=input.profile)
